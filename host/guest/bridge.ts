import type { Question } from "../runner-messages.ts";

// The code in this folder runs inside a cell's isolate, beside the cell. Only copies cross to the runner, which checks
// them and holds the limits, so a cell that tampers with its globals can confuse nobody but itself.

/** What a cell sends to its runner with `tell`, which does not wait for an answer. */
export interface GuestEvents {
  text(text: string): void;
  image(url: string, detail: string): void;
  audio(url: string): void;
  notify(text: string): void;
  yield(): void;
  /** Pairs of a tool and its input as JSON, for the calls from `first` on. */
  calls(first: number, ...calls: (number | string | undefined)[]): void;
  /** Too many calls are queued. */
  overflow(): void;
  /** The cell was about to allocate more than it may. */
  outOfMemory(): void;
  /** A `Map` or a `Set` has grown past its limit. */
  tooManyEntries(): void;
  setTimer(id: number, delayMs: number): void;
  clearTimer(id: number): void;
  /** The start of the value of the next `write`. */
  writePart(json: string): void;
  write(key: string, json: string | null): void;
  /** The cell ended with `count` calls unanswered or still queued. `tool` and `stack` describe the first. */
  unawaited(count: number, tool: number, stack: string): void;
  /** A promise that was reported as an unhandled rejection, with this message, has since got a handler. */
  handled(message: string): void;
  /** The top level has ended, with a failure if there is a `description`. */
  end(description: string | undefined, stack: string): void;
}

/** What a runner makes its cell's isolate do. */
export interface GuestCommands {
  connect(tell: RunnerFunction, ask: RunnerFunction, echo: RunnerFunction, memoryBytes: number): void;
  preload(key: string, json: string): void;
  /** Pairs of a call's number and its result as JSON. A negated number is paired with an error message instead. */
  answer(...answers: (number | string)[]): void;
  /** The next part of a result that is a string, which `answer` ends. */
  answerText(call: number, text: string): void;
  fire(timer: number): void;
  /** Ends the cell if nothing could ever wake it. */
  check(): void;
  /** Does nothing. Once it has run, so have the microtasks of every earlier command. */
  settle(): void;
  watchRejections(): void;
}

/**
 * What a cell asks its runner with `ask`, which blocks. `drain` is answered once all of the cell's events have been sent
 * to the supervisor. `park` is never answered, and so stops the cell.
 */
export type GuestRequest = Question | "drain" | "park" | "service";

/** An isolated-vm reference to a function of the runner. */
export interface RunnerFunction {
  applyIgnored(receiver: undefined, args: unknown[]): void;
  applySyncPromise(receiver: undefined, args: unknown[], options: unknown): unknown;
}

/** The global that a cell's wrapper calls with the cell's tools and function. It is gone before the cell runs. */
export const START_GLOBAL = "startCell";

/** How a cell's own frames are named in a stack. */
export const CELL_FILE = "cell.js";

const DRAIN_AFTER_CHARS = 4_000_000;
const CHARS_PER_MESSAGE = 2000;
const COPY_ARGUMENTS = { __proto__: null, arguments: { __proto__: null, copy: true } };

const SERIALIZE_ARGUMENTS = { __proto__: null, arguments: { __proto__: null, externalCopy: true } };

let runner: Record<"tell" | "ask" | "echo", RunnerFunction>;
let undrained = 0;

export function connect(tell: RunnerFunction, ask: RunnerFunction, echo: RunnerFunction): void {
  runner = { tell, ask, echo };
}

/** A structured clone, made by V8's serializer on the way to the runner and back. */
export function clone(value: unknown): unknown {
  return (runner.echo.applySyncPromise(undefined, [[value]], SERIALIZE_ARGUMENTS) as unknown[])[0];
}

/** Blocks the cell until the runner answers. */
export function ask(question: GuestRequest, ...args: unknown[]): unknown {
  return runner.ask.applySyncPromise(undefined, [question, args], COPY_ARGUMENTS);
}

export function tell<Kind extends keyof GuestEvents>(...message: [Kind, ...Parameters<GuestEvents[Kind]>]): void {
  runner.tell.applyIgnored(undefined, message);
  undrained += CHARS_PER_MESSAGE;
  for (let at = 1; at < message.length; at++) {
    const part = message[at];
    if (typeof part === "string") undrained += part.length;
  }
  // Backpressure: a cell can produce events faster than the runner can pass them on.
  if (undrained < DRAIN_AFTER_CHARS) return;
  undrained = 0;
  ask("drain");
}
