import * as z from "zod";
import { ImageContent, TextContent } from "../content.ts";
import { ThreadId as threadId, TurnId } from "../ids.ts";
import { ThreadOptions } from "./thread-options.ts";
import { Turn } from "./thread.ts";

export const MAX_MESSAGE_LENGTH = 1_000_000;

const Empty = z.object({});
const MessageText = TextContent.extend({
  text: z.string().max(MAX_MESSAGE_LENGTH, "a message holds at most 1,000,000 characters; put more in a file"),
});
const input = z
  .array(z.discriminatedUnion("type", [MessageText, ImageContent]))
  .min(1)
  .max(100);

/** The requests that direct a thread's model. */
export const TURN_METHODS = {
  /**
   * During a turn, it steers that turn and returns it. Refused, with nothing recorded, when there is no usable model.
   * With `outputSchema`, a JSON Schema, the turn completes only if its last message holds one JSON value that fits.
   */
  "turn/start": {
    params: z.object({ threadId, input, outputSchema: z.record(z.string(), z.unknown()).nullish() }),
    result: z.object({ turn: Turn }),
  },
  /** Queues a message for the model's next request. Refused with `conflict` unless that turn is running. */
  "turn/steer": {
    params: z.object({ threadId, input, expectedTurnId: TurnId }),
    result: z.object({ turnId: TurnId }),
  },
  /**
   * Starts a turn that repeats the request at which the last one failed or was interrupted, with any messages that it
   * returned. Refused with `conflict` for any other turn.
   */
  "turn/retry": { params: z.object({ threadId, turnId: TurnId }), result: z.object({ turn: Turn }) },
  /** Answers once the turn has ended. For a turn that had already ended, it does nothing. */
  "turn/interrupt": { params: z.object({ threadId, turnId: TurnId }), result: Empty },
  /** Ends the model's wait for a cell or a command, which runs on. */
  "turn/handBack": { params: z.object({ threadId, turnId: TurnId }), result: Empty },
  /** Drops the request to a model that is silent, and sends it again. The turn goes on. Otherwise it does nothing. */
  "turn/resend": { params: z.object({ threadId, turnId: TurnId }), result: Empty },
  /** Replaces the thread's options. They hold from the next call or model request; the model, from the next turn. */
  "thread/configure": { params: z.object({ threadId, options: ThreadOptions }), result: Empty },
  /** Compacts the model's history now, as a turn of its own. Refused during a turn. */
  "thread/compact/start": { params: z.object({ threadId }), result: z.object({ turn: Turn }) },
  /** A result that was cut: whole, or as the model was given it. */
  "output/read": {
    params: z.object({ threadId, outputId: z.int(), form: z.enum(["whole", "given"]) }),
    result: z.object({ text: z.string() }),
  },
};
