import { stat } from "node:fs/promises";
import { dirname, join } from "node:path";
import { NEVER_ABORTED } from "../../base/abortable.ts";
import { CodeModeError, codeOf, messageOf } from "../../base/errors.ts";
import { listSome } from "../../base/text.ts";
import { readSmallFile } from "../../os/files.ts";
import { realPath } from "../../os/paths.ts";
import { isRecent, stampOf } from "../../os/stamp.ts";
import type { WorkspaceScope } from "../../policy/workspace-scope.ts";
import type { Customisation } from "../../protocol/app/customisations.ts";
import { contains } from "../../sandbox/boundaries.ts";
import { readFields } from "../instructions/header.ts";
import { projectRoots } from "../instructions/places.ts";
import { labelOf, readText, refusalOf } from "../instructions/reading.ts";
import { untrusted } from "../instructions/survey.ts";
import { type CustomAgent, named, nameFromPath, parseDefinition, type Prompt } from "./definitions.ts";
import { discover, type Found, NO_SKILL } from "./discovery.ts";
import { type Place, placesFor } from "./places.ts";

/** Few enough that reading them does not hold up the editor. */
const FILES_AT_ONCE = 32;
const UNTRUSTED = "The workspace's skills, commands and agents are not read until you trust it.";

/** A workspace's skills, commands and agents at one moment. Within a kind, the nearest place comes first. */
export interface Contents {
  skills: Prompt[];
  commands: Prompt[];
  agents: CustomAgent[];
  /** A line for each of those, and for each file that was skipped. */
  report: Customisation[];
  /** What a thread tells the person: each mistake, and that some files wait for trust. */
  problems: string[];
}

type Definition = Prompt | CustomAgent;
/** A clause that says why there is none. */
type Outcome = Definition | string;

/** Codex's way to keep a skill from the model is a file beside it. */
async function isHiddenByCodex(skill: string): Promise<boolean> {
  const { header } = await readFields(
    readSmallFile(join(dirname(skill), "agents", "openai.yaml")).replace(/\uFEFF|\r/g, ""),
  );
  return header.section("policy").flag("allow_implicit_invocation") === false;
}

/** Reads the skills, commands and agents that a workspace's threads have. A file is parsed again only if it changed. */
export class Library {
  readonly #workspace: WorkspaceScope;
  #parsed = new Map<string, { stamp: string; outcome: Outcome }>();
  #running: Promise<unknown> = Promise.resolve();
  #next: Promise<Contents> | undefined;
  #latest: { contents: Contents; trusted: boolean } | undefined;

  constructor(workspace: WorkspaceScope) {
    this.#workspace = workspace;
  }

  /** What the last scan found, unless the workspace's trust has changed since. */
  get latest(): Contents | undefined {
    return this.#latest?.trusted === this.#workspace.isTrusted() ? this.#latest.contents : undefined;
  }

  /** As the disk is now. Callers that come while a scan runs share the next one. */
  current(): Promise<Contents> {
    this.#next ??= this.#running.then(async () => {
      this.#next = undefined;
      const trusted = this.#workspace.isTrusted();
      this.#latest = { contents: await this.#scan(trusted), trusted };
      return this.#latest.contents;
    });
    this.#running = this.#next.catch(() => {});
    return this.#next;
  }

  /** Throws, in words for the model, if there is none of that name. */
  async agent(name: string): Promise<CustomAgent> {
    const { agents, report } = await this.current();
    return named(agents, name) ?? notLoaded("agent", name, agents, report);
  }

  async #scan(trusted: boolean): Promise<Contents> {
    const workspace = this.#workspace;
    const contents: Contents = { skills: [], commands: [], agents: [], report: [], problems: [] };
    const places = placesFor(workspace);
    // The files of a skill that this scan finds must be readable at once.
    workspace.files.homeSkills.expire();
    if (places.length === 0) return contents;
    const [roots, known] = [projectRoots(workspace), this.#parsed];
    const homes = places.flatMap(({ author, path }) => (author === "user" ? realPath(path) : []));
    const sources = new Set<string>();
    const labels = new Map<string, string>();
    this.#parsed = new Map();

    const take = ({ kind, path: root, author }: Place, path: string, outcome: Outcome): void => {
      const label = labelOf(workspace.folder, path, author);
      const list = (state: Customisation["state"], name: string, detail: string): void =>
        void contents.report.push({ kind, name, source: path, state, detail });
      if (typeof outcome === "string")
        return list(
          outcome === NO_SKILL ? "skipped" : "failed",
          nameFromPath(kind, root, path),
          `${label} was not read: ${outcome}.`,
        );
      // The same file, linked into another product's folder.
      if (sources.has(`${kind} ${outcome.source}`)) return;
      sources.add(`${kind} ${outcome.source}`);
      const key = `${kind} ${outcome.name.toLowerCase()}`;
      const winner = labels.get(key);
      if (winner) return list("skipped", outcome.name, `${label} is not used, since ${winner} has the same name.`);
      labels.set(key, label);
      list("loaded", outcome.name, outcome.description);
      if (outcome.kind === "agent") contents.agents.push(outcome);
      else contents[outcome.kind === "skill" ? "skills" : "commands"].push(outcome);
    };

    for (const place of places) {
      const { kind, path, author } = place;
      if (author === "repository" && !trusted) {
        contents.report.push(untrusted(workspace.folder, kind, path));
        continue;
      }
      const isIn = (folders: readonly string[], real: string): boolean => folders.some((each) => contains(each, real));
      const all = await discover(place, (real) => author === "user" || isIn(roots, real));
      // A project's link to one of the person's own is no fault: it is read in its own place.
      const found = all.filter(({ path, fault }) => !(fault && author === "repository" && isIn(homes, realPath(path))));
      for (let at = 0; at < found.length; at += FILES_AT_ONCE) {
        const batch = found.slice(at, at + FILES_AT_ONCE);
        const outcomes = await Promise.all(batch.map((each) => this.#read(place, each, roots, known)));
        for (const [index, outcome] of outcomes.entries()) take(place, (batch[index] as Found).path, outcome);
      }
    }
    contents.problems = contents.report.flatMap(({ state, detail }) => (state === "failed" ? detail : []));
    if (!trusted && places.some(({ author }) => author === "repository")) contents.problems.push(UNTRUSTED);
    return contents;
  }

  async #read(
    { kind, path: root, author }: Place,
    { path, fault }: Found,
    roots: readonly string[],
    known: ReadonlyMap<string, { stamp: string; outcome: Outcome }>,
  ): Promise<Outcome> {
    if (fault) return fault;
    try {
      const [real, stats] = [realPath(path), await stat(path)];
      if (!stats.isFile()) return "it is not a regular file";
      const file = { real, size: stats.size, author, indirect: real !== path };
      const refusal = refusalOf(this.#workspace, roots, file, /\.toml$/i.test(path) ? /\.toml$/i : undefined);
      if (refusal) return refusal;
      const stamp = `${real} ${stampOf(stats)}`;
      const cached = known.get(path);
      const outcome = cached?.stamp === stamp ? cached.outcome : await parse({ kind, root, path, real });
      if (!isRecent(stats)) this.#parsed.set(path, { stamp, outcome });
      if (typeof outcome === "string" || outcome.kind !== "skill" || !(await isHiddenByCodex(real))) return outcome;
      return { ...outcome, isForModel: false };
    } catch (error) {
      return FAULTS[codeOf(error) ?? ""] ?? "it cannot be opened";
    }
  }
}

const FAULTS: Record<string, string> = { ELOOP: "its links form a loop", ENOENT: "it is a link to nothing" };

async function parse(file: Omit<Parameters<typeof parseDefinition>[0], "text">): Promise<Outcome> {
  // A scan is shared among threads, so no one of them may cancel it.
  const text = await readText(file.real, file.path, NEVER_ABORTED);
  return text === undefined ? "it is not text" : parseDefinition({ ...file, text }).catch(messageOf);
}

/** Throws why a name is not among those that were loaded. */
export function notLoaded(
  kind: "skill" | "agent",
  name: string,
  loaded: readonly { name: string }[],
  report: readonly Customisation[],
): never {
  const skipped = report.find((each) => each.kind === kind && each.state === "failed" && each.name === name);
  const others =
    loaded.length > 0
      ? `There are: ${listSome(
          loaded.map((each) => each.name),
          30,
        )}.`
      : "There are none.";
  throw new CodeModeError(
    "not_found",
    skipped?.detail ?? `There is no ${kind} named ${JSON.stringify(name)}. ${others}`,
  );
}

const libraries = new WeakMap<WorkspaceScope, Library>();

export function libraryOf(workspace: WorkspaceScope): Library {
  const library = libraries.get(workspace) ?? new Library(workspace);
  libraries.set(workspace, library);
  return library;
}
