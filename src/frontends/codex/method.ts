import type * as z from "zod";
import type { AppScope } from "../../agent/app-scope.ts";
import { parseInput } from "../../base/errors.ts";
import type { ThreadId } from "../../protocol/ids.ts";
import type { Attachment } from "./subscription.ts";
import type { Client } from "./client.ts";

export interface MethodContext {
  app: AppScope;
  client: Client;
  /** Does a request's work on a thread, whose notifications wait until the answer has been sent. */
  within: <Result>(threadId: ThreadId, work: (attachment: Attachment) => Promise<Result>) => Promise<Result>;
}

export type Methods = Record<string, (params: unknown) => unknown>;

/** Fields that the schema does not name are ignored, since clients send many that mean nothing here. */
export function method<Schema extends z.ZodType>(
  schema: Schema,
  serve: (params: z.output<Schema>) => unknown,
): Methods[string] {
  return (params) => serve(parseInput(schema, params, "parameters"));
}
