import * as z from "zod";
import { CodeModeError, parseJson } from "../base/errors.ts";
import type { ToolResult } from "../cells/code-tools.ts";
import type { ToolCall } from "../models/model.ts";
import { digest } from "../os/digest.ts";

/** A model that makes one call this often, with nothing new between, is stuck. */
const MAX_TIMES = 5;
/** A call that takes this long may be a wait in effect, as `sleep 30; gh run view` is. The budget bounds those. */
const WAIT_MS = 5000;

/** The parts of our own results that differ each time, whatever the call did. */
const INCIDENTAL = /^(?:Chunk ID: |Wall time).*$|read_output\(\{ id: \d+/gm;

const Arguments = z.record(z.string(), z.unknown());

/** The same for a call's arguments however they are spaced and ordered. */
function argumentsIn(inputJson: string): unknown {
  const input = parseJson(Arguments, inputJson);
  return input ? Object.entries(input).sort(([a], [b]) => (a < b ? -1 : 1)) : inputJson;
}

/** Notices a model that goes round in circles within one turn, with one call or a cycle of them. */
export class Repeats {
  /** Each call of the turn, with its result. */
  readonly #seen = new Set<string>();
  /** How often each has come since the last success that was new. */
  readonly #times = new Map<string, number>();
  /** Equal calls in one reply count once, since the model could not be told in between. */
  readonly #inReply = new Set<string>();
  #stuck: CodeModeError | undefined;

  /** What the person says may make any call worth repeating. */
  forget(): void {
    this.#times.clear();
  }

  /** Gives what the model is to be told, if this was a repeat. */
  add({ name, inputJson }: ToolCall, result: ToolResult, elapsedMs: number): string | undefined {
    const failed = result.isError || result.exitedBadly === true;
    if (!failed && (name === "wait" || result.isStillRunning)) return undefined;
    const output = result.content.map((part) => (part.type === "text" ? part.text.replace(INCIDENTAL, "") : part));
    // A failure is a repeat whatever its words, which often hold a time or an id.
    const key = digest([name, argumentsIn(inputJson), failed || output]);
    if (this.#inReply.has(key)) return undefined;
    this.#inReply.add(key);
    if (!failed && !this.#seen.has(key)) this.#times.clear();
    this.#seen.add(key);
    const times = (this.#times.get(key) ?? 0) + 1;
    this.#times.set(key, times);
    if (times < 2) return undefined;
    const isWait = !failed && elapsedMs >= WAIT_MS;
    if (times >= MAX_TIMES && !isWait) {
      const what = failed
        ? `the same failing call ${times} times`
        : `the same call ${times} times, with the same result`;
      this.#stuck = new CodeModeError("model_failed", `The model made ${what}. Tell it what to do instead.`);
    }
    const outcome = failed ? "it failed each time" : "got the same result each time";
    const warning = isWait ? "" : ` At ${MAX_TIMES} times the turn is ended.`;
    return `You have made the same call to ${name} ${times} times, and ${outcome}. Do something else, or answer.${warning}`;
  }

  /** Throws if the model is stuck. */
  endReply(): void {
    this.#inReply.clear();
    if (this.#stuck) throw this.#stuck;
  }
}
