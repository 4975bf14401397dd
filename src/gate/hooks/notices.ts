import { clip } from "../../base/text.ts";
import type { HookRecorder } from "./hook-thread.ts";
import type { Hook } from "./hook.ts";

const MAX_LENGTH = 2000;
const MAX_FOR_A_HOOK = 3;

/** Tells the person about hooks, in their own thread and briefly, since a hook may run 500 times or in 500 agents. */
export class HookNotices {
  readonly #recorder: HookRecorder;
  /** What each hook has said since `startOver`. */
  readonly #shown = new Map<string, Set<string>>();
  readonly #warnings = new Set<string>();

  constructor(recorder: HookRecorder) {
    this.#recorder = recorder;
  }

  startOver(): void {
    this.#shown.clear();
  }

  /** `text` is masked already. */
  tell(hook: Hook, level: "info" | "warning", text: string, remedy = ""): void {
    const shown = this.#shown.get(hook.fingerprint) ?? new Set<string>();
    if (shown.has(text) || shown.size === MAX_FOR_A_HOOK) return;
    this.#shown.set(hook.fingerprint, shown.add(text));
    const last = shown.size === MAX_FOR_A_HOOK ? "\nIts further messages in this turn are not shown." : "";
    this.#recorder.notice(level, clip(text, MAX_LENGTH) + remedy + last, this.#recorder.currentTurn);
  }

  /** For what stays true from turn to turn. */
  warnOnce(text: string): void {
    if (this.#warnings.has(text)) return;
    this.#warnings.add(text);
    this.#recorder.notice("warning", text, this.#recorder.currentTurn);
  }
}
