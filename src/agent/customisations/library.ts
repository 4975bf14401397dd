import { Mutex } from "../../base/mutex.ts";
import { contains, realPath } from "../../os/paths.ts";
import type { WorkspaceScope } from "../../policy/workspace-scope.ts";
import { projectRoots } from "../instructions/places.ts";
import { Contents } from "./contents.ts";
import { type CustomAgent, named } from "./definitions.ts";
import { discover } from "./discovery.ts";
import { FileReader } from "./file-reader.ts";
import { placesFor } from "./places.ts";

/** Few enough that reading them does not hold up the editor. */
const FILES_AT_ONCE = 32;

const isIn = (folders: readonly string[], real: string): boolean => folders.some((each) => contains(each, real));

/** Reads the skills, commands and agents that a workspace's threads have. */
class Library {
  readonly #workspace: WorkspaceScope;
  #reader: FileReader | undefined;
  readonly #scans = new Mutex();
  #latest: { contents: Contents; trusted: boolean } | undefined;

  constructor(workspace: WorkspaceScope) {
    this.#workspace = workspace;
  }

  /** What the last scan found, unless there was none or the workspace's trust has changed since. */
  async latest(): Promise<Contents> {
    return this.#latest?.trusted === this.#workspace.isTrusted() ? this.#latest.contents : this.current();
  }

  /** As the disk is now. Callers that come while a scan runs share the next one. */
  current(): Promise<Contents> {
    return this.#scans.share("scan", async () => {
      const trusted = this.#workspace.isTrusted();
      this.#latest = { contents: await this.#scan(trusted), trusted };
      return this.#latest.contents;
    });
  }

  /** Throws, in words for the model, if there is none of that name. */
  async agent(name: string): Promise<CustomAgent> {
    const contents = await this.current();
    const agent = named(contents.agents, name);
    if (!agent) throw contents.notFound("agent", name);
    return agent;
  }

  async #scan(trusted: boolean): Promise<Contents> {
    const workspace = this.#workspace;
    const [contents, places] = [new Contents(workspace.folder), placesFor(workspace)];
    if (places.length === 0) return contents;
    // The files of a skill that this scan finds must be readable at once.
    workspace.files.homeSkills.expire();
    const roots = projectRoots(workspace);
    const homes = places.flatMap(({ author, path }) => (author === "user" ? realPath(path) : []));
    const reader = (this.#reader = new FileReader(workspace, roots, this.#reader));
    for (const place of places) {
      const isOwn = place.author === "user";
      if (!isOwn && !trusted) {
        contents.addUntrusted(place);
        continue;
      }
      const all = await discover(place, (real) => isOwn || isIn(roots, real));
      // A project's link to one of the person's own is no mistake: it is read in its own place.
      const found = all.filter(({ path }) => isOwn || !isIn(homes, realPath(path)));
      for (let at = 0; at < found.length; at += FILES_AT_ONCE) {
        const reads = found
          .slice(at, at + FILES_AT_ONCE)
          .map(async ({ path, fault }) => ({ path, outcome: fault ?? (await reader.read(place, path)) }));
        for (const { path, outcome } of await Promise.all(reads)) contents.add(place, path, outcome);
      }
    }
    return contents;
  }
}

const libraries = new WeakMap<WorkspaceScope, Library>();

export function libraryOf(workspace: WorkspaceScope): Library {
  const library = libraries.get(workspace) ?? new Library(workspace);
  libraries.set(workspace, library);
  return library;
}
