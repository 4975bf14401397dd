import * as z from "zod";
import { CodeModeError, messageOf } from "../../base/errors.ts";
import { clip } from "../../base/text.ts";
import { compileSchema, type JsonSchema } from "../../models/schemas/json-schema.ts";
import { withinTime } from "../../models/schemas/time-limit.ts";
import type { CellId } from "../../protocol/ids.ts";
import type { HostLink } from "../hosts/link.ts";
import type { FoundFile } from "./files.ts";
import { atLine, describingProgram, locateError, runProgram, tracedLine } from "./program.ts";
import type { ParsedModule } from "./syntax.ts";

/** TypeScript's grammar needs backtracking, so a short file can take very long to parse. */
const MAX_PARSE_MS = 1000;
/** For a file's top level, from its first statement. */
const MAX_LOAD_MS = 2000;
/** For a host to reach that statement. */
const MAX_START_MS = 20_000;
const MAX_PROBLEM_CHARS = 1000;

const Exports = z.object({ description: z.unknown().optional(), input: z.unknown().optional(), main: z.string() });

/** A file that works as a tool. */
export interface Described {
  module: ParsedModule;
  description: string;
  schema: JsonSchema | undefined;
}

export type Description = Described | { problem: string };

/** Runs the file's top level in a session of its own, with no tools and no store. */
async function evaluate(link: HostLink, label: string, module: ParsedModule): Promise<{ value: unknown } | string> {
  const overdue = Promise.withResolvers<undefined>();
  let timer: NodeJS.Timeout | undefined;
  let line: number | undefined;
  const allow = (ms: number): void => {
    clearTimeout(timer);
    timer = setTimeout(overdue.resolve, ms, undefined);
  };
  const notified = (_: CellId, text: string): void => {
    if (line === undefined) allow(MAX_LOAD_MS);
    line = tracedLine(text) ?? line;
  };
  const lease = await link.lease({ notified, called() {}, committed() {}, lost() {}, hostDraining() {} });
  try {
    allow(MAX_START_MS);
    const request = { cellId: "1" as CellId, source: describingProgram(module), tools: [] };
    const ending = await Promise.race([runProgram(lease.session, request), overdue.promise]);
    if (ending) return "value" in ending ? ending : locateError(label, module, ending.error, line);
    if (line === undefined) throw new CodeModeError("host_unavailable", "The host did not start it in time.");
    const remedy = "Move its work into the default function.";
    return atLine(label, line, `This statement had not ended after ${MAX_LOAD_MS / 1000} s. ${remedy}`);
  } finally {
    lease.release();
    clearTimeout(timer);
  }
}

/** What a file exports, or what is wrong with it. Rejects only if the host fails, which says nothing of the file. */
export async function describeFile(link: HostLink, { file, label }: FoundFile, text: string): Promise<Description> {
  const refuse = (line: number | undefined, message: string): Description => ({
    problem: clip(atLine(label, line, message), MAX_PROBLEM_CHARS),
  });
  const { parseModule } = await import("./syntax.ts");
  const module = withinTime(MAX_PARSE_MS, () => parseModule(text, /\.m?ts$/i.test(file)));
  if (!module) return refuse(undefined, "It takes too long to parse. Nest its expressions less deeply.");
  if ("problem" in module) return refuse(module.line, module.problem);
  const lineOf = (name: string): number => module.exports.get(name)?.line ?? 1;
  const noFunction = refuse(
    lineOf("default"),
    "It needs a default function: export default async function (input) {…}",
  );
  if (!module.exports.has("default")) return noFunction;

  const evaluated = await evaluate(link, label, module);
  if (typeof evaluated === "string") return { problem: clip(evaluated, MAX_PROBLEM_CHARS) };
  const { description, input, main } = Exports.safeParse(evaluated.value).data ?? {};
  if (main !== "function") return noFunction;
  if (typeof description !== "string" || description.trim() === "")
    return refuse(lineOf("description"), 'It needs a description: export const description = "What it does.";');
  try {
    return { module, description, schema: input === undefined ? undefined : await compileSchema(input) };
  } catch (error) {
    return refuse(lineOf("input"), messageOf(error));
  }
}
