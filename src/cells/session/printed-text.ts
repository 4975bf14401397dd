import { attempt, parseJson } from "../../base/errors.ts";
import type { Mask } from "../../base/mask.ts";
import { firstControl } from "../../base/terminal.ts";
import {
  CommandResult,
  formatResult,
  isCommandResult,
  namesStream,
  shownResult,
  showOutput,
} from "../../tools/shell/result.ts";

/** A result that is an argument of `text`, which puts spaces between them, and not part of a larger value. */
const RESULT_START = /(?<=^| )\{"chunk_id":/g;
const JSON_START = /(?<=^| )(?:\{"|\[["[{])/;
const USES_JSON = /\bJSON\.stringify\b/;
/** A use that is not plainly part of a longer text or of an argument, so its JSON may be what the cell prints. */
const MAKES_JSON = /(?<!(?:\$\{|[+:])\s*)\bJSON\.stringify\b/;
// oxlint-disable-next-line no-control-regex
const CONTROL_CHARACTER = /[\r\u001b\b]/;
const CONTROL_IN_JSON = /\\(?:u001b|b|r(?!\\n))/;
/** A control character and what follows it on its line, which is enough to tell where a text came from. */
const FINGERPRINT = /^[^][^\n]{0,15}/;
/** The ways to get a result of a command that another cell, or a direct call, started. */
const GETS_EARLIER_RESULT = /\b(?:load|write_stdin)\(/;
const NO_STREAMS =
  "[A result has stdout and stderr only if the cell that started its command named either. Otherwise, use its output.]";
const MAX_KEPT_CHARACTERS = 16_000_000;

/** A result that the cell has added to stays JSON, so that nothing is dropped. */
const PrintedResult = CommandResult.strict();

/** The end of the JSON object at `start`, which has no object inside it. */
function endOfObject(json: string, start: number): number {
  let inString = false;
  for (let at = start; at < json.length; at++) {
    if (json[at] === "\\") at++;
    else if (json[at] === '"') inString = !inString;
    else if (json[at] === "}" && !inString) return at + 1;
  }
  return json.length;
}

/**
 * Makes what one cell prints readable for the model. Clients get it as printed, since a program may parse it. A host
 * knows nothing of tools and gives only text, so a command's result is recognised here, by its JSON.
 */
export class PrintedText {
  readonly #mask: Mask;
  readonly #usesJson: boolean;
  readonly #makesJson: boolean;
  readonly #mayLackStreams: boolean;
  #saidUndefined = false;
  /** The latest outputs of the cell's commands that draw on a terminal. */
  readonly #drawings: string[] = [];
  #keptCharacters = 0;
  /** The cell was given text whose control characters are content, such as a file with CRLF. */
  #hasExactText = false;

  constructor(source: string, mask: Mask) {
    this.#mask = mask;
    this.#usesJson = USES_JSON.test(source);
    this.#makesJson = MAKES_JSON.test(source);
    this.#mayLackStreams = GETS_EARLIER_RESULT.test(source) && namesStream(source);
  }

  /** The likely cause of an `undefined` in the cell's output or error, if there is one to name. */
  get hint(): string | undefined {
    return this.#saidUndefined ? NO_STREAMS : undefined;
  }

  /** Notes a result that the cell is given. */
  received(result: unknown): void {
    const text = isCommandResult(result) ? result.output : result;
    if (typeof text !== "string") return;
    if (text === result || firstControl(text) < 0) {
      this.#hasExactText ||= CONTROL_CHARACTER.test(text);
      return;
    }
    while (this.#keptCharacters > MAX_KEPT_CHARACTERS) this.#keptCharacters -= this.#drawings.shift()?.length ?? 0;
    this.#drawings.push(text);
    this.#keptCharacters += text.length;
  }

  /** Masked text as a terminal would show it, and with a command's result as a direct call gives it. */
  forModel(text: string): string {
    this.#saidUndefined ||= this.#mayLackStreams && text.includes("undefined");
    let [shown, done] = ["", 0];
    for (const { index } of this.#makesJson ? [] : text.matchAll(RESULT_START)) {
      if (index < done) continue;
      // `"label " + JSON.stringify(result)` prints the same as `text("label", result)`, and asks for JSON.
      if (index > 0 && this.#usesJson) break;
      const end = endOfObject(text, index);
      const result = parseJson(PrintedResult, text.slice(index, end));
      if (!result) break;
      shown += this.#draw(text.slice(done, index)) + formatResult(shownResult(result, this.#mask));
      done = end;
    }
    return shown + this.#draw(text.slice(done));
  }

  #draw(text: string): string {
    if (this.#isDrawing(text)) return showOutput(text, this.#mask);
    const at = this.#drawings.length > 0 && CONTROL_IN_JSON.test(text) ? text.search(JSON_START) : -1;
    return at < 0 ? text : (attempt(() => text.slice(0, at) + this.#drawInJson(text.slice(at))) ?? text);
  }

  #isDrawing(text: string): boolean {
    const at = firstControl(text);
    if (at < 0 || !this.#hasExactText) return at >= 0;
    const [fingerprint = ""] = FINGERPRINT.exec(text.slice(at)) ?? [];
    return this.#drawings.some((drawing) => drawing.includes(fingerprint));
  }

  /** A cell that makes JSON of a text of its own choice may want to see the codes in it. */
  #drawInJson(json: string): string {
    let changed = false;
    const draw = (holder: unknown, value: unknown): unknown => {
      const isWanted = typeof value === "string" && (!this.#makesJson || isCommandResult(holder));
      if (!isWanted || !this.#isDrawing(value)) return value;
      changed = true;
      return showOutput(value, this.#mask);
    };
    const value: unknown = JSON.parse(json, function (this: unknown, _, each: unknown) {
      return draw(this, each);
    });
    return changed ? JSON.stringify(value) : json;
  }
}
