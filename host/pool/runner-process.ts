import { spawn } from "node:child_process";
import type { ChildProcessWithoutNullStreams } from "node:child_process";
import { hostEnvironment } from "../../src/protocol/host/environment.ts";
import { Batch, lineLink } from "../../src/protocol/host/link.ts";
import type { TextLink } from "../../src/protocol/host/link.ts";
import type { SessionId } from "../../src/protocol/ids.ts";
import { log } from "../log.ts";
import { RUNNER_ARGS } from "../parts.ts";
import { RAW_JSON_MARK, RUNNER_MESSAGE_CHARS } from "../runner-messages.ts";
import type { CellStart, FromCell, FromRunner, ToCell, ToRunner } from "../runner-messages.ts";
import { explainDeath } from "./death.ts";
import { stayAwake } from "./stay-awake.ts";

/** A cell's place on a runner. */
export interface Placement {
  send(message: ToCell): void;
  /** Stops the cell if it still runs. Nothing more is heard from it. */
  stop(): void;
}

interface Tenant {
  session: SessionId;
  memoryBytes: number;
  hear: (event: FromCell) => void;
  startElsewhere: (() => void) | undefined;
}

/** Counted in beats and not by the clock, so that a machine waking from sleep kills nothing. */
const SILENT_BEATS = 12;
/** How long its other cells have to end, while a stopped one burns CPU in a built-in that cannot be interrupted. */
const STUCK_BEATS = 5 * SILENT_BEATS;
const RAW_JSON_CHARS = 16_384;
const KEPT_STDERR_CHARS = 8192;

/** The supervisor's handle on one runner. Whatever becomes of the process, each of its cells hears `ended`. */
export class RunnerProcess {
  /** It takes no more cells, and is killed once it has none. */
  spoiled = false;
  readonly #child: ChildProcessWithoutNullStreams;
  readonly #link: TextLink;
  readonly #outbox: Batch<ToRunner>;
  readonly #changed: () => void;
  readonly #watchdog: NodeJS.Timeout;
  readonly #tenants = new Map<number, Tenant>();
  /** Cells that have not yet been seen to stop using the CPU, so the tenants and those that just left. */
  readonly #unreleased = new Set<number>();
  #computing: number[] = [];
  #lastCell = 0;
  #lastToolNames = "";
  #lastCellHeardAfter = 0;
  #silentBeats = 0;
  #stuckBeats = 0;
  #stderr = "";
  #killedFor: string | undefined;

  /** `changed` is called when the load falls or the runner is spoiled. */
  constructor(wedgeMs: number, changed: () => void) {
    this.#changed = changed;
    this.#child = spawn(process.execPath, RUNNER_ARGS, { env: hostEnvironment(process.env), windowsHide: true });
    this.#child.on("error", (error) => this.#died(error.message));
    this.#child.on("close", (code, signal) => this.#died(signal ?? `exit code ${code}`));
    this.#child.stderr.setEncoding("utf8").on("data", (text: string) => {
      if (this.#stderr.length < KEPT_STDERR_CHARS) this.#stderr += text;
    });

    const link = lineLink(this.#child.stdout, this.#child.stdin, RUNNER_MESSAGE_CHARS);
    link.listen(
      (text) => this.#receive(text),
      () => this.kill(),
    );
    this.#link = link;
    this.#outbox = new Batch(queueMicrotask, (messages) => link.send(JSON.stringify(messages)));
    this.#watchdog = setInterval(() => {
      this.#silentBeats = this.load > 0 ? this.#silentBeats + 1 : 0;
      if (this.#silentBeats > SILENT_BEATS) this.kill("it stopped answering");
      this.#stuckBeats = this.spoiled && this.load > this.#tenants.size ? this.#stuckBeats + 1 : 0;
      if (this.#stuckBeats > STUCK_BEATS) this.kill("another cell in it could not be stopped in any other way");
    }, wedgeMs / SILENT_BEATS).unref();
  }

  get load(): number {
    return this.#unreleased.size;
  }

  /** How many of its cells used the CPU lately. */
  get computing(): number {
    return this.#computing.length;
  }

  serves(session: SessionId): boolean {
    return this.#tenants.values().some((tenant) => tenant.session === session);
  }

  /** If the runner dies with no word since this, the cell has had no effect, and `startElsewhere` is called instead. */
  start(session: SessionId, start: CellStart, hear: (event: FromCell) => void, startElsewhere?: () => void): Placement {
    const cell = ++this.#lastCell;
    this.#tenants.set(cell, { session, memoryBytes: start.memoryBytes, hear, startElsewhere });
    this.#unreleased.add(cell);
    const toolNames = start.toolNames === this.#lastToolNames ? undefined : start.toolNames;
    this.#lastToolNames = start.toolNames;
    this.#outbox.add({ type: "start", cell, ...start, toolNames }, start.source.length);
    return {
      send: (message) => this.#send(cell, message),
      stop: () => {
        if (!this.#tenants.delete(cell)) return;
        // The client's answer goes first: it need not wait for the runner.
        setImmediate(() => this.#outbox.add({ type: "stop", cell }));
        this.#killIfSpent();
      },
    };
  }

  kill(reason?: string): void {
    this.#killedFor ??= reason;
    this.spoiled = true;
    this.#child.kill("SIGKILL");
  }

  #send(cell: number, message: ToCell): void {
    const text = (message.type === "reject" ? message.message : message.json) ?? "";
    if (message.type === "reject" || text.length < RAW_JSON_CHARS || text.includes("\n")) {
      return this.#outbox.add({ cell, ...message }, text.length);
    }
    this.#outbox.flush();
    this.#link.send(RAW_JSON_MARK + text);
    this.#outbox.add({ cell, ...message, json: "" });
  }

  #receive(text: string): void {
    this.#silentBeats = 0;
    this.#lastCellHeardAfter = this.#lastCell;
    try {
      const messages = JSON.parse(text) as FromRunner[];
      for (const message of messages) this.#on(message);
      // A call that comes alone is probably awaited. Behind a batch, the owner needs the processor more.
      if (messages.length === 1 && messages[0]?.type === "call") stayAwake();
    } catch (error) {
      this.kill(`it sent a message that cannot be used: ${String(error)}`);
    }
  }

  #on(message: FromRunner): void {
    switch (message.type) {
      case "alive":
        this.#computing = message.computing;
        return;
      case "released":
        this.#unreleased.delete(message.cell);
        this.#computing = this.#computing.filter((cell) => cell !== message.cell);
        return this.#changed();
      case "spoiled":
        this.spoiled = true;
        this.#killIfSpent();
        return this.#changed();
      default: {
        const tenant = this.#tenants.get(message.cell);
        if (message.type === "ended" && this.#tenants.delete(message.cell)) this.#killIfSpent();
        tenant?.hear(message);
      }
    }
  }

  #killIfSpent(): void {
    if (this.spoiled && this.#tenants.size === 0) this.kill();
  }

  #died(how: string): void {
    clearInterval(this.#watchdog);
    this.spoiled = true;
    const tenants = [...this.#tenants.keys()];
    this.#unreleased.clear();
    if (tenants.length > 0 || this.#stderr) log("warn", `A runner ended (${this.#killedFor ?? how}). ${this.#stderr}`);
    this.#changed();

    const suspects = tenants.filter((cell) => this.#computing.includes(cell));
    const death = { how: this.#killedFor ?? how, stderr: this.#stderr, cells: tenants.length, suspects };
    for (const [cell, { memoryBytes, hear, startElsewhere }] of this.#tenants) {
      if (startElsewhere && cell > this.#lastCellHeardAfter) startElsewhere();
      else hear({ type: "ended", error: explainDeath(death, cell, memoryBytes), commit: false });
    }
    this.#tenants.clear();
  }
}
