import { setMaxListeners } from "node:events";
import { abortable } from "../../base/abortable.ts";
import { messageOf } from "../../base/errors.ts";
import { Limiter } from "../../base/limiter.ts";
import { Mutex } from "../../base/mutex.ts";
import { REVIEW_HOOKS } from "../../protocol/app/hooks.ts";
import type { CellId } from "../../protocol/ids.ts";
import type { CallOrigin } from "../../tools/tool.ts";
import { type AllowedHook, allowedOf, type ConsentParts } from "./consent.ts";
import { type HookCard, HookProcesses, type HookRun, type ProcessParts } from "./hook-process.ts";
import type { HookThread } from "./hook-thread.ts";
import type { Hook, HookEvent } from "./hook.ts";
import { inputFor, type Occasion, type Session } from "./input.ts";
import { HookMessages } from "./messages.ts";
import type { HookNotices } from "./notices.ts";
import type { Outcome } from "./outcome.ts";
import { hooksOf } from "./workspace-hooks.ts";

const IN_BACKGROUND_AT_ONCE = 4;
const MAX_IN_BACKGROUND = 1000;
const SANDBOX_IN_THE_WAY = /\[sandbox\]|read-only file system|permission denied|not permitted|no such file|not found/i;
const NOT_RUN: HookRun = { outcome: {}, changed: [], isConfined: false };

type AllowedHooks = ReadonlyMap<HookEvent, readonly AllowedHook[]>;

interface HookParts extends ConsentParts, ProcessParts {
  thread: HookThread;
  /** The thread that the person sees, and this one's place beneath it if it is a child agent. */
  session: Pick<Session, "id" | "agent">;
  notices: HookNotices;
  /** Ends the turn and the cells. */
  stopWork(why: string): void;
}

/** One thread's hooks. Their files are read as a turn begins, or at the first call of a cell that has no turn. */
export class Hooks {
  readonly parts: HookParts;
  readonly messages: HookMessages;
  readonly #processes: HookProcesses;
  readonly #backgroundRuns = new Limiter(IN_BACKGROUND_AT_ONCE);
  readonly #background = new Set<Promise<unknown>>();
  readonly #asking = new Mutex();
  readonly #cellsSeen = new Set<CellId | null>();
  #listed: readonly Hook[] = [];
  #allowed: AllowedHooks | undefined = new Map();
  /** Aborts at a Stop, and ends what runs in the background. */
  #stopped = new AbortController();

  constructor(parts: HookParts) {
    this.parts = parts;
    this.messages = new HookMessages(parts.thread, parts.secrets.mask);
    this.#processes = new HookProcesses(parts);
    setMaxListeners(0, this.#stopped.signal);
  }

  /** Undefined until `confirm` has found out which may run. */
  get allowed(): AllowedHooks | undefined {
    return this.#allowed;
  }

  reload(): void {
    const { workspace, session, notices, secrets } = this.parts;
    const { hooks, skipped } = hooksOf(workspace).read();
    this.#listed = hooks;
    this.#allowed = hooks.length > 0 ? undefined : new Map();
    if (!session.agent) notices.startOver();
    for (const { why, isFault } of skipped)
      if (isFault) notices.warnOnce(secrets.mask.apply(`Hooks were skipped. ${why}`));
  }

  /** Reloads for a cell that the person runs by hand. */
  reloadFor({ turnId, cellId }: CallOrigin): void {
    if (turnId !== null || this.#cellsSeen.has(cellId)) return;
    this.#cellsSeen.add(cellId);
    this.reload();
  }

  /** Whether any file lists a hook for the event, confirmed or not. */
  lists(event: HookEvent): boolean {
    return this.#listed.some((hook) => hook.event === event);
  }

  /** Asks about the hooks that are new. Callers that come together share one question. */
  confirm(signal: AbortSignal): Promise<AllowedHooks> {
    const confirmed = this.#asking.run(async () => {
      while (!this.#allowed) {
        signal.throwIfAborted();
        const listed = this.#listed;
        const { allowed, notices } = await allowedOf(listed, this.parts, signal);
        for (const notice of notices) this.parts.notices.warnOnce(notice);
        if (listed === this.#listed) this.#allowed = Map.groupBy(allowed, ({ event }) => event);
      }
      return this.#allowed;
    });
    return abortable(confirmed, signal);
  }

  /** Runs a hook, and passes on its messages and failures. What it decided is the caller's to act on. */
  async run(hook: AllowedHook, occasion: Occasion, card: HookCard, signal: AbortSignal): Promise<HookRun> {
    const { runs } = hooksOf(this.parts.workspace);
    if (!hook.isAsync) return runs.run(() => this.#run(hook, occasion, card, signal), signal);
    const tooMany = { failure: "was skipped, since too many of its runs are waiting." };
    if (this.#background.size < MAX_IN_BACKGROUND) this.#runInBackground(hook, occasion, card);
    else this.#passOn(hook, { ...NOT_RUN, outcome: tooMany });
    return NOT_RUN;
  }

  #runInBackground(hook: AllowedHook, occasion: Occasion, card: HookCard): void {
    const { signal: stopped } = this.#stopped;
    const running = this.#backgroundRuns
      .run(() => this.#run(hook, occasion, card, stopped), stopped)
      .then(({ outcome: { block } }) => block && this.messages.tellModel(this.messages.about(hook, `says: ${block}`)))
      .catch(() => {})
      .finally(() => this.#background.delete(running));
    this.#background.add(running);
  }

  /** Ends the hooks that run in the background, and the processes that any hook has left. */
  async stop(): Promise<void> {
    this.#stopped.abort();
    this.#stopped = new AbortController();
    setMaxListeners(0, this.#stopped.signal);
    await Promise.all(this.#background);
  }

  async #run(hook: AllowedHook, occasion: Occasion, card: HookCard, signal: AbortSignal): Promise<HookRun> {
    const { session, workspace, settings } = this.parts;
    const { turnId } = card.origin;
    const stdin = inputFor(hook, occasion, { ...session, turnId, cwd: workspace.folder, settings: settings() });
    const run = await this.#processes.run(hook, stdin, card, this.#stopped.signal, signal).catch((error: unknown) => {
      signal.throwIfAborted();
      const outcome: Outcome = { failure: `could not start. ${messageOf(error)}`, isUnanswered: true };
      return { ...NOT_RUN, outcome };
    });
    this.#passOn(hook, run);
    signal.throwIfAborted();
    return run;
  }

  #passOn(hook: Hook, { outcome: { failure, message, context, stop }, isConfined }: HookRun): void {
    const { messages } = this;
    const { notices } = this.parts;
    if (failure) {
      const mayNeedMore = isConfined && SANDBOX_IN_THE_WAY.test(failure);
      const remedy = mayNeedMore ? `\nIt runs in the sandbox. To let it out, ${REVIEW_HOOKS}.` : "";
      notices.tell(hook, "warning", messages.about(hook, failure), remedy);
    }
    if (message?.trim()) notices.tell(hook, "info", messages.about(hook, `says: ${message}`));
    if (context?.trim()) messages.tellModel(`The user's ${hook.event} hook adds:\n${messages.clean(context)}`);
    const isEnding = hook.event === "Stop" || hook.event === "SubagentStop";
    if (stop === undefined || hook.isAsync) return;
    const why = messages.about(hook, `stopped the work. ${stop}`);
    if (!isEnding) this.parts.stopWork(why);
    else if (stop) notices.tell(hook, "info", why);
  }
}
