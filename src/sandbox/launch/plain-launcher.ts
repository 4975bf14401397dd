import { setImmediate as nextTick } from "node:timers/promises";
import { Limiter } from "../../base/limiter.ts";
import type { Launcher } from "./launcher.ts";
import { startPosix } from "./start-posix.ts";
import { startWindows } from "./start-windows.ts";

/** Starting a process blocks the event loop for milliseconds, so one starts in each of its turns. */
const starts = new Limiter(1);

/** Starts commands with all of the user's rights. `binDir` holds the terminal library. */
export function plainLauncher(binDir: string): Launcher {
  const start = process.platform === "win32" ? startWindows : startPosix;
  return {
    async launch(command, listener, signal) {
      await starts.run(nextTick, signal);
      signal.throwIfAborted();
      return start(command, (text) => listener.output(text), binDir);
    },
  };
}
