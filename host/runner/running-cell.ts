import type { Content, ImageDetail } from "../../src/protocol/content.ts";
import { Batch } from "../../src/protocol/host/link.ts";
import type { Asking, Tellings } from "../guest/bridge.ts";
import type { Services } from "../guest/web/service.ts";
import type { CellStart, FromCell, ToCell } from "../runner-messages.ts";
import { SourceError } from "../source/draft.ts";
import { prepareSource } from "../source/prepare.ts";
import { Reporter } from "../source/report.ts";
import { outOfMemory } from "../stop-messages.ts";
import { ivm } from "./addon.ts";
import { OutputMeter, Timers, tooManyEntries, tooManyWaitingCalls } from "./cell-limits.ts";
import { LooseEnds } from "./loose-ends.ts";
import type { Occupant, Sandbox } from "./sandbox.ts";
import type { Sandboxes } from "./sandboxes.ts";
import { WebServices } from "./services.ts";

export interface RunnerPorts {
  sandboxes: Sandboxes;
  send(event: FromCell, chars?: number): void;
  /** Resolves once the supervisor has been handed all that was sent. */
  drained(): Promise<void>;
  /** The cell uses no more CPU. */
  released(): void;
  spoiled(): void;
}

/** How long a cell whose top level has ended may go on running microtasks. */
const SETTLE_MS = 100;
/** How long a stopped cell may take to stop. */
const STOP_MS = 500;
/** A cell that ran for longer than this since the last tick counts as computing. */
const COMPUTING_NS = 5_000_000n;

/** One cell in its sandbox: passes on what it says, within the limits, and sees it to its end. */
export class RunningCell implements Occupant {
  readonly memoryBytes: number;
  readonly #request: CellStart;
  readonly #ports: RunnerPorts;
  readonly #reporter: Reporter;
  readonly #looseEnds: LooseEnds;
  readonly #output = new OutputMeter();
  readonly #timers = new Timers((id) => this.#wake()?.order("fire", id));
  /** Those that arrive together wake the isolate once. */
  readonly #answers = new Batch<[number, string]>(queueMicrotask, (answers) =>
    this.#wake()?.order("answer", ...answers.flat()),
  );
  #state: "running" | "ending" | "over" = "running";
  #sandbox: Sandbox | undefined;
  #services: WebServices | undefined;
  #reply: ((json: string | undefined) => void) | undefined;
  #parked: (() => void) | undefined;
  #busyTime = 0n;
  #openCalls = 0;
  #checkedForStuck = false;
  /** Its own work is done, and the copies made of its writes on their way out are not held against it. */
  #committing = false;

  constructor(request: CellStart, ports: RunnerPorts) {
    this.memoryBytes = request.memoryBytes;
    this.#request = request;
    this.#ports = ports;
    this.#reporter = new Reporter(request.source.replace(/^\uFEFF/, ""), request.toolNames, request.memoryBytes);
    this.#looseEnds = new LooseEnds(this.#reporter);
  }

  async start(): Promise<void> {
    const { toolNames, maxOpenCalls, values } = this.#request;
    try {
      const draft = (this.#reporter.draft = await prepareSource(this.#reporter.source));
      const sandbox = await this.#ports.sandboxes.take(this.memoryBytes);
      if (this.#state === "over") return this.#ports.sandboxes.recycle(sandbox);
      this.#sandbox = sandbox;
      this.#busyTime = sandbox.busyTime;
      sandbox.admit(this);
      for (const [key, json] of values) sandbox.order("preload", key, json);
      await sandbox.run(draft.code, toolNames, maxOpenCalls);
    } catch (error) {
      if (this.#sandbox?.disposed) this.outOfMemory();
      else if (error instanceof SourceError) this.#abort(this.#reporter.sourceError(error));
      else this.#abort(this.#reporter.compileError(String(error)));
    }
  }

  receive(message: ToCell): void {
    if (message.type === "reply") return this.#reply?.(message.json);
    this.#openCalls--;
    if (message.type === "resolve") this.#answers.add([message.call, message.json], message.json.length);
    else this.#answers.add([-message.call, message.message], message.message.length);
  }

  /** Looks in on the cell, and says whether it has been computing since the last time. */
  tick(): boolean {
    // A cell that is over, and still here, is stuck in a built-in.
    if (this.#state === "over") return true;
    const sandbox = this.#sandbox;
    if (!sandbox) return false;
    const [before, now] = [this.#busyTime, sandbox.busyTime];
    if (sandbox.disposed) {
      this.outOfMemory();
      return true;
    }
    if (this.#state === "running" && !this.#checkedForStuck && this.#openCalls === 0 && this.#timers.size === 0) {
      this.#checkedForStuck = true;
      sandbox.order("check");
    }
    this.#busyTime = now;
    return !this.#committing && now - before > COMPUTING_NS;
  }

  /** Stops the cell with no word to the supervisor, which asked for it or has been told. */
  stop(): void {
    if (this.#state === "over") return;
    this.#state = "over";
    this.#timers.clearAll();
    if (!this.#sandbox) return this.#ports.released();
    // Some of V8's built-ins cannot be interrupted. Only the end of the process stops those.
    const overdue = setTimeout(() => this.#ports.spoiled(), STOP_MS);
    void this.#sandbox.settled().then(() => {
      clearTimeout(overdue);
      this.#ports.released();
    });
    this.#sandbox.dispose();
  }

  outOfMemory(): void {
    if (this.#state === "over") return;
    this.#ports.spoiled();
    this.#abort(outOfMemory(this.memoryBytes));
  }

  unhandledRejection(reason: unknown): void {
    this.#looseEnds.rejected(reason);
    this.#wake()?.order("watchRejections");
  }

  told(kind: keyof Tellings, args: unknown[]): void {
    if (this.#state !== "running" && kind !== "handled") return;
    try {
      (this.#tellings[kind] as (...args: unknown[]) => void)(...args);
    } catch (error) {
      this.#abort((error as Error).message);
    }
  }

  asked(question: Asking, [subject, args]: unknown[]): unknown {
    if (this.#state !== "running" || question === "park") {
      this.#parked?.();
      return new Promise(() => {});
    }
    if (question === "drain") return this.#ports.drained();
    if (question === "service") {
      const reply = (this.#services ??= new WebServices()).serve(subject as keyof Services, args as unknown[]);
      return new ivm.ExternalCopy(reply).copyInto({ release: true });
    }
    this.#ports.send({ type: "ask", question, key: String(subject) });
    return new Promise((resolve) => (this.#reply = resolve));
  }

  readonly #tellings: Tellings = {
    text: (text) => this.#print({ type: "text", text }),
    image: (url, detail) => this.#print({ type: "image", url, detail: detail as ImageDetail }),
    audio: (url) => this.#print({ type: "audio", url }),
    notify: (text) => {
      this.#output.notification(text);
      this.#ports.send({ type: "notify", text }, text.length);
    },
    yield: () => this.#ports.send({ type: "yield" }),
    calls: (first, ...calls) => {
      for (let at = 0; at < calls.length; at += 2) {
        const [tool, inputJson] = [calls[at] as number, calls[at + 1] as string | undefined];
        this.#openCalls++;
        this.#ports.send({ type: "call", call: first + at / 2, tool, inputJson }, inputJson?.length);
      }
    },
    overflow: () => this.#abort(tooManyWaitingCalls().message),
    outOfMemory: () => this.#abort(outOfMemory(this.memoryBytes)),
    tooManyEntries: () => this.#abort(tooManyEntries(this.memoryBytes).message),
    setTimer: (id, delayMs) => this.#timers.set(id, delayMs),
    clearTimer: (id) => this.#timers.clear(id),
    writePart: (json) => {
      this.#committing = true;
      this.#ports.send({ type: "writePart", json }, json.length);
    },
    write: (key, json) => this.#ports.send({ type: "write", key, json }, key.length + (json?.length ?? 0)),
    abandoned: (count, tool, stack) => this.#looseEnds.abandoned(count, tool, stack),
    handled: (message) => this.#looseEnds.handled(message),
    end: (description, stack) =>
      void this.#end(description === undefined ? null : this.#reporter.thrown(description, stack)),
  };

  /** The sandbox, if the cell can still be given something to do. */
  #wake(): Sandbox | undefined {
    this.#checkedForStuck = false;
    return this.#state === "running" ? this.#sandbox : undefined;
  }

  #print(content: Content): void {
    const text = content.type === "text" ? content.text : content.url;
    if (content.type !== "text" && !/^data:/i.test(text)) throw new TypeError("Media must be a data: URL.");
    this.#ports.send({ type: "output", content, bytes: this.#output.item(text) }, text.length);
  }

  async #end(error: string | null): Promise<void> {
    const sandbox = this.#sandbox as Sandbox;
    this.#state = "ending";
    this.#timers.clearAll();
    // Unhandled rejections are only known once the cell's last turn is over.
    const settled = Promise.withResolvers<boolean>();
    const overdue = setTimeout(settled.resolve, SETTLE_MS, false);
    this.#parked = () => settled.resolve(false);
    void sandbox.settled().then(() => settled.resolve(true));
    const idle = await settled.promise;
    clearTimeout(overdue);
    if (this.#state !== "ending") return;

    for (const text of this.#looseEnds.notes()) {
      this.#ports.send({ type: "output", content: { type: "text", text }, bytes: text.length }, text.length);
    }
    this.#ports.send({ type: "ended", error, commit: true }, error?.length);
    if (!idle) return this.stop();
    this.#state = "over";
    this.#ports.released();
    // The outcome leaves first.
    setImmediate(() => this.#ports.sandboxes.recycle(sandbox));
  }

  #abort(error: string): void {
    if (this.#state === "over") return;
    this.#ports.send({ type: "ended", error, commit: false });
    this.stop();
  }
}
