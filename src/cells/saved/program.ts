// The cells that evaluate a saved cell's file. They are plain JavaScript with a cell's usual globals, so they need
// nothing of a host that Codex's lacks.

import { randomUUID } from "node:crypto";
import * as z from "zod";
import { parseJson } from "../../base/errors.ts";
import type { Content } from "../../protocol/content.ts";
import type { CellOutcome, ExecuteRequest, HostSession } from "../host.ts";
import type { ParsedModule } from "./syntax.ts";

/** Starts the text that carries a result or a line's number, which nothing else that a cell prints can. */
const MARK = `${randomUUID()} `;
/** Well within a cell's limit of notifications. */
const MAX_TRACED = 1000;
/** Stands in for `tools` while a file is only being described. */
const NO_TOOLS =
  'const tools = new Proxy({}, { get: () => () => { throw new Error("Call tools inside the default function, not at the top of the file."); } });';
/** A replacer for what JSON would lose or refuse. It gives what `text` prints for those. */
const AS_JSON = `(_, value) =>
  value instanceof globalThis.Map || value instanceof globalThis.Set ? [...value]
  : value instanceof globalThis.Error || typeof value === "bigint" ? \`\${value}\`
  : value`;
/** A place in a cell as our host reports it, with any excerpt of that line, and as Codex's host does. */
const PLACES = /\n {2}at line (\d+), column \d+.*(?:\n {2}\1 \|.*\n +\|.*)?|\n +at .*\bexec_main\.mjs:(\d+):\d+\)?/g;

const Result = z.object({ value: z.unknown().optional() });

/** The file starts on the cell's second line, since a wire may put code of its own on the first. */
function program(prelude: string, body: string, result: string): string {
  const print = `globalThis.text(${JSON.stringify(MARK)} + globalThis.JSON.stringify({ value: ${result} }, ${AS_JSON}));`;
  return `{ ${prelude} {\n${body}\n;${print} } }`;
}

const variableOf = ({ exports }: ParsedModule, name: string): string => exports.get(name)?.variable ?? "void 0";

/** Gives the file's exports. It reports each top-level statement as it starts, so that one that hangs can be named. */
export function describingProgram(module: ParsedModule): string {
  const traced = module.statements.map(({ before, code, line }, at) =>
    at < MAX_TRACED ? `${before};globalThis.notify("${MARK}${line}");${code}` : before + code,
  );
  const [description, input, main] = ["description", "input", "default"].map((name) => variableOf(module, name));
  return program(NO_TOOLS, traced.join(""), `{ description: ${description}, input: ${input}, main: typeof ${main} }`);
}

/** The line that a notification of `describingProgram` reports. */
export function tracedLine(text: string): number | undefined {
  return text.startsWith(MARK) ? Number(text.slice(MARK.length)) : undefined;
}

/** Gives the result of the file's default function. */
export function callingProgram(module: ParsedModule, input: unknown): string {
  const argument = `globalThis.JSON.parse(${JSON.stringify(JSON.stringify(input))})`;
  const body = module.statements.map(({ before, code }) => `${before};${code}`).join("");
  return program("", body, `await ${variableOf(module, "default")}(${argument})`);
}

/** A message that starts with the file, and the line if it is known. */
export function atLine(label: string, line: number | undefined, message: string): string {
  return `${label}${line === undefined ? "" : `:${line}`}: ${message}`;
}

/** A program's error, with the file's own line in place of the program's. `reached` is for one that has none. */
export function locateError(label: string, { lineCount }: ParsedModule, error: string, reached?: number): string {
  const lines = Array.from(error.matchAll(PLACES), ([, ours, codex]) => Number(ours ?? codex) - 1);
  return atLine(label, lines.find((line) => line >= 1 && line <= lineCount) ?? reached, error.replace(PLACES, ""));
}

/** A host's warning, such as for a call that was not awaited, names a place in the program too. */
export function locateWarning({ label, module }: { label: string; module: ParsedModule }, piece: Content): Content {
  const isWarning = piece.type === "text" && piece.text.startsWith("Warning: ") && piece.text.search(PLACES) >= 0;
  return isWarning ? { ...piece, text: locateError(label, module, piece.text) } : piece;
}

/** Runs a program to its end. `show` gets each outcome, with the result taken out of its output. */
export async function runProgram(
  host: HostSession,
  request: ExecuteRequest,
  show?: (outcome: CellOutcome) => Promise<void>,
): Promise<{ value: unknown } | { error: string }> {
  let value: unknown = null;
  const take = async (outcome: CellOutcome): Promise<CellOutcome> => {
    const result = outcome.output.find((piece) => piece.type === "text" && piece.text.startsWith(MARK));
    if (result?.type === "text") value = parseJson(Result, result.text.slice(MARK.length))?.value ?? null;
    await show?.({ ...outcome, output: outcome.output.filter((piece) => piece !== result) });
    return outcome;
  };
  let outcome = await take(await host.execute(request));
  while (outcome.state === "yielded") outcome = await take(await host.wait(request.cellId));
  if (outcome.state === "terminated") return { error: "It was stopped." };
  return outcome.error === null ? { value } : { error: outcome.error };
}
