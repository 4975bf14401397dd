import type { Threads } from "../agent/threads.ts";
import type { Catalogs } from "../cells/catalogs.ts";
import { CodeModeError } from "../protocol/errors.ts";
import type { TURN_METHODS } from "../protocol/turn-methods.ts";
import type { Handlers } from "./connection.ts";

function UNBUILT(): never {
  throw new CodeModeError("internal", "This request is declared, and not served yet.");
}

/** What the requests that direct a thread's model do. */
export function createTurnHandlers(threads: Threads, catalogs: Catalogs): Pick<Handlers, keyof typeof TURN_METHODS> {
  return {
    "turn/start": async ({ threadId, input }) => ({ turn: await (await threads.get(threadId)).startTurn(input) }),
    async "turn/interrupt"({ threadId, turnId }) {
      await (await threads.get(threadId)).interrupt(turnId);
      return {};
    },
    async "thread/configure"({ threadId, options }) {
      (await threads.get(threadId)).configure(options);
      return {};
    },
    "catalog/declarations": async ({ cwd }) => ({ source: await catalogs.declarations(cwd) }),
    "turn/steer": UNBUILT,
    "turn/handBack": UNBUILT,
    "thread/compact/start": UNBUILT,
    "output/read": UNBUILT,
    "store/delete": UNBUILT,
  };
}
