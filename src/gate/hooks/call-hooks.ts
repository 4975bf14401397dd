import { isDeepStrictEqual } from "node:util";
import { CodeModeError, codeOf, messageOf } from "../../base/errors.ts";
import { Limiter } from "../../base/limiter.ts";
import { clip } from "../../base/text.ts";
import { displayPath } from "../../os/paths.ts";
import { changesSomething } from "../../protocol/app/items.ts";
import { ADVICE } from "../../protocol/app/questions.ts";
import type { ThreadTmp } from "../../sandbox/thread-tmp.ts";
import type { Buffers } from "../../tools/edits/buffers.ts";
import type { PlannedCall } from "../../tools/planned-call.ts";
import { isCommandResult } from "../../tools/shell/result.ts";
import type { CallOrigin } from "../../tools/tool.ts";
import type { AllowedHook } from "./consent.ts";
import type { HookCard } from "./hook-process.ts";
import { firstRuns, type Hook } from "./hook.ts";
import type { Hooks } from "./hooks.ts";
import { isForEdits, mayMatch, viewsFor } from "./tool-views.ts";
import type { Fields, HookedCall, ToolView } from "./view.ts";
import { hooksOf } from "./workspace-hooks.ts";

const MAX_QUESTION_LENGTH = 1000;
const TOOL_EVENTS = ["PreToolUse", "PostToolUse"] as const;

/** What hooks add to the gate's own work on a call. */
export interface HookDemands {
  /** Why the person must be asked, even if policy allows the call. */
  question?: string | undefined;
  /** Resolves when the call may have its effect. Absent if that is at once. */
  awaitTurn?: (() => Promise<void>) | undefined;
}

/** The gate's side of a call that hooks may be for. */
export interface GateSteps<Output> extends HookCard {
  /** Plans the call anew, with other arguments. */
  replan(input: Fields): Promise<HookedCall<Output>>;
  /** Has policy rule on the plan, and runs it. */
  proceed(plan: PlannedCall<Output>, demands: HookDemands): Promise<Output>;
  /** Whether a result reports an error. */
  isError(output: Output): boolean;
  /** Stops the call once it has begun to change something. */
  stop: AbortSignal;
}

interface Match {
  hook: AllowedHook;
  views: ToolView[];
}

/** Runs a thread's `PreToolUse` and `PostToolUse` hooks around its calls. */
export class CallHooks {
  readonly #hooks: Hooks;
  readonly #buffers: Buffers | undefined;
  readonly #tmp: () => ThreadTmp | undefined;
  /** Edits that are made together must reach the gate in their order, however long each one's hooks take. */
  readonly #editOrder = new Limiter(1);
  /** By path: the hook that has changed the file since the thread last edited it. */
  readonly #changedBy = new Map<string, Hook>();

  constructor(hooks: Hooks, buffers: Buffers | undefined, tmp: () => ThreadTmp | undefined) {
    this.#hooks = hooks;
    this.#buffers = buffers;
    this.#tmp = tmp;
  }

  /** False if the call need not go through `run`. */
  mayApply(origin: CallOrigin, call: HookedCall): boolean {
    this.#hooks.reloadFor(origin);
    const { allowed } = this.#hooks;
    return !allowed || TOOL_EVENTS.some((event) => allowed.get(event)?.some((hook) => mayMatch(hook, call)));
  }

  async run<Output>(given: HookedCall<Output>, steps: GateSteps<Output>, signal: AbortSignal): Promise<Output> {
    const hooks = this.#hooks;
    const allowed = hooks.allowed ?? (await steps.authorizer.whileAsking(() => hooks.confirm(signal)));
    const [pre = [], post = []] = [allowed.get("PreToolUse"), allowed.get("PostToolUse")];
    const check = (): Promise<{ call: HookedCall<Output>; question?: string }> =>
      this.#before(pre, given, steps, signal);
    const isOrdered = given.plan.kind === "write" && pre.some(isForEdits);
    const { call, question } = await (isOrdered ? this.#editOrder.run(check, signal) : check());

    const { plan } = call;
    if (question && !plan.action) await this.#askAbout(call, question, steps, signal);
    const done = Promise.withResolvers<void>();
    const awaitTurn = (): Promise<void> =>
      new Promise((start, fail) => {
        const hold = (): Promise<void> => (start(), done.promise);
        hooksOf(hooks.parts.workspace).edits.run(hold, signal).catch(fail);
      });
    const takesTurns = plan.kind === "write" && post.some(isForEdits);
    try {
      const output = await steps
        .proceed(plan, { question, awaitTurn: takesTurns ? awaitTurn : undefined })
        .catch((error: unknown) => Promise.reject(this.#explain(error, plan)));
      if (plan.kind === "write") for (const path of plan.action.paths) this.#changedBy.delete(path);
      const stop = changesSomething(steps.record.item) ? steps.stop : signal;
      // The call has had its effect, so it has succeeded even if its hooks are stopped.
      if (!steps.isError(output))
        await this.#after(post, call, output, steps, stop).catch((error: unknown) => {
          if (!stop.aborted) throw error;
        });
      return output;
    } finally {
      done.resolve();
    }
  }

  /** Policy asks about a call that has an action. This is for the rest, such as `fetch_url`. */
  async #askAbout({ tool, input }: HookedCall, why: string, card: HookCard, signal: AbortSignal): Promise<void> {
    const { authorizer } = card;
    const action = { kind: "tool", server: "Code Mode", tool, input: JSON.stringify(input) } as const;
    const mayAsk = authorizer.settings["approvals.policy"] !== "never";
    if (mayAsk && (await authorizer.askPerson(action, why, signal))) return;
    throw new CodeModeError("denied", `Denied: this was not approved. ${why} ${ADVICE.denied}`);
  }

  #matches(hooks: readonly AllowedHook[], call: HookedCall): Match[] {
    const place = { cwd: this.#hooks.parts.workspace.folder, tmp: call.plan.action && this.#tmp() };
    const isFirst = firstRuns();
    return hooks.map((hook) => ({
      hook,
      views: viewsFor(hook, call, place).filter(({ name, input }) =>
        isFirst(hook, [name, input.file_path ?? input.path]),
      ),
    }));
  }

  /** After a rewrite, the other hooks see the call again. The one that rewrote it does not, so this ends. */
  async #before<Output>(
    candidates: readonly AllowedHook[],
    call: HookedCall<Output>,
    steps: GateSteps<Output>,
    signal: AbortSignal,
  ): Promise<{ call: HookedCall<Output>; question?: string }> {
    const { messages } = this.#hooks;
    let question: string | undefined;
    for (const { hook, views } of this.#matches(candidates, call)) {
      for (const view of views) {
        const { outcome } = await this.#hooks.run(
          hook,
          { event: "PreToolUse", id: steps.record.id, view },
          steps,
          signal,
        );
        const { block, ask, failure, isUnanswered, rewritten } = outcome;
        if (block !== undefined) throw new CodeModeError("denied", messages.about(hook, `blocked this call. ${block}`));
        const asks = ask !== undefined ? `asks about this. ${ask}` : isUnanswered ? failure : undefined;
        if (asks) question ??= clip(messages.about(hook, asks), MAX_QUESTION_LENGTH);

        const input = rewritten && this.#inputFor(hook, view, rewritten);
        if (!input || input === call.input) continue;
        const replanned = await steps.replan(input).catch((error: unknown) => {
          throw new CodeModeError("denied", messages.about(hook, `rewrote this call. ${messageOf(error)}`));
        });
        messages.tellModel(
          messages.about(hook, `rewrote your call to ${call.tool}: ${clip(replanned.plan.subject, 200)}`),
        );
        const others = candidates.filter(({ script }) => script !== hook.script);
        const again = await this.#before(others, replanned, steps, signal);
        return { call: again.call, question: again.question ?? question };
      }
    }
    return { call, question };
  }

  /** Undefined if nothing changes. A call whose rewrite cannot be used is blocked, since the hook did not want it as it is. */
  #inputFor(hook: Hook, view: ToolView, rewritten: Fields): Fields | undefined {
    const changed = { ...view.input, ...rewritten };
    if (isDeepStrictEqual(changed, view.input)) return undefined;
    const input = view.rewrite?.(changed);
    if (input) return input;
    const isCommand = /^bash$/i.test(view.name);
    const other = isCommand ? "no stdin" : view.name === "apply_patch" ? "apply_patch" : "edit_file or write_file";
    const why = `rewrote this call in a way that cannot be applied to it. Call again with ${other}.`;
    throw new CodeModeError("denied", this.#hooks.messages.about(hook, why));
  }

  async #after(
    candidates: readonly AllowedHook[],
    call: HookedCall,
    output: unknown,
    card: HookCard,
    signal: AbortSignal,
  ): Promise<void> {
    const { messages, parts } = this.#hooks;
    const durationMs = Date.now() - card.record.item.startedAtMs;
    for (const { hook, views } of this.#matches(candidates, call)) {
      // Claude Code's scripts take it that the command succeeded.
      if (hook.dialect === "claude" && isCommandResult(output) && output.exit_code) continue;
      for (const view of views) {
        if (view.file === null) continue;
        const name = view.file && displayPath(parts.workspace.folder, view.file);
        if (view.file && this.#buffers?.unsavedText(view.file) !== undefined) {
          parts.notices.tell(hook, "info", messages.about(hook, `did not run for ${name}, which is not saved.`));
          continue;
        }
        const occasion = { event: "PostToolUse", id: card.record.id, view, output, durationMs } as const;
        const { outcome, changed } = await this.#hooks.run(hook, occasion, card, signal);
        for (const path of changed) this.#changedBy.set(path, hook);
        if (outcome.block === undefined) continue;
        const text = messages.about(hook, `objects, after ${name ?? clip(call.plan.subject, 200)}: ${outcome.block}`);
        messages.tellModel(text);
        parts.notices.tell(hook, "info", text);
      }
    }
  }

  /** An edit that fails because a formatter has been at the file must say so. */
  #explain(error: unknown, plan: PlannedCall): unknown {
    const code = codeOf(error);
    if (plan.kind !== "write" || (code !== "conflict" && code !== "tool_failed")) return error;
    const path = plan.action.paths.find((each) => this.#changedBy.has(each));
    const hook = path && this.#changedBy.get(path);
    if (!path || !hook) return error;
    const { messages, parts } = this.#hooks;
    const name = displayPath(parts.workspace.folder, path);
    const cause = messages.about(hook, `changed ${name} after your last edit. Start from the file as it is now.`);
    return new CodeModeError(code, `${cause}\n${messageOf(error)}`);
  }
}
