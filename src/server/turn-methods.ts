import { readCutOutput } from "../agent/outputs.ts";
import type { TURN_METHODS } from "../protocol/app/turn-methods.ts";
import type { ThreadRegistry } from "../threads/registry.ts";
import type { Handlers } from "./connection.ts";

/** What the requests that direct a thread's model do. */
export function createTurnHandlers(threads: ThreadRegistry): Pick<Handlers, keyof typeof TURN_METHODS> {
  return {
    "turn/start": async ({ threadId, input }) => ({
      turn: await (await threads.writable(threadId)).turns.start(input),
    }),

    async "turn/steer"({ threadId, input, expectedTurnId }) {
      return { turnId: (await (await threads.writable(threadId)).turns.steer(expectedTurnId, input)).id };
    },

    async "turn/interrupt"({ threadId, turnId }) {
      await (await threads.writable(threadId)).turns.interrupt(turnId);
    },

    async "turn/handBack"({ threadId, turnId }) {
      (await threads.writable(threadId)).turns.handBack(turnId);
    },

    async "thread/configure"({ threadId, options }) {
      (await threads.writable(threadId)).controls.configure(options);
    },

    "thread/compact/start": async ({ threadId }) => ({
      turn: await (await threads.writable(threadId)).turns.compact(),
    }),

    async "output/read"({ threadId, outputId, form }) {
      return { text: await readCutOutput(await threads.contentsOf(threadId), outputId, form) };
    },
  };
}
