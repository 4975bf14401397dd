import { randomBytes } from "node:crypto";
import type { Mask } from "../../base/mask.ts";
import type { Launch, RunningProcess, Stream } from "../../sandbox/launch/launcher.ts";
import type { CommandEffects } from "../planned-call.ts";
import type { CallOrigin } from "../tool.ts";
import { CapturedOutput, LiveOutput } from "./output.ts";
import type { CommandResult } from "./result.ts";

/** Past this, `setTimeout` fires at once. */
const MAX_TIMER_MS = 2 ** 31 - 1;

export interface ShellCommand {
  /** The script and its input, as the person sees them. */
  text: string;
  /** The command line that rules are matched against. */
  argv: string[];
  launch: Launch;
}

interface CollectOptions {
  waitEnded: AbortSignal | undefined;
  ms: number;
  maxTokens: number | undefined;
}

/** Both streams together, and each alone if the command was launched with them apart. */
function nothingUnread(): Record<"output" | Stream, CapturedOutput> {
  return { output: new CapturedOutput(), stdout: new CapturedOutput(), stderr: new CapturedOutput() };
}

/** One running command, which may outlast the call that started it. */
export class ShellSession {
  readonly id: number;
  readonly command: ShellCommand;
  readonly origin: CallOrigin;
  readonly unconfined: boolean;
  readonly #effects: CommandEffects;
  /** Set while its first call awaits it with no time limit. */
  #awaited = false;
  #expectedToEnd = false;
  readonly #mask: Mask;
  #unread = nothingUnread();
  #process: RunningProcess | undefined;
  #exited: Promise<void> = Promise.resolve();
  #exitCode: number | undefined;
  #stoppedBecause: string | undefined;

  constructor(id: number, command: ShellCommand, origin: CallOrigin, effects: CommandEffects, mask: Mask) {
    this.#mask = mask;
    this.id = id;
    this.command = command;
    this.origin = origin;
    this.unconfined = effects.unconfined;
    this.#effects = effects;
  }

  /** Whether the shell has exited. What it started in the background may still run. */
  get hasExited(): boolean {
    return this.#exitCode !== undefined;
  }

  /** It was started to be awaited to its end, not to be left running. */
  get expectedToEnd(): boolean {
    return this.#expectedToEnd;
  }

  /** Resolves once the command runs. `gone` resolves when it and all its children have ended. */
  async start(signal: AbortSignal): Promise<{ gone: Promise<unknown> }> {
    const { launch } = this.command;
    const live = new LiveOutput((text) => this.#effects.output(text, this.#awaited));
    const output = (text: string, stream: Stream = "stderr"): void => {
      this.#unread.output.add(text);
      if (launch.splitsStreams) this.#unread[stream].add(text);
      live.add(text);
    };
    const running = (this.#process = await this.#effects.launch(launch, output, signal));
    this.#exited = running.exited.then((code) => {
      live.flush();
      this.#exitCode = code;
      this.#effects.exited(code, this.#stoppedBecause);
    });
    return { gone: Promise.all([this.#exited, running.gone]) };
  }

  write(text: string): void {
    this.#process?.write(text);
  }

  async stop(why: string): Promise<void> {
    this.#stoppedBecause ??= why;
    if (!this.hasExited) this.#effects.stopping();
    await Promise.all([this.#process?.stop(), this.#exited]);
  }

  /** Waits for the exit, at most `ms`, and takes the output that no call has had. On abort the command runs on. */
  async collect({ ms, maxTokens, waitEnded }: CollectOptions, signal: AbortSignal): Promise<CommandResult> {
    const ended = waitEnded ? AbortSignal.any([signal, waitEnded]) : signal;
    this.#awaited = ms === Infinity && !this.#expectedToEnd;
    this.#expectedToEnd ||= this.#awaited;
    const began = performance.now();
    const timeUp = Promise.withResolvers<void>();
    const stopWaiting = (): void => timeUp.resolve();
    const timer = ms > MAX_TIMER_MS ? undefined : setTimeout(stopWaiting, ms);
    ended.addEventListener("abort", stopWaiting);
    if (!ended.aborted) await Promise.race([this.#exited, timeUp.promise]);
    clearTimeout(timer);
    ended.removeEventListener("abort", stopWaiting);
    this.#awaited = false;
    signal.throwIfAborted();

    const unread = this.#unread;
    this.#unread = nothingUnread();
    const state = this.hasExited ? `ran to its end (exit code ${this.#exitCode})` : `runs on as session ${this.id}`;
    const stopped = this.hasExited && this.#stoppedBecause ? `\n[Code Mode: ${this.#stoppedBecause}]\n` : "";
    const read = (captured: CapturedOutput): string => captured.text(maxTokens, state, this.#mask);
    return {
      chunk_id: randomBytes(3).toString("hex"),
      wall_time_seconds: Math.round((performance.now() - began) * 10) / 10_000,
      original_token_count: unread.output.tokens,
      output: read(unread.output) + stopped,
      ...(this.command.launch.splitsStreams && { stdout: read(unread.stdout), stderr: read(unread.stderr) }),
      ...(this.hasExited ? { exit_code: this.#exitCode } : { session_id: this.id }),
    };
  }
}
