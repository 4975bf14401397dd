import { setImmediate } from "node:timers/promises";
import { revealHidden } from "../base/reveal.ts";
import { entryAt } from "../os/files.ts";
import { stampOf } from "../os/stamp.ts";
import { changedIn, type FileVersions, findCode, type ServerCode } from "./code-files.ts";
import type { Confirmations } from "./confirmations.ts";
import { type Definition, firstFiles } from "./definitions.ts";

/**
 * Notices when a server's code in the workspace differs from what the person trusted. They trust a workspace's entry by
 * confirming it, and their own by starting Code Mode. For their own, the record stays on disk until Code Mode exits
 * with the code unchanged. So the next run still refuses a change made during this one, and the person can edit freely
 * between runs.
 */
export class CodeWatch {
  readonly #definition: Definition;
  readonly #confirmations: Confirmations;
  #code: Promise<ServerCode> | undefined;
  #pendingCheck: Promise<boolean> | undefined;
  #trusted: FileVersions | undefined;

  constructor(definition: Definition, confirmations: Confirmations) {
    this.#definition = definition;
    this.#confirmations = confirmations;
  }

  /** Makes the next check a full search. Others only stat the known files, which is quick enough for every call. */
  searchAgain(): void {
    this.#code = undefined;
  }

  /** Why the server must not run, if it must not. */
  async reasonToRefuse(): Promise<string | undefined> {
    const { entry } = this.#definition;
    const changed = entry.transport.type === "stdio" ? await this.#changed() : [];
    if (changed.length === 0) return undefined;
    const otherwise =
      entry.folder === null ? `delete ${this.#confirmations.fileOf(this.#definition)}` : "undo the change";
    return (
      `The MCP server ${entry.name} of ${entry.source} is left out, since its code has changed: ` +
      `${revealHidden(firstFiles(changed).join(", "))}. Check that, then confirm it in the editor or on a terminal, or ${otherwise}.`
    );
  }

  /** Accepts what the server's own launcher has installed as it started. */
  async started(): Promise<void> {
    const { synced = [] } = (await this.#code) ?? {};
    if (synced.length === 0) return;
    const { versions } = await (this.#code = findCode(this.#definition));
    const installed = Object.entries(versions).filter(([place]) => synced.includes(place));
    this.#record({ ...this.#trusted, ...Object.fromEntries(installed) });
  }

  /** Settles the record of the user's own server. Call it once the agent can no longer write. */
  async end(): Promise<void> {
    const { folder, transport } = this.#definition.entry;
    if (folder !== null || transport.type !== "stdio") return;
    this.searchAgain();
    if ((await this.#changed()).length > 0) this.#record(this.#trusted ?? {});
    else this.#confirmations.remove(this.#definition);
  }

  /** Whether the known files are unchanged. Concurrent calls share a check that has not begun yet. */
  async #isCurrent({ stamps }: ServerCode): Promise<boolean> {
    if (stamps.size === 0) return true;
    return (this.#pendingCheck ??= setImmediate().then(() => {
      this.#pendingCheck = undefined;
      return [...stamps].every(([file, stamp]) => stampOf(entryAt(file)) === stamp);
    }));
  }

  async #changed(): Promise<string[]> {
    const known = this.#code;
    if (known && !(await this.#isCurrent(await known)) && this.#code === known) this.searchAgain();
    const { versions } = await (this.#code ??= findCode(this.#definition));
    if (this.#trusted && changedIn(versions, this.#trusted).length === 0) return [];
    // Another window may have confirmed it since.
    this.#trusted = this.#confirmations.find(this.#definition)?.code ?? this.#trusted;
    if (!this.#trusted && this.#definition.entry.folder === null) this.#record(versions);
    return changedIn(versions, this.#trusted ?? {});
  }

  #record(code: FileVersions): void {
    this.#trusted = code;
    const confirmation = this.#confirmations.find(this.#definition);
    // A workspace's entry with no confirmation has had it withdrawn, and saving would bring it back.
    if (confirmation || this.#definition.entry.folder === null)
      this.#confirmations.save(this.#definition, { allowed: confirmation?.allowed ?? [], code });
  }
}
