import type { AppClient } from "../protocol/app-client.ts";
import type { ThreadId, TurnId } from "../protocol/ids.ts";

/** Each thread's running turn, kept current. `client` must have asked for `allThreads`. */
export function watchRunningTurns(client: AppClient): ReadonlyMap<ThreadId, TurnId> {
  const turns = new Map<ThreadId, TurnId>();
  client.listen((notifications) => {
    for (const { method, params } of notifications) {
      if (method === "turn/started") turns.set(params.threadId, params.turn.id);
      else if (method === "turn/completed") turns.delete(params.threadId);
    }
  });
  return turns;
}
