import { CodeModeError } from "../../base/errors.ts";
import { listSome } from "../../base/text.ts";
import type { Customisation } from "../../protocol/app/customisations.ts";
import { labelOf } from "../instructions/reading.ts";
import { untrusted } from "../instructions/survey.ts";
import { type CustomAgent, nameFromPath, type Prompt } from "./definitions.ts";
import { NO_SKILL } from "./discovery.ts";
import type { Outcome } from "./file-reader.ts";
import type { Place } from "./places.ts";

const MAX_NAMED = 30;

/** A workspace's skills, commands and agents at one moment. Of two with one kind and name, the first added is used. */
export class Contents {
  readonly skills: Prompt[] = [];
  readonly commands: Prompt[] = [];
  readonly agents: CustomAgent[] = [];
  /** A line for each of those, and for each file that was skipped. */
  readonly report: Customisation[] = [];
  /** What a thread tells the person: each mistake, and that some files wait for trust. */
  readonly problems = new Set<string>();
  readonly #workspace: string;
  readonly #sources = new Set<string>();
  /** The file that has each kind and name. */
  readonly #labels = new Map<string, string>();

  constructor(workspace: string) {
    this.#workspace = workspace;
  }

  add({ kind, path: root, author }: Place, path: string, outcome: Outcome): void {
    const label = labelOf(this.#workspace, path, author);
    const name = typeof outcome === "string" ? nameFromPath(kind, root, path) : outcome.name;
    const list = (state: Customisation["state"], detail: string): void => {
      this.report.push({ kind, name, source: path, state, detail });
      if (state === "failed") this.problems.add(detail);
    };
    if (outcome === NO_SKILL) return list("skipped", `${label} was not read: ${outcome}.`);
    if (typeof outcome === "string") return list("failed", `${label} was not read: ${outcome}. Mend or remove it.`);
    const [source, key] = [`${kind} ${outcome.source}`, `${kind} ${name.toLowerCase()}`];
    // The same file, linked into another product's folder.
    if (this.#sources.has(source)) return;
    this.#sources.add(source);
    const winner = this.#labels.get(key);
    if (winner) return list("skipped", `${label} is not used, since ${winner} has the same name.`);
    this.#labels.set(key, label);
    list("loaded", outcome.description);
    if (outcome.kind === "agent") this.agents.push(outcome);
    else this[outcome.kind === "skill" ? "skills" : "commands"].push(outcome);
  }

  addUntrusted({ kind, path }: Place): void {
    this.report.push(untrusted(this.#workspace, kind, path));
    this.problems.add("The workspace's skills, commands and agents are not read until you trust it.");
  }

  /** What is wrong with the file that would have had this name. */
  mistakeIn(kind: Place["kind"], name: string): string | undefined {
    const folded = name.toLowerCase();
    return this.report.find(
      (each) => each.kind === kind && each.state === "failed" && each.name.toLowerCase() === folded,
    )?.detail;
  }

  /** The error for a name that the model gave, and that nothing has. */
  notFound(kind: "skill" | "agent", name: string): CodeModeError {
    const names = (kind === "skill" ? this.skills : this.agents).flatMap((each) => (each.isForModel ? each.name : []));
    const others = names.length > 0 ? `There are: ${listSome(names, MAX_NAMED)}.` : "There are none.";
    const message = this.mistakeIn(kind, name) ?? `There is no ${kind} named ${JSON.stringify(name)}. ${others}`;
    return new CodeModeError("not_found", message);
  }
}
