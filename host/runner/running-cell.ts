import type { Content, ImageDetail } from "../../src/protocol/content.ts";
import { counted, HOST_LIMITS, mebibytes } from "../../src/protocol/host-limits.ts";
import type { Asking, Tellings } from "../guest/bridge.ts";
import type { CellStart, FromCell, ToCell } from "../runner-messages.ts";
import { outOfMemory, stoppedAt } from "../stop-messages.ts";
import { prepareProgram } from "./program.ts";
import type { Program } from "./program.ts";
import type { Occupant, Sandbox } from "./sandbox.ts";
import type { Sandboxes } from "./sandboxes.ts";

export interface RunnerPorts {
  sandboxes: Sandboxes;
  send(event: FromCell, chars?: number): void;
  /** Resolves once the supervisor has been handed all that was sent. */
  drained(): Promise<void>;
  /** The cell uses no more CPU, or never will stop. */
  released(): void;
  spoiled(): void;
}

/** How long a cell that has ended may go on running microtasks, and how long a stopped one may take to stop. */
const SETTLE_MS = 100;
const STOP_MS = 500;
const PRINT_LESS = "Print a summary, and keep the data with store().";

/** One cell in its sandbox: passes on what it says, within the limits, and sees it to its end. */
export class RunningCell implements Occupant {
  readonly memoryBytes: number;
  readonly #ports: RunnerPorts;
  readonly #timers = new Map<number, NodeJS.Timeout>();
  #state: "running" | "ending" | "over" = "running";
  #program: Program | undefined;
  #sandbox: Sandbox | undefined;
  #reply: ((json: string | undefined) => void) | undefined;
  #busyTime = 0n;
  #openCalls = 0;
  #checked = false;
  #parked: (() => void) | undefined;
  #output = { bytes: 0, items: 0, notifications: 0 };

  constructor(memoryBytes: number, ports: RunnerPorts) {
    this.memoryBytes = memoryBytes;
    this.#ports = ports;
  }

  async start({ source, toolNames, maxOpenCalls }: CellStart): Promise<void> {
    const sandbox = await this.#ports.sandboxes.take(this.memoryBytes);
    if (this.#state === "over") return this.#ports.sandboxes.recycle(sandbox);
    this.#sandbox = sandbox;
    sandbox.occupant = this;
    try {
      this.#program = prepareProgram(source, toolNames);
      sandbox.order("begin", toolNames, maxOpenCalls);
      await sandbox.run(this.#program.code);
    } catch (error) {
      if (sandbox.disposed) this.outOfMemory();
      else if (this.#state === "running") await this.#end(String(error), "");
    }
  }

  receive(message: ToCell): void {
    if (message.type === "reply") return this.#reply?.(message.json);
    if (this.#state !== "running") return;
    this.#openCalls--;
    this.#checked = false;
    if (message.type === "resolve") this.#sandbox?.order("resolve", message.call, message.json);
    else this.#sandbox?.order("reject", message.call, message.message);
  }

  /** Looks in on the cell, and says whether it has been running since the last time. */
  tick(): boolean {
    const sandbox = this.#sandbox;
    if (!sandbox || this.#state === "over") return false;
    let busyTime;
    try {
      busyTime = sandbox.busyTime;
    } catch {
      this.outOfMemory();
      return false;
    }
    if (!this.#checked && this.#openCalls === 0 && this.#timers.size === 0) {
      this.#checked = true;
      sandbox.order("check");
    }
    const computing = busyTime - this.#busyTime > 5_000_000n;
    this.#busyTime = busyTime;
    return computing;
  }

  /** Stops the cell with no word to the supervisor, which asked for it or has been told. */
  stop(): void {
    if (this.#state === "over") return;
    this.#state = "over";
    this.#clearTimers();
    // Some of V8's built-ins cannot be interrupted. Only the end of the process stops those.
    const overdue = setTimeout(() => this.#ports.spoiled(), STOP_MS);
    const stopped = this.#sandbox?.settled();
    this.#sandbox?.dispose();
    void Promise.resolve(stopped).then(() => {
      clearTimeout(overdue);
      this.#ports.released();
    });
  }

  outOfMemory(): void {
    if (this.#state === "over") return;
    this.#ports.spoiled();
    this.#abort(outOfMemory(this.memoryBytes));
  }

  wedged(): void {
    this.outOfMemory();
  }

  unhandledRejection(_reason: unknown): void {}

  told(kind: keyof Tellings, args: unknown[]): void {
    if (this.#state === "running") (this.#tellings[kind] as (...args: unknown[]) => void)(...args);
  }

  asked(question: Asking, [key]: unknown[]): unknown {
    if (this.#state !== "running") {
      this.#parked?.();
      return new Promise(() => {});
    }
    if (question === "drain") return this.#ports.drained();
    if (question !== "load" && question !== "keys" && question !== "catalog") return undefined;
    this.#ports.send({ type: "ask", question, key: String(key) });
    return new Promise((resolve) => (this.#reply = resolve));
  }

  readonly #tellings: Tellings = {
    text: (text) => this.#print({ type: "text", text }, text),
    image: (url, detail) => this.#print({ type: "image", url, detail: detail as ImageDetail }, url),
    audio: (url) => this.#print({ type: "audio", url }, url),
    notify: (text) => {
      if (++this.#output.notifications > HOST_LIMITS.cellNotifications) {
        return this.#abort(stoppedAt(`limit of ${counted(HOST_LIMITS.cellNotifications)} notifications`, PRINT_LESS));
      }
      if (this.#spend(text)) this.#ports.send({ type: "notify", text }, text.length);
    },
    yield: () => this.#ports.send({ type: "yield" }),
    call: (call, tool, inputJson) => {
      this.#openCalls++;
      this.#ports.send({ type: "call", call, tool, inputJson }, inputJson?.length);
    },
    overflow: () => this.#abort(stoppedAt("limit of waiting calls", "")),
    setTimer: (id, delayMs) => {
      const fire = (): void => {
        this.#timers.delete(id);
        this.#checked = false;
        this.#sandbox?.order("fire", id);
      };
      this.#timers.set(id, setTimeout(fire, delayMs));
    },
    clearTimer: (id) => {
      clearTimeout(this.#timers.get(id));
      this.#timers.delete(id);
    },
    write: (key, json) => this.#ports.send({ type: "write", key, json }, json?.length),
    abandoned: () => {},
    handled: () => {},
    end: (description, stack) => void this.#end(description, stack),
  };

  #print(content: Content, text: string): void {
    const bytes = this.#spend(text);
    if (bytes) this.#ports.send({ type: "output", content, bytes }, text.length);
  }

  #spend(text: string): number {
    const bytes = Buffer.byteLength(text) + 2;
    if (
      (this.#output.bytes += bytes) <= HOST_LIMITS.cellOutputBytes &&
      ++this.#output.items <= HOST_LIMITS.cellOutputItems
    )
      return bytes;
    this.#abort(stoppedAt(`output limit of ${mebibytes(HOST_LIMITS.cellOutputBytes)}`, PRINT_LESS));
    return 0;
  }

  async #end(description: string | undefined, stack: string): Promise<void> {
    const sandbox = this.#sandbox as Sandbox;
    this.#state = "ending";
    this.#clearTimers();
    const settled = await new Promise<boolean>((resolve) => {
      const overdue = setTimeout(resolve, SETTLE_MS, false);
      this.#parked = () => resolve(false);
      void sandbox.settled().then(() => {
        clearTimeout(overdue);
        resolve(true);
      });
    });
    if (this.#state !== "ending") return;
    const error = description === undefined ? null : (this.#program?.explain(description, stack) ?? description);
    this.#ports.send({ type: "ended", error, commit: true }, error?.length);
    if (!settled) return this.stop();
    this.#state = "over";
    this.#ports.released();
    setImmediate(() => this.#ports.sandboxes.recycle(sandbox));
  }

  #abort(error: string): void {
    this.#ports.send({ type: "ended", error, commit: false });
    this.stop();
  }

  #clearTimers(): void {
    for (const timer of this.#timers.values()) clearTimeout(timer);
    this.#timers.clear();
  }
}
