import { realpath } from "node:fs/promises";
import path from "node:path";
import * as z from "zod";
import { CodeModeError } from "../../base/errors.ts";
import { ThreadId as threadId, TurnId } from "../../protocol/ids.ts";
import { Input, toContent } from "./input.ts";
import { cellOf, toTurn } from "./items.ts";
import { method, type MethodContext, type Methods } from "./method.ts";
import { Overrides } from "./overrides.ts";

const Start = Overrides.extend({
  threadId,
  input: Input,
  cwd: z.string().nullish(),
  outputSchema: z.null("a turn's answer cannot be held to a schema here").optional(),
});
const Steer = z.object({ threadId, input: Input, expectedTurnId: TurnId });

/** Codex's terminal interface looks for these words, and then sends the message as a new turn. */
const NO_TURN = "no active turn to steer";

async function refuseOtherFolder(given: string, cwd: string): Promise<void> {
  if (given === cwd || (await realpath(path.resolve(cwd, given)).catch(() => given)) === cwd) return;
  throw new CodeModeError("invalid_input", `A thread stays in its folder, ${cwd}. Start another one in ${given}.`);
}

/** The requests that direct a turn. */
export function turnMethods({ client, within }: MethodContext): Methods {
  return {
    "turn/start": method(Start, (given) =>
      within(given.threadId, (attachment) =>
        attachment.inOrder(async () => {
          if (given.cwd) await refuseOtherFolder(given.cwd, attachment.cwd);
          const input = await toContent(given.input, attachment.cwd);
          await attachment.changeIfNew(given);
          return { turn: toTurn((await client.call("turn/start", { ...given, input })).turn) };
        }),
      ),
    ),

    "turn/interrupt": method(z.object({ threadId, turnId: TurnId }), (given) => {
      const cellId = cellOf(given.turnId);
      return cellId ? client.call("cell/terminate", { ...given, cellId }) : client.call("turn/interrupt", given);
    }),

    "turn/steer": method(Steer, (given) =>
      within(given.threadId, (attachment) =>
        attachment.inOrder(async () => {
          const input = await toContent(given.input, attachment.cwd);
          return client.call("turn/steer", { ...given, input }).catch((error: unknown) => {
            const ended = error instanceof CodeModeError && error.code === "conflict" && !attachment.hasTurn;
            throw ended ? new CodeModeError("conflict", NO_TURN) : error;
          });
        }),
      ),
    ),
  };
}
