import { realpath } from "node:fs/promises";
import path from "node:path";
import * as z from "zod";
import { CodeModeError, invalid } from "../../base/errors.ts";
import { ImageContent, ImageDetail, TextContent, type UserContent } from "../../protocol/content.ts";
import { ThreadId as threadId, TurnId } from "../../protocol/ids.ts";
import { readImage } from "../../tools/files/view-image.ts";
import type { CodexClient } from "./client.ts";
import { cellOf, toTurn } from "./items.ts";
import { method, type Methods, type WithThread } from "./method.ts";
import { Overrides } from "./overrides.ts";

const READ_TIMEOUT_MS = 30_000;
const detail = ImageDetail.nullish();

const Input = z
  .array(
    z.discriminatedUnion("type", [
      TextContent,
      ImageContent.extend({ detail }),
      z.object({ type: z.literal("localImage"), path: z.string(), detail }),
    ]),
  )
  .max(100);

/** A local image is read now, so that the thread has it as it was when it was sent. */
function toContent(input: z.infer<typeof Input>, cwd: string): Promise<UserContent[]> {
  const pieces = input.map(async (piece): Promise<UserContent> => {
    if (piece.type === "text") return piece;
    const url =
      piece.type === "image"
        ? piece.url
        : await readImage(path.resolve(cwd, piece.path), piece.path, AbortSignal.timeout(READ_TIMEOUT_MS));
    return { type: "image", url, ...(piece.detail && { detail: piece.detail }) };
  });
  return Promise.all(pieces);
}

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
  throw invalid(`A thread stays in its folder, ${cwd}. Start another one in ${given}.`);
}

/** The requests that direct a turn. */
export function turnMethods(client: CodexClient, withThread: WithThread): Methods {
  return {
    "turn/start": method(Start, (given) =>
      withThread(given.threadId, (subscription) =>
        subscription.inOrder(async () => {
          if (given.cwd) await refuseOtherFolder(given.cwd, subscription.cwd);
          const input = await toContent(given.input, subscription.cwd);
          await subscription.changeIfNew(given);
          return { turn: toTurn((await client.call("turn/start", { ...given, input })).turn) };
        }),
      ),
    ),

    "turn/interrupt": method(z.object({ threadId, turnId: TurnId }), (given) => {
      const cellId = cellOf(given.turnId);
      return cellId ? client.call("cell/terminate", { ...given, cellId }) : client.call("turn/interrupt", given);
    }),

    "turn/steer": method(Steer, (given) =>
      withThread(given.threadId, (subscription) =>
        subscription.inOrder(async () => {
          const input = await toContent(given.input, subscription.cwd);
          return client.call("turn/steer", { ...given, input }).catch((error: unknown) => {
            const ended = error instanceof CodeModeError && error.code === "conflict" && !subscription.hasTurn;
            throw ended ? new CodeModeError("conflict", NO_TURN) : error;
          });
        }),
      ),
    ),
  };
}
