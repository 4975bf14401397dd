import type * as z from "zod";
import { parseInput } from "../../base/errors.ts";
import type { ThreadId } from "../../protocol/ids.ts";
import type { ThreadSubscription } from "./subscription.ts";

/** Runs a request's work on a thread, and holds that thread's notifications back until the response has been sent. */
export type WithThread = <Result>(
  threadId: ThreadId,
  work: (subscription: ThreadSubscription) => Promise<Result>,
) => Promise<Result>;

export type Methods = Record<string, (params: unknown) => unknown>;

/** Fields that the schema does not name are ignored, since clients send many that mean nothing here. */
export function method<Schema extends z.ZodType>(
  schema: Schema,
  serve: (params: z.output<Schema>) => unknown,
): Methods[string] {
  return (params) => serve(parseInput(schema, params, "parameters"));
}
