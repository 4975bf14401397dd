import { type MappedSource, LINE_BREAK, type Position, type SourceError } from "../../src/base/source/mapped-source.ts";
import { sliceWhole } from "../../src/base/text.ts";
import { CELL_FILE } from "../guest/bridge.ts";
import { hintFor } from "./hints.ts";

const FRAME = new RegExp(`^ +at (?:async )?(?:(.+) \\()?${CELL_FILE}:(\\d+):(\\d+)\\)?$`, "gm");
/** How isolated-vm says where V8 refused to compile. */
const COMPILER_PLACE = new RegExp(` \\[${CELL_FILE}:(\\d+):(\\d+)\\]$`);
const DESCRIPTION_CHARS = 100_000;
const STACK_CHARS = 10_000;
const EXCERPT_CHARS = 160;
const CALLERS = 4;

interface Frame extends Position {
  name?: string | undefined;
}

const place = ({ line, column }: Position): string => `line ${line}, column ${column + 1}`;

/** The line, cut down around the column if it is long, with a mark under that column. */
function excerpt(text: string, { line, column }: Position): string {
  const start = text.length > EXCERPT_CHARS ? Math.max(0, column - EXCERPT_CHARS / 2) : 0;
  const lead = `${start > 0 ? "…" : ""}${sliceWhole(text, start, column)}`;
  const rest = `${sliceWhole(text, column, start + EXCERPT_CHARS)}${start + EXCERPT_CHARS < text.length ? "…" : ""}`;
  const gutter = String(line);
  return `  ${gutter} | ${lead}${rest}\n  ${" ".repeat(gutter.length)} | ${lead.replace(/[^\t]/g, " ")}^`;
}

/** Formats a cell's errors, with positions in its source as it was sent. */
export class Reporter {
  /** The code that is run. Undefined until the source has been converted. */
  mapped: MappedSource | undefined;
  readonly source: string;
  readonly #toolNames: string;
  readonly #memoryBytes: number;

  constructor(source: string, toolNames: string, memoryBytes: number) {
    this.source = source;
    this.#toolNames = toolNames;
    this.#memoryBytes = memoryBytes;
  }

  sourceError({ message, position }: SourceError): string {
    return this.#report(`SyntaxError: ${message.replace(/ \(\d+:\d+\)$/, "")}`, position ? [position] : []);
  }

  /** For the few programs that acorn takes and V8 does not. */
  compileError(description: string): string {
    const [, line, column] = COMPILER_PLACE.exec(description) ?? [];
    return this.thrown(description.replace(COMPILER_PLACE, ""), ` at ${CELL_FILE}:${line}:${column}`);
  }

  thrown(description: string, stack: string): string {
    const frames = [...stack.slice(-STACK_CHARS).matchAll(FRAME)].flatMap(([, name, line, column]) => {
      const origin = this.mapped?.origin({ line: Number(line), column: Number(column) - 1 });
      return origin ? [{ name, line: origin.line, column: origin.column }] : [];
    });
    if (description.length <= DESCRIPTION_CHARS) return this.#report(description, frames);
    // An error often holds a log, whose end says what failed.
    const half = DESCRIPTION_CHARS / 2;
    return this.#report(
      `${sliceWhole(description, 0, half)}…${sliceWhole(description, description.length - half)}`,
      frames,
    );
  }

  toolName(index: number): string {
    return this.#toolNames.split(",")[index] ?? "";
  }

  #report(description: string, frames: Frame[]): string {
    const lines = this.source.split(LINE_BREAK);
    const [top, ...callers] = frames.filter(({ line }) => line >= 1 && line <= lines.length);
    const line = (top && lines[top.line - 1]) ?? "";
    const at = (frame: Frame): string => `  at ${place(frame)}${frame.name ? `, in ${frame.name}` : ""}`;
    const toolNames = this.#toolNames.split(",").filter(Boolean);
    const hint = hintFor({ description, line, source: this.source, toolNames, memoryBytes: this.#memoryBytes });
    const callerLines = [...new Set(callers.map(at))].slice(0, CALLERS);
    return [description, ...(top ? [at(top), excerpt(line, top)] : []), ...callerLines, ...(hint ? [hint] : [])].join(
      "\n",
    );
  }
}
