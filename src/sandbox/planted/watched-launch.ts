import { ignore } from "../../base/errors.ts";
import type { BackendListener } from "../backend.ts";
import type { Boundaries } from "../boundaries.ts";
import type { ProcessListener, RunningProcess } from "../launch/launcher.ts";
import { notice } from "../network/dial.ts";
import { NameWatch } from "./name-watch.ts";
import type { Suspect } from "./reservation.ts";

export interface WatchOptions {
  boundaries: Boundaries;
  tell: (text: string) => void;
}

/** Runs a command with a watch on the protected names that it could create. Its exit waits for the person's answers. */
export async function launchWatched(
  launch: (listener: BackendListener) => Promise<RunningProcess>,
  listener: ProcessListener,
  { boundaries, tell }: WatchOptions,
): Promise<RunningProcess> {
  const stopped = new AbortController();
  let hasExited = false;
  let watch: NameWatch | undefined;
  const suspect: Suspect = {
    home: boundaries.home,
    isAwaited: () => !hasExited && (listener.isAwaited?.() ?? true),
    ask: async (question) => (await listener.keeps?.(question, stopped.signal).catch(ignore)) ?? false,
    print: (text) => listener.output(notice(text)),
    tell,
    stop: () => void starting.then((running) => running.stop(), ignore),
  };
  const starting = launch({
    ...listener,
    reserve: (names) => void (watch = new NameWatch(names, boundaries.workspace, suspect)),
  });
  const running = await starting.catch(async (error: unknown) => {
    stopped.abort();
    await watch?.close();
    throw error;
  });
  const exited = running.exited.then(async (code) => {
    await watch?.settle();
    hasExited = true;
    return code;
  });
  const gone = Promise.all([exited, running.gone]).then(() => watch?.close());
  return {
    ...running,
    exited,
    gone,
    async stop() {
      stopped.abort();
      await Promise.all([running.stop(), gone]);
    },
  };
}
