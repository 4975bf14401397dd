import { setImmediate } from "node:timers/promises";
import { entryAt } from "../os/files.ts";
import { stampOf } from "../os/stamp.ts";
import { revealHidden } from "../protocol/app/questions.ts";
import { changedIn, type Code, findCode, type Versions } from "./code-files.ts";
import type { Confirmations } from "./confirmations.ts";
import { type Definition, listed } from "./definitions.ts";

/**
 * Holds a server's code in the workspace to what the person has vouched for. They vouch for a workspace's entry by
 * confirming it, and for their own by starting Code Mode. That is on record until Code Mode ends with the code as it
 * was, so what changed meanwhile is still known to the next run, and what the person changes between runs is free.
 */
export class CodeWatch {
  readonly #definition: Definition;
  readonly #confirmations: Confirmations;
  #code: Promise<Code> | undefined;
  #look: Promise<boolean> | undefined;
  #vouched: Versions | undefined;

  constructor(definition: Definition, confirmations: Confirmations) {
    this.#definition = definition;
    this.#confirmations = confirmations;
  }

  /** Until this is called, only the files that were found are looked at, which is quick enough for every call. */
  searchAgain(): void {
    this.#code = undefined;
  }

  /** Why the server must not run, if it must not. */
  async objection(): Promise<string | undefined> {
    const { entry } = this.#definition;
    const changed = entry.launch.type === "stdio" ? await this.#changed() : [];
    if (changed.length === 0) return undefined;
    const otherwise =
      entry.folder === null ? `delete ${this.#confirmations.fileOf(this.#definition)}` : "undo the change";
    return (
      `The MCP server ${entry.name} of ${entry.source} is left out, since its code has changed: ` +
      `${revealHidden(listed(changed).join(", "))}. Check that, then confirm it in the editor or on a terminal, or ${otherwise}.`
    );
  }

  /** Accepts what the server's own launcher has installed as it started. */
  async started(): Promise<void> {
    const { synced = [] } = (await this.#code) ?? {};
    if (synced.length === 0) return;
    const { versions } = await (this.#code = findCode(this.#definition));
    const installed = Object.entries(versions).filter(([place]) => synced.includes(place));
    this.#record({ ...this.#vouched, ...Object.fromEntries(installed) });
  }

  /** Call it once nothing of the agent's can write any more. */
  async end(): Promise<void> {
    const { folder, launch } = this.#definition.entry;
    if (folder !== null || launch.type !== "stdio") return;
    this.searchAgain();
    if ((await this.#changed()).length > 0) this.#record(this.#vouched ?? {});
    else this.#confirmations.remove(this.#definition);
  }

  /** Calls that come together share a look, as long as it has not begun. */
  async #isCurrent({ stamps }: Code): Promise<boolean> {
    if (stamps.size === 0) return true;
    return (this.#look ??= setImmediate().then(() => {
      this.#look = undefined;
      return [...stamps].every(([file, stamp]) => stampOf(entryAt(file)) === stamp);
    }));
  }

  async #changed(): Promise<string[]> {
    const known = this.#code;
    if (known && !(await this.#isCurrent(await known)) && this.#code === known) this.searchAgain();
    const { versions } = await (this.#code ??= findCode(this.#definition));
    if (this.#vouched && changedIn(versions, this.#vouched).length === 0) return [];
    // Another window may have confirmed it since.
    this.#vouched = this.#confirmations.find(this.#definition)?.code ?? this.#vouched;
    if (!this.#vouched && this.#definition.entry.folder === null) this.#record(versions);
    return changedIn(versions, this.#vouched ?? {});
  }

  #record(code: Versions): void {
    this.#vouched = code;
    const confirmation = this.#confirmations.find(this.#definition);
    // To save one for a workspace's entry would undo its withdrawal.
    if (confirmation || this.#definition.entry.folder === null)
      this.#confirmations.save(this.#definition, { allowed: confirmation?.allowed ?? [], code });
  }
}
