import { formatNumber } from "../../src/base/text.ts";
import type { Reporter } from "../source/report.ts";

const REMEMBERED = 1000;
const SHOWN = 3;
const MESSAGE_CHARS = 2000;

/** What isolated-vm passes on in place of a reason that is an object, but no error. */
const NOT_AN_ERROR = /^An object was thrown from supplied code within isolated-vm/;

interface Rejection {
  /** The message that the cell reports if it handles the rejection later. */
  key: string;
  description: string;
  stack: string;
}

function toRejection(reason: unknown): Rejection {
  const short = (text: unknown): string => String(text).slice(0, MESSAGE_CHARS);
  if (!(reason instanceof Error)) return { key: short(reason), description: short(reason), stack: "" };
  if (NOT_AN_ERROR.test(reason.message)) return { key: "", description: "an object that is not an Error", stack: "" };
  return { key: short(reason.message), description: short(reason), stack: `${reason.stack}`.slice(-MESSAGE_CHARS) };
}

/** Collects a cell's unhandled rejections and unawaited calls, which are added to its output when it ends. */
export class CellWarnings {
  readonly #reporter: Reporter;
  readonly #rejections: Rejection[] = [];
  #unawaited: string[] = [];

  constructor(reporter: Reporter) {
    this.#reporter = reporter;
  }

  rejected(reason: unknown): void {
    if (this.#rejections.length < REMEMBERED) this.#rejections.push(toRejection(reason));
  }

  handled(key: string): void {
    const at = this.#rejections.findIndex((rejection) => rejection.key === key.slice(0, MESSAGE_CHARS));
    if (at >= 0) this.#rejections.splice(at, 1);
  }

  unawaited(count: number, tool: number, stack: string): void {
    const first = `tools.${this.#reporter.toolName(tool)}`;
    const what =
      count === 1
        ? `a call to ${first} was not awaited to its end`
        : `${formatNumber(count)} tool calls, starting with ${first}, were not awaited to their end`;
    const note = `Warning: ${what}, so the cell got no result. The work may still have taken effect.`;
    this.#unawaited = [this.#reporter.thrown(note, stack)];
  }

  messages(): string[] {
    const more = this.#rejections.length - SHOWN;
    const atLeast = this.#rejections.length === REMEMBERED ? "at least " : "";
    return [
      ...this.#rejections
        .slice(0, SHOWN)
        .map(({ description, stack }) => `Warning: unhandled rejection: ${this.#reporter.thrown(description, stack)}`),
      ...(more > 0 ? [`Warning: ${atLeast}${more} more unhandled rejections.`] : []),
      ...this.#unawaited,
    ];
  }
}
