import { setImmediate } from "node:timers/promises";
import { Limiter } from "../../base/limiter.ts";
import type { Launcher } from "./launcher.ts";
import { startPosix } from "./start-posix.ts";
import { startWindows } from "./start-windows.ts";

/** Starting a process blocks the event loop for milliseconds, so only one starts in each iteration of the loop. */
const starts = new Limiter(1);

/** Starts commands with all of the user's rights. `binDir` holds the terminal library. */
export function plainLauncher(binDir: string): Launcher {
  const start = process.platform === "win32" ? startWindows : startPosix;
  return {
    async launch(command, listener, signal) {
      await starts.run(setImmediate, signal);
      signal.throwIfAborted();
      return start(command, listener.output, binDir);
    },
  };
}
