import { oneLine } from "../../cells/catalog/declarations/text.ts";
import type { Recorder } from "../../journal/recorder.ts";
import type { Told } from "../../journal/told.ts";
import type { ToolCall } from "../../models/model.ts";
import { digest } from "../../os/digest.ts";
import { otherRoots } from "../../policy/roots.ts";
import type { Item } from "../../protocol/app/items.ts";
import type { ThreadSettings } from "../../protocol/app/thread-options.ts";
import { editedBy, inside, touchedBy } from "./reach.ts";
import { type Section, sectionsOf, tagged } from "./sections.ts";
import { type Survey, survey } from "./survey.ts";
import { BASE, CELLS, FOLLOW, PLAN_OFF, PLAN_ON } from "./wording.ts";

const MAX_LISTED_RULES = 40;
const MAX_SHOWN = 20;

export interface InstructionPorts {
  cwd: string;
  /** `CODE_MODE_HOME`. */
  home: string;
  hidden: readonly string[];
  workspaceFolders?: (() => readonly string[]) | undefined;
  recorder: Recorder;
  settings: () => ThreadSettings;
  isTrusted: () => boolean;
  /** Makes `mask` ready. */
  learnSecrets(): Promise<void>;
  mask: (text: string) => string;
}

function some(texts: readonly string[], separator: string): string {
  const shown = texts.slice(0, MAX_SHOWN).map((text) => oneLine(text, 300));
  return shown.join(separator) + (texts.length > MAX_SHOWN ? `${separator}and ${texts.length - MAX_SHOWN} more` : "");
}

/**
 * A thread's system prompt. It stays as it was in the first request, so that providers can cache it, and the model
 * hears of each change in a note. A compaction, which may drop those notes, starts it afresh.
 */
export class Instructions {
  readonly #ports: InstructionPorts;
  readonly #otherRoots: () => string[];
  readonly #seenItems = new WeakSet<Item>();
  readonly #shownProblems = new Set<string>();
  /** These two outlast a compaction. */
  #reached: string[] = [];
  #planning = false;
  #shownFiles = "";
  /** The files of an edit that was held back since the last request. */
  #held: string[] = [];

  constructor(ports: InstructionPorts) {
    this.#ports = ports;
    this.#otherRoots = otherRoots(ports.cwd, ports.workspaceFolders);
  }

  /** Called before each request, and before its notes are given. */
  async current(hasCells: boolean, signal: AbortSignal): Promise<string> {
    const { cwd, mask } = this.#ports;
    const trusted = this.#ports.isTrusted();
    const sections = await this.#gather(trusted, signal);
    const own = this.#brief(sections, trusted);
    this.#tellOfPlanMode();
    const place = `The workspace is ${JSON.stringify(cwd)}, on ${process.platform}. Relative paths start there.`;
    return [BASE, hasCells && CELLS, place, mask(own)].filter(Boolean).join("\n\n");
  }

  /**
   * Whether a call must not run, because it edits where instructions apply that the model has not seen. The next request
   * has them. The reply's later calls are held too, since they may count on the edit.
   */
  async holdsBack(call: ToolCall, signal: AbortSignal): Promise<boolean> {
    if (this.#held.length > 0) return true;
    const edited = editedBy(call);
    if (edited.length === 0) return false;
    // Every call needs a result, and one that has been stopped says so itself.
    const found = await this.#survey(edited, this.#ports.isTrusted(), signal).catch(() => undefined);
    if (!found || found.reached.length === this.#reached.length) return false;
    const known = new Set(this.#told.sections?.map(({ key }) => key));
    if (sectionsOf(found.applying).sections.some(({ key }) => !known.has(key))) this.#held = edited;
    return this.#held.length > 0;
  }

  get #told(): Told {
    return this.#ports.recorder.data.history.told;
  }

  #remember(told: Told): void {
    this.#ports.recorder.record({ type: "told", told });
  }

  #show(level: "info" | "warning", text: string): void {
    const { recorder } = this.#ports;
    const turn = recorder.data.state.turns.values().find(({ status }) => status === "inProgress");
    recorder.notice(level, this.#ports.mask(text), turn?.id ?? null);
  }

  #survey(paths: readonly string[], trusted: boolean, signal: AbortSignal): Promise<Survey> {
    const { cwd, home, hidden } = this.#ports;
    const roots = this.#otherRoots();
    const request = {
      boundaries: { workspace: cwd, home, hidden },
      otherRoots: roots,
      trusted,
      touched: inside(paths, cwd, [cwd, ...roots]),
      reached: this.#told.reached ?? this.#reached,
    };
    return survey(request, signal);
  }

  async #gather(trusted: boolean, signal: AbortSignal): Promise<Section[]> {
    const { recorder, mask } = this.#ports;
    const roots = this.#otherRoots();
    const items = Array.from(recorder.data.state.entries.values(), ({ item }) => item);
    const fresh = items.filter((item) => !this.#seenItems.has(item));
    const touched = [...this.#held, ...fresh.flatMap(touchedBy)];
    const { applying, conditional, reached, problems } = await this.#survey(touched, trusted, signal);
    if (applying.length + conditional.length > 0) await this.#ports.learnSecrets();
    for (const item of fresh) this.#seenItems.add(item);
    [this.#reached, this.#held] = [reached, []];
    if (reached.length !== (this.#told.reached?.length ?? 0)) this.#remember({ reached });

    // Masked first, since a cut could leave half a secret that nothing recognises.
    const { sections, cut } = sectionsOf(applying.map((file) => ({ ...file, body: mask(file.body) })));
    const warnings = [...problems, ...cut.map((label) => `${label} is past the limit for instructions, and was cut.`)];
    const unshown = warnings.filter((text) => !this.#shownProblems.has(text) && this.#shownProblems.add(text));
    if (unshown.length > 0) this.#show("warning", some(unshown, " "));

    const developer = this.#ports.settings().instructions?.trim();
    const rules = conditional.slice(0, MAX_LISTED_RULES).join("\n");
    const others = {
      "the client's instructions": developer && tagged("the client", "", developer),
      "the list of further rules":
        rules && `Further rules. One with a glob is sent when you touch a matching file.\n${rules}`,
      "the list of other folders": roots.length > 0 && `The workspace also has the folders ${JSON.stringify(roots)}.`,
    };
    return [...sections, ...Object.entries(others).flatMap(([key, text]) => (text ? [{ key, text: mask(text) }] : []))];
  }

  /** Brings the model up to date, and gives the thread's own part of the system prompt. */
  #brief(sections: readonly Section[], trusted: boolean): string {
    const { prefix, sections: known = [] } = this.#told;
    const now = sections.map(({ key, text }) => ({ key, digest: digest(text, 12) }));
    if (!prefix || (prefix.trusted && !trusted)) {
      const text = sections.length > 0 ? [FOLLOW, ...sections.map((section) => section.text)].join("\n\n") : "";
      this.#remember({ prefix: { text, trusted }, sections: now });
      const files = some(
        sections.flatMap(({ file }) => file ?? []),
        ", ",
      );
      if (files && files !== this.#shownFiles) this.#show("info", `Instructions read: ${files}`);
      this.#shownFiles = files;
      return text;
    }

    const before = new Map(known.map((entry) => [entry.key, entry.digest]));
    const changed = sections.filter(({ key }, at) => before.get(key) !== now[at]?.digest);
    const gone = [...before.keys()].filter((key) => !sections.some((section) => section.key === key));
    if (changed.length + gone.length === 0) return prefix.text;
    const lines = gone.map((key) => `No longer in force: ${oneLine(key, 700)}.`);
    if (changed.length > 0) lines.push(`${FOLLOW} Each replaces any earlier version of itself.`);
    this.#ports.recorder.note([...lines, ...changed.map(({ text }) => text)].join("\n"));
    this.#remember({ sections: now });
    const files = changed.flatMap(({ key, file }) => (file ? [before.has(key) ? `${file} (changed)` : file] : []));
    if (files.length > 0) this.#show("info", `Instructions read: ${some(files, ", ")}`);
    return prefix.text;
  }

  #tellOfPlanMode(): void {
    const plan = this.#ports.settings().plan ?? false;
    // After a compaction, the summary may still speak of plan mode.
    const believed = this.#told.plan ?? (this.#planning && !plan);
    this.#planning = plan;
    if (plan === believed) return;
    this.#ports.recorder.note(plan ? PLAN_ON : PLAN_OFF);
    this.#remember({ plan });
  }
}
