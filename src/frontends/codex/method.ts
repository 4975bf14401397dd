import type * as z from "zod";
import { parseInput } from "../../base/errors.ts";
import type { ModelResolver } from "../../models/model.ts";
import type { Settings } from "../../protocol/app/settings.ts";
import type { ThreadId } from "../../protocol/ids.ts";
import type { Attachment } from "./attachment.ts";
import type { Client } from "./client.ts";

export interface DialectPorts {
  /** `CODE_MODE_HOME`. */
  home: string;
  settings: () => Settings;
  resolveModel: ModelResolver;
  /** Absent in a terminal, where threads start in the current folder. */
  workspaceFolders?: (() => readonly string[]) | undefined;
}

export interface MethodContext extends DialectPorts {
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
