import { SourceError } from "../../src/base/source/mapped-source.ts";
import { prepareSource } from "../../src/base/source/prepare.ts";
import type { Content, ImageDetail } from "../../src/protocol/content.ts";
import { Batch } from "../../src/protocol/host/link.ts";
import type { GuestRequest, GuestEvents } from "../guest/bridge.ts";
import type { Services } from "../guest/web/service.ts";
import type { CellStart, FromCell, ToCell } from "../runner-messages.ts";
import { Reporter } from "../source/report.ts";
import { outOfMemory } from "../stop-messages.ts";
import { ivm } from "./addon.ts";
import { OutputMeter, Timers, tooManyEntries, tooManyWaitingCalls } from "./cell-limits.ts";
import type { IsolatePool } from "./isolate-pool.ts";
import type { IsolateListener, CellIsolate } from "./isolate.ts";
import { webServices } from "./services.ts";
import { CellWarnings } from "./warnings.ts";

/** How a cell reports to its runner. */
export interface RunnerListener {
  send(event: FromCell, chars?: number): void;
  /** Resolves once the supervisor has been handed all that was sent. */
  drained(): Promise<void>;
  /** The cell uses no more CPU. */
  released(): void;
  /** The cell has left memory or a thread behind that only the runner's exit can free. */
  retire(): void;
}

/** How long a cell whose top level has ended may go on running microtasks. */
const SETTLE_MS = 100;
/** How long a stopped cell may take to stop. */
const STOP_MS = 500;
/** A cell that ran for longer than this since the last tick counts as computing. */
const COMPUTING_NS = 5_000_000n;

/** Runs one cell in an isolate, enforces its limits, and forwards its events to the supervisor. */
export class RunningCell implements IsolateListener {
  readonly memoryBytes: number;
  readonly #request: CellStart;
  readonly #isolates: IsolatePool;
  readonly #runner: RunnerListener;
  readonly #reporter: Reporter;
  readonly #warnings: CellWarnings;
  readonly #output = new OutputMeter();
  readonly #timers = new Timers((id) => this.#wake()?.command("fire", id));
  /** Answers that arrive together enter the isolate in one call. */
  readonly #answers = new Batch<[number, string]>(queueMicrotask, (answers) =>
    this.#wake()?.command("answer", ...answers.flat()),
  );
  #state: "running" | "ending" | "over" = "running";
  #isolate: CellIsolate | undefined;
  #services: ReturnType<typeof webServices> | undefined;
  #reply: ((json: string | undefined) => void) | undefined;
  #parked: (() => void) | undefined;
  #busyTime = 0n;
  #openCalls = 0;
  #checkedForStuck = false;
  /** The cell is only sending its store writes now. The copies that this makes are not charged to its memory. */
  #committing = false;

  constructor(request: CellStart, isolates: IsolatePool, runner: RunnerListener) {
    this.memoryBytes = request.memoryBytes;
    this.#request = request;
    this.#isolates = isolates;
    this.#runner = runner;
    this.#reporter = new Reporter(request.source.replace(/^\uFEFF/, ""), request.toolNames, request.memoryBytes);
    this.#warnings = new CellWarnings(this.#reporter);
  }

  async start(): Promise<void> {
    const { toolNames, maxOpenCalls, values } = this.#request;
    try {
      const mapped = (this.#reporter.mapped = await prepareSource(this.#reporter.source));
      const isolate = await this.#isolates.take(this.memoryBytes);
      if (this.#state === "over") return this.#isolates.recycle(isolate);
      this.#isolate = isolate;
      this.#busyTime = isolate.busyTime;
      isolate.attach(this);
      for (const [key, json] of values) isolate.command("preload", key, json);
      await isolate.run(mapped.code, toolNames, maxOpenCalls);
    } catch (error) {
      if (this.#isolate?.disposed) this.outOfMemory();
      else if (error instanceof SourceError) this.#abort(this.#reporter.sourceError(error));
      else this.#abort(this.#reporter.compileError(String(error)));
    }
  }

  receive(message: ToCell): void {
    if (message.type === "reply") return this.#reply?.(message.json);
    if (message.type === "text") return this.#wake()?.command("answerText", message.call, message.text);
    this.#openCalls--;
    if (message.type === "resolve") this.#answers.add([message.call, message.json], message.json.length);
    else this.#answers.add([-message.call, message.message], message.message.length);
  }

  /** Checks whether the cell is out of memory or stuck. Returns whether it has been computing since the last tick. */
  tick(): boolean {
    // A cell that was stopped and is not yet released is stuck in a built-in.
    if (this.#state === "over") return true;
    const isolate = this.#isolate;
    if (!isolate) return false;
    const [before, now] = [this.#busyTime, isolate.busyTime];
    if (isolate.disposed) {
      this.outOfMemory();
      return true;
    }
    if (this.#state === "running" && !this.#checkedForStuck && this.#openCalls === 0 && this.#timers.size === 0) {
      this.#checkedForStuck = true;
      isolate.command("check");
    }
    this.#busyTime = now;
    return !this.#committing && now - before > COMPUTING_NS;
  }

  /** Stops the cell without sending `ended`: the supervisor asked for the stop, or has been sent that already. */
  stop(): void {
    if (this.#state === "over") return;
    this.#state = "over";
    this.#timers.clearAll();
    if (!this.#isolate) return this.#runner.released();
    // Some of V8's built-ins cannot be interrupted. Only the end of the process stops those.
    const overdue = setTimeout(() => this.#runner.retire(), STOP_MS);
    void this.#isolate.settled().then(() => {
      clearTimeout(overdue);
      this.#runner.released();
    });
    this.#isolate.dispose();
  }

  outOfMemory(): void {
    if (this.#state === "over") return;
    this.#runner.retire();
    this.#abort(outOfMemory(this.memoryBytes));
  }

  unhandledRejection(reason: unknown): void {
    this.#warnings.rejected(reason);
    this.#wake()?.command("watchRejections");
  }

  onEvent(kind: keyof GuestEvents, args: unknown[]): void {
    if (this.#state !== "running" && kind !== "handled") return;
    try {
      (this.#eventHandlers[kind] as (...args: unknown[]) => void)(...args);
    } catch (error) {
      this.#abort((error as Error).message);
    }
  }

  onRequest(question: GuestRequest, [subject, args]: unknown[]): unknown {
    if (this.#state !== "running" || question === "park") {
      this.#parked?.();
      return new Promise(() => {});
    }
    if (question === "drain") return this.#runner.drained();
    if (question === "service") {
      const reply = (this.#services ??= webServices())(subject as keyof Services, args as unknown[]);
      return new ivm.ExternalCopy(reply).copyInto({ release: true });
    }
    this.#runner.send({ type: "ask", question, key: String(subject) });
    return new Promise((resolve) => (this.#reply = resolve));
  }

  readonly #eventHandlers: GuestEvents = {
    text: (text) => this.#print({ type: "text", text }),
    image: (url, detail) => this.#print({ type: "image", url, detail: detail as ImageDetail }),
    audio: (url) => this.#print({ type: "audio", url }),
    notify: (text) => {
      this.#output.notification(text);
      this.#runner.send({ type: "notify", text }, text.length);
    },
    yield: () => this.#runner.send({ type: "yield" }),
    calls: (first, ...calls) => {
      for (let at = 0; at < calls.length; at += 2) {
        const [tool, inputJson] = [calls[at] as number, calls[at + 1] as string | undefined];
        this.#openCalls++;
        this.#runner.send({ type: "call", call: first + at / 2, tool, inputJson }, inputJson?.length);
      }
    },
    overflow: () => this.#abort(tooManyWaitingCalls()),
    outOfMemory: () => this.#abort(outOfMemory(this.memoryBytes)),
    tooManyEntries: () => this.#abort(tooManyEntries(this.memoryBytes)),
    setTimer: (id, delayMs) => this.#timers.set(id, delayMs),
    clearTimer: (id) => this.#timers.clear(id),
    writePart: (json) => {
      this.#committing = true;
      this.#runner.send({ type: "writePart", json }, json.length);
    },
    write: (key, json) => this.#runner.send({ type: "write", key, json }, key.length + (json?.length ?? 0)),
    unawaited: (count, tool, stack) => this.#warnings.unawaited(count, tool, stack),
    handled: (message) => this.#warnings.handled(message),
    end: (description, stack) =>
      void this.#end(description === undefined ? null : this.#reporter.thrown(description, stack)),
  };

  /** The isolate, if the cell can still be given something to do. */
  #wake(): CellIsolate | undefined {
    this.#checkedForStuck = false;
    return this.#state === "running" ? this.#isolate : undefined;
  }

  #print(content: Content): void {
    const text = content.type === "text" ? content.text : content.url;
    if (content.type !== "text" && !/^data:/i.test(text)) throw new TypeError("Media must be a data: URL.");
    this.#runner.send({ type: "output", content, bytes: this.#output.item(text) }, text.length);
  }

  async #end(error: string | null): Promise<void> {
    const isolate = this.#isolate as CellIsolate;
    this.#state = "ending";
    this.#timers.clearAll();
    // Unhandled rejections are only known once the cell's last turn is over.
    const settled = Promise.withResolvers<boolean>();
    const overdue = setTimeout(settled.resolve, SETTLE_MS, false);
    this.#parked = () => settled.resolve(false);
    void isolate.settled().then(() => settled.resolve(true));
    const idle = await settled.promise;
    clearTimeout(overdue);
    if (this.#state !== "ending") return;

    for (const text of this.#warnings.messages()) {
      this.#runner.send({ type: "output", content: { type: "text", text }, bytes: text.length }, text.length);
    }
    this.#runner.send({ type: "ended", error, commit: true }, error?.length);
    if (!idle) return this.stop();
    this.#state = "over";
    this.#runner.released();
    // Deferred, so that the outcome is sent first.
    setImmediate(() => this.#isolates.recycle(isolate));
  }

  #abort(error: string): void {
    if (this.#state === "over") return;
    this.#runner.send({ type: "ended", error, commit: false });
    this.stop();
  }
}
