import { resolve } from "node:path";
import { oneLine } from "../../cells/catalog/declarations/text.ts";
import type { Secrets } from "../../gate/secrets/secrets.ts";
import type { Told } from "../../journal/history-records.ts";
import type { ThreadScope } from "../../journal/thread-scope.ts";
import { digest } from "../../os/digest.ts";
import type { WorkspaceScope } from "../../policy/workspace-scope.ts";
import type { Item } from "../../protocol/app/items.ts";
import type { ThreadSkills } from "../customisations/thread-skills.ts";
import { EditCheck } from "./edit-check.ts";
import { projectRoots } from "./places.ts";
import { inside, pathsNamedIn } from "./reach.ts";
import { type Section, sectionsOf, tagged } from "./sections.ts";
import { changingFacts, describePlace, type HasSandbox, startingState } from "./surroundings.ts";
import { type Survey, survey } from "./survey.ts";
import { BASE, CELLS, FOLLOW, PLAN_OFF, PLAN_ON } from "./wording.ts";

const MAX_LISTED_RULES = 40;
const MAX_SHOWN = 20;

function listBriefly(texts: readonly string[], separator: string): string {
  const shown = texts.slice(0, MAX_SHOWN).map((text) => oneLine(text, 300));
  return shown.join(separator) + (texts.length > MAX_SHOWN ? `${separator}and ${texts.length - MAX_SHOWN} more` : "");
}

/** Parts the sections that say how things stand from those that give instructions. */
function textsOf(sections: readonly Section[]): { facts: string[]; orders: string[] } {
  return {
    facts: sections.flatMap(({ isFact, text }) => (isFact ? text : [])),
    orders: sections.flatMap(({ isFact, text }) => (isFact ? [] : text)),
  };
}

/**
 * A thread's system prompt. It stays as it was in the first request, so that providers can cache it, and the model
 * hears of each change in a note. A compaction, which may drop those notes, starts it afresh.
 */
export class Instructions {
  readonly editCheck: EditCheck;
  readonly #workspace: WorkspaceScope;
  readonly #thread: ThreadScope;
  readonly #secrets: Secrets;
  readonly #hasSandbox: HasSandbox;
  readonly #skills: ThreadSkills;
  readonly #seenMessages = new WeakSet<Item>();
  readonly #shownProblems = new Set<string>();
  /** A compaction clears what the model was told, and these two are kept through it. */
  #reached: string[] = [];
  #planning = false;
  #shownFiles = "";
  /** Found again for each request. */
  #roots: readonly string[] = [];

  constructor(
    workspace: WorkspaceScope,
    thread: ThreadScope,
    secrets: Secrets,
    hasSandbox: HasSandbox,
    skills: ThreadSkills,
  ) {
    this.#skills = skills;
    this.#hasSandbox = hasSandbox;
    this.#workspace = workspace;
    this.#thread = thread;
    this.#secrets = secrets;
    this.editCheck = new EditCheck(thread.recorder, {
      inside: (paths) => this.#inside(paths),
      survey: (touched, signal) => this.#survey(touched, workspace.isTrusted(), signal),
      hasUnseen: (found, written) => this.#hasUnseen(found, written),
    });
  }

  get hasHeldBack(): boolean {
    return this.editCheck.hasHeldBackReply;
  }

  /** Called before each request, and before its notes are given. */
  async current(hasCells: boolean, signal: AbortSignal): Promise<string> {
    const { folder: cwd, isTrusted } = this.#workspace;
    const { agent } = this.#thread;
    const trusted = isTrusted();
    const [place, facts, sections, start] = await Promise.all([
      describePlace(cwd),
      changingFacts(this.#workspace, this.#thread.settings(), this.#hasSandbox),
      this.#collectSections(trusted, hasCells, signal),
      // Siblings would find the tree in different states, and so share no cached prompt.
      trusted && !this.#told.prefix && !agent ? startingState(cwd) : "",
    ]);
    const own = this.#updateModel([...facts, ...sections], start, trusted);
    if (!agent) this.#tellOfPlanMode();
    return [BASE, hasCells && CELLS, place, this.#secrets.mask.apply(own), agent?.instructions]
      .filter(Boolean)
      .join("\n\n");
  }

  #hasUnseen({ reached, applying }: Survey, written: ReadonlySet<string>): boolean {
    if (reached.length === this.#reached.length) return false;
    const known = new Set(this.#told.sections?.map(({ key }) => key));
    const byOthers = applying.filter(({ label }) => !written.has(resolve(this.#workspace.folder, label)));
    return sectionsOf(byOthers).sections.some(({ key }) => !known.has(key));
  }

  #inside(paths: readonly string[]): string[] {
    return inside(paths, this.#workspace.folder, this.#roots);
  }

  get #told(): Told {
    return this.#thread.contents.history.told;
  }

  #remember(told: Told): void {
    this.#thread.recorder.record({ type: "told", told });
  }

  #show(level: "info" | "warning", text: string): void {
    const { recorder } = this.#thread;
    recorder.notice(level, this.#secrets.mask.apply(text), recorder.currentTurn);
  }

  #survey(touched: readonly string[], trusted: boolean, signal: AbortSignal): Promise<Survey> {
    return survey(
      {
        workspace: this.#workspace,
        roots: this.#roots,
        trusted,
        touched,
        reached: this.#told.reached ?? this.#reached,
      },
      signal,
    );
  }

  async #collectSections(trusted: boolean, hasCells: boolean, signal: AbortSignal): Promise<Section[]> {
    const mask = (text: string): string => this.#secrets.mask.apply(text);
    const roots = this.#workspace.otherRoots();
    this.#roots = projectRoots(this.#workspace);
    const messages = Array.from(this.#thread.recorder.state.entries.values(), ({ item }) => item)
      .filter((item) => item.type === "userMessage")
      .filter((item) => !this.#seenMessages.has(item));
    const touched = [...this.editCheck.touched, ...messages.flatMap(({ content }) => pathsNamedIn(content))];
    const [found, skills] = await Promise.all([
      this.#survey(this.#inside(touched), trusted, signal),
      this.#skills.announce(hasCells),
    ]);
    const { applying, conditional, reached, problems } = found;
    if (applying.length + conditional.length > 0) await this.#secrets.prepare();
    for (const message of messages) this.#seenMessages.add(message);
    for (const path of touched) this.editCheck.touched.delete(path);
    this.editCheck.startReply(found);
    this.#reached = reached;
    if (reached.length !== (this.#told.reached?.length ?? 0)) this.#remember({ reached });

    // Masked first, since a cut could leave half a secret that nothing recognises.
    const { sections, cut } = sectionsOf(applying.map((file) => ({ ...file, body: mask(file.body) })));
    const warnings = [
      ...problems,
      ...skills.problems,
      ...cut.map((label) => `${label} is past the limit for instructions, and was cut.`),
    ];
    const unshown = warnings.filter((text) => !this.#shownProblems.has(text) && this.#shownProblems.add(text));
    if (unshown.length > 0) this.#show("warning", listBriefly(unshown, " "));

    const developer = this.#thread.settings().instructions?.trim();
    const rules = conditional.slice(0, MAX_LISTED_RULES).join("\n");
    const others = {
      "the client's instructions": developer && tagged("the client", "", developer),
      "the list of further rules":
        rules && `Further rules. One with a glob is sent when you touch a matching file.\n${rules}`,
      "the list of other folders": roots.length > 0 && `The workspace also has the folders ${JSON.stringify(roots)}.`,
    };
    return [
      ...sections,
      ...skills.sections,
      ...Object.entries(others).flatMap(([key, text]) => (text ? [{ key, text: mask(text) }] : [])),
    ];
  }

  /** Brings the model up to date, and gives the thread's own part of the system prompt. */
  #updateModel(sections: readonly Section[], start: string, trusted: boolean): string {
    const { prefix, sections: known = [] } = this.#told;
    const now = sections.map(({ key, text }) => ({ key, digest: digest(text, 12) }));
    if (!prefix || (prefix.trusted && !trusted)) {
      const { facts, orders } = textsOf(sections);
      const state = [...facts, start].join(" ").trim();
      const text = [state, ...(orders.length > 0 ? [FOLLOW, ...orders] : [])].join("\n\n");
      this.#remember({ prefix: { text, trusted }, sections: now });
      const files = listBriefly(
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
    const { facts, orders } = textsOf(changed);
    if (facts.length > 0) lines.push(`This holds from now on: ${facts.join(" ")}`);
    if (orders.length > 0) lines.push(`${FOLLOW} Each replaces any earlier version of itself.`, ...orders);
    this.#thread.recorder.note(lines.join("\n"));
    this.#remember({ sections: now });
    const files = changed.flatMap(({ key, file }) => (file ? [before.has(key) ? `${file} (changed)` : file] : []));
    if (files.length > 0) this.#show("info", `Instructions read: ${listBriefly(files, ", ")}`);
    return prefix.text;
  }

  #tellOfPlanMode(): void {
    const plan = this.#thread.settings().plan ?? false;
    // After a compaction, the summary may still speak of plan mode.
    const believed = this.#told.plan ?? (this.#planning && !plan);
    this.#planning = plan;
    if (plan === believed) return;
    this.#thread.recorder.note(plan ? PLAN_ON : PLAN_OFF);
    this.#remember({ plan });
  }
}
