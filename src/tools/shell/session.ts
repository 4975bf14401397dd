import { randomBytes } from "node:crypto";
import type { CellId, TurnId } from "../../protocol/ids.ts";
import type { Launch, RunningProcess } from "../../sandbox/launch/launcher.ts";
import { CapturedOutput, LiveOutput } from "./output.ts";
import type { CommandResult } from "./result.ts";

/** Past this, `setTimeout` fires at once. */
const MAX_TIMER_MS = 2 ** 31 - 1;

/** What the gate gives a call that it has let through: the only way to start a process, and its record. */
export interface CommandPorts {
  readonly origin: { turnId: TurnId | null; cellId: CellId | null };
  readonly unconfined: boolean;
  /** Once it aborts, the caller wants what there is so far, and the command runs on. */
  readonly enough?: AbortSignal | undefined;
  launch(command: Launch, output: (text: string) => void, signal: AbortSignal): Promise<RunningProcess>;
  output(text: string): void;
  /** Follows each `output` while the call that started the command awaits it with no time limit. */
  awaitedOutput(): void;
  /** `stoppedBecause` is set if we ended it. */
  exited(code: number, stoppedBecause: string | undefined): void;
}

export interface ShellCommand {
  /** The script, as the person sees it. */
  text: string;
  /** As rules see it. */
  argv: string[];
  launch: Launch;
}

interface Collection extends Pick<CommandPorts, "enough"> {
  ms: number;
  maxTokens: number | undefined;
}

/** One running command, which may outlast the call that started it. */
export class ShellSession {
  readonly id: number;
  readonly command: ShellCommand;
  readonly ports: CommandPorts;
  /** Set while its first call awaits it with no time limit. */
  #awaited = false;
  #expectedToEnd = false;
  readonly #mask: (text: string) => string;
  #unread = new CapturedOutput();
  #process: RunningProcess | undefined;
  #exited: Promise<void> = Promise.resolve();
  #exitCode: number | undefined;
  #stoppedBecause: string | undefined;

  constructor(id: number, command: ShellCommand, ports: CommandPorts, mask: (text: string) => string) {
    this.#mask = mask;
    this.id = id;
    this.command = command;
    this.ports = ports;
  }

  /** The shell itself. What it started in the background may still run. */
  get hasExited(): boolean {
    return this.#exitCode !== undefined;
  }

  /** It was started to be awaited to its end, not to be left running. */
  get expectedToEnd(): boolean {
    return this.#expectedToEnd;
  }

  /** Resolves once it runs, with the promise that it and all that it starts have ended. */
  async start(signal: AbortSignal): Promise<{ gone: Promise<unknown> }> {
    const live = new LiveOutput({
      output: (text) => {
        this.ports.output(text);
        if (this.#awaited) this.ports.awaitedOutput();
      },
    });
    const output = (text: string): void => {
      this.#unread.add(text);
      live.add(text);
    };
    const running = (this.#process = await this.ports.launch(this.command.launch, output, signal));
    this.#exited = running.exited.then((code) => {
      live.flush();
      this.#exitCode = code;
      this.ports.exited(code, this.#stoppedBecause);
    });
    return { gone: Promise.all([this.#exited, running.gone]) };
  }

  write(text: string): void {
    this.#process?.write(text);
  }

  async stop(why: string): Promise<void> {
    this.#stoppedBecause ??= why;
    await Promise.all([this.#process?.stop(), this.#exited]);
  }

  /** Waits for the exit, at most `ms`, and takes the output that no call has had. On abort the command runs on. */
  async collect({ ms, maxTokens, enough }: Collection, signal: AbortSignal): Promise<CommandResult> {
    const ended = enough ? AbortSignal.any([signal, enough]) : signal;
    this.#awaited = ms === Infinity && !this.#expectedToEnd;
    this.#expectedToEnd ||= this.#awaited;
    const began = performance.now();
    const patience = Promise.withResolvers<void>();
    const giveUp = (): void => patience.resolve();
    const timer = ms > MAX_TIMER_MS ? undefined : setTimeout(giveUp, ms);
    ended.addEventListener("abort", giveUp);
    if (!ended.aborted) await Promise.race([this.#exited, patience.promise]);
    clearTimeout(timer);
    ended.removeEventListener("abort", giveUp);
    this.#awaited = false;
    signal.throwIfAborted();

    const unread = this.#unread;
    this.#unread = new CapturedOutput();
    const state = this.hasExited ? `ran to its end (exit code ${this.#exitCode})` : `runs on as session ${this.id}`;
    const stopped = this.hasExited && this.#stoppedBecause ? `\n[Code Mode: ${this.#stoppedBecause}]\n` : "";
    return {
      chunk_id: randomBytes(3).toString("hex"),
      wall_time_seconds: Math.round((performance.now() - began) * 10) / 10_000,
      original_token_count: unread.tokens,
      output: unread.text(maxTokens, state, this.#mask) + stopped,
      ...(this.hasExited ? { exit_code: this.#exitCode } : { session_id: this.id }),
    };
  }
}
