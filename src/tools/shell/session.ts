import { randomBytes } from "node:crypto";
import { Countdown } from "../../base/countdown.ts";
import type { Mask } from "../../base/mask.ts";
import { MAX_TIMER_MS } from "../../base/timers.ts";
import type { ItemId } from "../../protocol/ids.ts";
import type { Launch, RunningProcess, Stream } from "../../sandbox/launch/launcher.ts";
import type { CommandEffects } from "../planned-call.ts";
import type { CallOrigin } from "../tool.ts";
import { CapturedOutput, LiveOutput } from "./output.ts";
import type { CommandResult } from "./result.ts";

/** A further wait with no time limit ends after this much silence, and each one after it takes four times as much. */
const QUIET_MS = 120_000;

export interface ShellCommand {
  /** The script and its input, as the person sees them. */
  text: string;
  /** The command line that rules are matched against. */
  argv: string[];
  launch: Launch;
  /** It is stopped after this long. Time in which it waits for an answer does not count. */
  timeoutMs?: number | undefined;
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
  readonly itemId: ItemId;
  readonly unconfined: boolean;
  readonly #effects: CommandEffects;
  /** Set while its first call awaits it with no time limit. */
  #awaited = false;
  #expectedToEnd = false;
  readonly #mask: Mask;
  #unread = nothingUnread();
  #process: RunningProcess | undefined;
  #exited: Promise<void> = Promise.resolve();
  #gone: Promise<unknown> = Promise.resolve();
  #isGone = false;
  #hasReportedExit = false;
  #hasLeftChildren = false;
  #timedOut = false;
  #printedAt = 0;
  #quietWaits = 0;
  #exitCode: number | undefined;
  #stoppedBecause: string | undefined;
  /** How many calls are waiting for it. */
  #waiters = 0;
  #unnoticedEnd: string | undefined;

  constructor(id: number, command: ShellCommand, origin: CallOrigin, effects: CommandEffects, mask: Mask) {
    this.#mask = mask;
    this.id = id;
    this.command = command;
    this.origin = origin;
    this.itemId = effects.itemId;
    this.unconfined = effects.unconfined;
    this.#effects = effects;
  }

  /** Whether the shell has exited. What it started in the background may still run. */
  get hasExited(): boolean {
    return this.#exitCode !== undefined;
  }

  /** Whether the shell runs, or something that it started. */
  get isRunning(): boolean {
    return !this.hasExited || (!this.#isGone && (this.#process?.lingers() ?? false));
  }

  /** It was started to be awaited to its end, not to be left running. */
  get expectedToEnd(): boolean {
    return this.#expectedToEnd && !this.hasExited;
  }

  /**
   * Once it is gone: how it ended, if that was by itself and no call was there to see it. Not for a clean exit. What a
   * shell leaves running has no exit code that we can know.
   */
  get unnoticedEnd(): string | undefined {
    return this.#unnoticedEnd;
  }

  /** Resolves once the command runs. `gone` resolves when it and all its children have ended. */
  async start(signal: AbortSignal): Promise<{ gone: Promise<unknown> }> {
    const { launch } = this.command;
    const live = new LiveOutput((text) => this.#effects.output(text, this.#awaited));
    const output = (text: string, stream: Stream = "stderr"): void => {
      this.#unread.output.add(text);
      if (launch.splitsStreams) this.#unread[stream].add(text);
      this.#printedAt = performance.now();
      // Its card is complete once the shell has exited.
      if (!this.hasExited) live.add(text);
    };
    const running = (this.#process = await this.#effects.launch(launch, output, signal));
    const endTimeout = this.#startTimeout();
    this.#exited = running.exited.then((code) => {
      endTimeout();
      live.flush();
      this.#exitCode = code;
      if (code !== 0) this.#noteEnd(`ended with exit code ${code}`);
      this.#effects.exited(code, this.#stoppedBecause);
    });
    this.#gone = Promise.all([this.#exited, running.gone]).then(() => {
      this.#isGone = true;
      if (this.#hasLeftChildren) this.#noteEnd("has ended");
    });
    return { gone: this.#gone };
  }

  write(text: string): void {
    this.#process?.write(text);
  }

  async stop(why: string): Promise<void> {
    this.#stoppedBecause ??= why;
    if (!this.hasExited) this.#effects.stopping();
    await Promise.all([this.#process?.stop(), this.#exited]);
  }

  /** Waits for the exit, or after that for its children, at most `ms`, and takes the output that no call has had. On abort the command runs on. */
  async collect({ ms, maxTokens, waitEnded }: CollectOptions, signal: AbortSignal): Promise<CommandResult> {
    const ended = waitEnded ? AbortSignal.any([signal, waitEnded]) : signal;
    const isAwaitedAgain = ms === Infinity && this.#expectedToEnd;
    this.#awaited = ms === Infinity && !this.#expectedToEnd;
    this.#expectedToEnd ||= this.#awaited;
    const began = performance.now();
    const timeUp = Promise.withResolvers<void>();
    const stopWaiting = (): void => timeUp.resolve();
    const timer = ms > MAX_TIMER_MS ? undefined : setTimeout(stopWaiting, ms);
    ended.addEventListener("abort", stopWaiting);
    const silence = isAwaitedAgain ? this.#whenQuiet(stopWaiting) : undefined;
    this.#waiters++;
    if (!ended.aborted) await Promise.race([this.#hasReportedExit ? this.#gone : this.#exited, timeUp.promise]);
    this.#waiters--;
    if (this.hasExited && this.#stoppedBecause) await this.#gone;
    const quiet = silence?.() ?? "";
    this.#hasReportedExit = this.hasExited;
    this.#hasLeftChildren = this.hasExited && this.isRunning;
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
      output: read(unread.output) + stopped + (this.hasExited ? "" : quiet),
      ...(this.command.launch.splitsStreams && { stdout: read(unread.stdout), stderr: read(unread.stderr) }),
      ...(this.hasExited && { exit_code: this.#exitCode }),
      ...(this.isRunning && { session_id: this.id }),
      ...(this.hasExited && this.#timedOut && { timed_out: true }),
    };
  }

  #noteEnd(how: string): void {
    if (this.#waiters === 0 && this.#stoppedBecause === undefined) this.#unnoticedEnd ??= how;
  }

  /** Gives a function that ends it. */
  #startTimeout(): () => void {
    const { timeoutMs } = this.command;
    if (timeoutMs === undefined) return () => {};
    const timeout = new Countdown(timeoutMs, () => {
      this.#timedOut = true;
      void this.stop(`It was stopped after its timeout_ms of ${timeoutMs}.`);
    });
    const unsubscribe = this.#effects.whenAsking((isAsking) => (isAsking ? timeout.pause() : timeout.run()));
    return () => {
      unsubscribe();
      timeout.pause();
    };
  }

  /** Calls `giveUp` after a long silence. The result ends the watch, and gives a note if it came to that. */
  #whenQuiet(giveUp: () => void): () => string {
    const limitMs = Math.min(QUIET_MS * 4 ** this.#quietWaits, MAX_TIMER_MS);
    let note = "";
    const look = (): void => {
      const leftMs = this.#printedAt + limitMs - performance.now();
      if (leftMs > 0) return void (timer = setTimeout(look, leftMs));
      this.#quietWaits++;
      note = `\n[Code Mode: It has printed nothing for ${limitMs / 60_000} minutes. If it hangs, stop it with "\\u0003".]\n`;
      giveUp();
    };
    let timer = setTimeout(look, limitMs);
    return () => {
      clearTimeout(timer);
      return note;
    };
  }
}
