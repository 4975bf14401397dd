import { type ChildProcessWithoutNullStreams, spawn } from "node:child_process";
import { hostEnvironment } from "../../src/protocol/host/environment.ts";
import { Batch, lineLink, type TextLink } from "../../src/protocol/host/link.ts";
import type { SessionId } from "../../src/protocol/ids.ts";
import { RUNNER_ARGS } from "../bundles.ts";
import { log } from "../log.ts";
import { RAW_JSON_MARK, RUNNER_MESSAGE_CHARS } from "../runner-messages.ts";
import type { CellStart, FromCell, FromRunner, ToCell, ToRunner } from "../runner-messages.ts";
import { explainRunnerExit } from "../stop-messages.ts";

/** A cell's place on a runner. */
export interface Placement {
  send(message: ToCell): void;
  /** Resolves once the runner has been handed all that was sent, or has ended. */
  drained(): Promise<void>;
  /** Stops the cell if it still runs. Nothing more is heard from it. */
  stop(): void;
}

interface PlacedCell {
  session: SessionId;
  memoryBytes: number;
  onEvent: (event: FromCell) => void;
  startElsewhere: (() => void) | undefined;
}

/** Silence is counted in watchdog ticks, not by the clock, so that a machine waking from sleep kills no runner. */
const SILENT_TICKS = 12;
/** How long a runner's other cells get to finish while a stopped cell burns CPU in an uninterruptible built-in. */
const STUCK_TICKS = 5 * SILENT_TICKS;
const RAW_JSON_CHARS = 16_384;
const KEPT_STDERR_CHARS = 8192;

/** The supervisor's handle on one runner. Whatever becomes of the process, each of its cells gets `ended`. */
export class RunnerProcess {
  /** A retiring runner takes no more cells, and is killed once it has none. */
  retiring = false;
  readonly #child: ChildProcessWithoutNullStreams;
  readonly #link: TextLink;
  readonly #outbox: Batch<ToRunner>;
  readonly #changed: () => void;
  readonly #watchdog: NodeJS.Timeout;
  readonly #cells = new Map<number, PlacedCell>();
  /** Cells that may still be using the CPU: the running ones, and ended ones that the runner has not yet released. */
  readonly #unreleased = new Set<number>();
  #computing: number[] = [];
  #lastCell = 0;
  #lastToolNames = "";
  /** The newest cell that had been started when the runner last sent anything. */
  #lastCellHeardAfter = 0;
  #silentTicks = 0;
  #stuckTicks = 0;
  #stderr = "";
  #killedFor: string | undefined;

  /** `changed` is called when the load falls or the runner is retiring. */
  constructor(wedgeMs: number, changed: () => void) {
    this.#changed = changed;
    this.#child = spawn(process.execPath, RUNNER_ARGS, { env: hostEnvironment(process.env), windowsHide: true });
    this.#child.on("error", (error) => this.#exited(error.message));
    this.#child.on("close", (code, signal) => this.#exited(signal ?? `exit code ${code}`));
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
      this.#silentTicks = this.load > 0 ? this.#silentTicks + 1 : 0;
      if (this.#silentTicks > SILENT_TICKS) this.kill("it stopped answering");
      this.#stuckTicks = this.retiring && this.load > this.#cells.size ? this.#stuckTicks + 1 : 0;
      if (this.#stuckTicks > STUCK_TICKS) this.kill("another cell in it could not be stopped in any other way");
    }, wedgeMs / SILENT_TICKS).unref();
  }

  get load(): number {
    return this.#unreleased.size;
  }

  /** How many of its cells used the CPU lately. */
  get computing(): number {
    return this.#computing.length;
  }

  serves(session: SessionId): boolean {
    return this.#cells.values().some((placed) => placed.session === session);
  }

  /** If the runner dies before it sends anything more, the cell has had no effect, so `startElsewhere` retries it. */
  start(
    session: SessionId,
    start: CellStart,
    onEvent: (event: FromCell) => void,
    startElsewhere?: () => void,
  ): Placement {
    const cell = ++this.#lastCell;
    this.#cells.set(cell, { session, memoryBytes: start.memoryBytes, onEvent, startElsewhere });
    this.#unreleased.add(cell);
    const toolNames = start.toolNames === this.#lastToolNames ? undefined : start.toolNames;
    this.#lastToolNames = start.toolNames;
    this.#outbox.add({ type: "start", cell, ...start, toolNames }, start.source.length);
    return {
      send: (message) => this.#send(cell, message),
      drained: () => {
        this.#outbox.flush();
        // An empty write is done once all the earlier ones are.
        return new Promise((resolve) => this.#child.stdin.write("", () => resolve()));
      },
      stop: () => {
        if (!this.#cells.delete(cell)) return;
        // Deferred, so that the reply to the client's terminate is sent first.
        setImmediate(() => this.#outbox.add({ type: "stop", cell }));
        this.#killIfRetiringAndEmpty();
      },
    };
  }

  kill(reason?: string): void {
    this.#killedFor ??= reason;
    this.retiring = true;
    this.#child.kill("SIGKILL");
  }

  #send(cell: number, message: ToCell): void {
    if (message.type === "text") return this.#outbox.add({ cell, ...message }, message.text.length);
    const text = (message.type === "reject" ? message.message : message.json) ?? "";
    if (message.type === "reject" || text.length < RAW_JSON_CHARS || text.includes("\n")) {
      return this.#outbox.add({ cell, ...message }, text.length);
    }
    this.#outbox.flush();
    this.#link.send(RAW_JSON_MARK + text);
    this.#outbox.add({ cell, ...message, json: "" });
  }

  #receive(text: string): void {
    this.#silentTicks = 0;
    this.#lastCellHeardAfter = this.#lastCell;
    try {
      for (const message of JSON.parse(text) as FromRunner[]) this.#on(message);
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
      case "retire":
        this.retiring = true;
        this.#killIfRetiringAndEmpty();
        return this.#changed();
      default: {
        const placed = this.#cells.get(message.cell);
        if (message.type === "ended" && this.#cells.delete(message.cell)) this.#killIfRetiringAndEmpty();
        placed?.onEvent(message);
      }
    }
  }

  #killIfRetiringAndEmpty(): void {
    if (this.retiring && this.#cells.size === 0) this.kill();
  }

  #exited(how: string): void {
    clearInterval(this.#watchdog);
    this.retiring = true;
    const cells = [...this.#cells.keys()];
    this.#unreleased.clear();
    if (cells.length > 0 || this.#stderr) log("warn", `A runner ended (${this.#killedFor ?? how}). ${this.#stderr}`);
    this.#changed();

    const suspects = cells.filter((cell) => this.#computing.includes(cell));
    const exit = { how: this.#killedFor ?? how, stderr: this.#stderr, cells: cells.length, suspects };
    for (const [cell, { memoryBytes, onEvent, startElsewhere }] of this.#cells) {
      if (startElsewhere && cell > this.#lastCellHeardAfter) startElsewhere();
      else onEvent({ type: "ended", error: explainRunnerExit(exit, cell, memoryBytes), commit: false });
    }
    this.#cells.clear();
  }
}
