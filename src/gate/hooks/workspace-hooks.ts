import { basename, join } from "node:path";
import * as z from "zod";
import { attempt, CodeModeError, messageOf } from "../../base/errors.ts";
import { Limiter } from "../../base/limiter.ts";
import { readText } from "../../os/config-text.ts";
import { digest } from "../../os/digest.ts";
import { realPath } from "../../os/paths.ts";
import { type ConfirmationKey, Confirmations } from "../../policy/confirmations.ts";
import { whyConfined } from "../../policy/workspace-code.ts";
import type { WorkspaceScope } from "../../policy/workspace-scope.ts";
import { HookChoice, type HookListing, type HookStatus } from "../../protocol/app/hooks.ts";
import { isUnconfirmed } from "../../sandbox/planted/reservation.ts";
import { expand } from "../../sandbox/programs.ts";
import { everyHook, type HookList, parseHookFile, type SkippedHook } from "./hook-file.ts";
import { describeHook, type Hook, type HookSource, shortCommand } from "./hook.ts";
import { findSources, governs, projectSources } from "./sources.ts";

const MAX_FILES = 50;
const RUNS_AT_ONCE = 16;
const ID_LENGTH = 12;
const Answer = z.object({ choice: HookChoice });

/** An answer about one of the person's own hooks holds in every workspace. */
function keyOf({ source: { file, owner, project }, fingerprint }: Hook): ConfirmationKey {
  return { source: file, name: fingerprint, folder: owner === "workspace" ? project : undefined, fingerprint };
}

const idOf = ({ source, fingerprint }: Hook): string => digest([source.file, fingerprint], ID_LENGTH);

function unread({ file }: HookSource, why: string, isFault = true): HookList {
  return { hooks: [], skipped: [{ file, name: basename(file), why, isFault }] };
}

/** Hooks in Codex's `config.toml` do not run, and someone who counts on one should be able to find that out. */
function unreadToml(source: HookSource): HookList {
  const hasHooks = /^[ \t]*\[\[hooks\./m.test(attempt(() => readText(source.file)) ?? "");
  return hasHooks
    ? unread(source, "Its hooks are not read. Move them to hooks.json beside it.", false)
    : { hooks: [], skipped: [] };
}

/** The hooks that the threads of one workspace have, and what the person has said about each. */
export class WorkspaceHooks {
  readonly runs = new Limiter(RUNS_AT_ONCE);
  /** An edit and the hooks after it take turns with all others, since a formatter may rewrite any file. */
  readonly edits = new Limiter(1);
  /** The hooks that the person has left out for now. They are asked about again after a restart. */
  readonly declined = new WeakSet<Hook>();
  readonly #workspace: WorkspaceScope;
  readonly #confirmations: Confirmations<z.infer<typeof Answer>>;
  readonly #parsed = new Map<string, { text: string; owner: HookSource["owner"]; list: HookList }>();

  constructor(workspace: WorkspaceScope) {
    this.#workspace = workspace;
    this.#confirmations = new Confirmations(join(workspace.boundaries.home, "hooks-confirmed"), Answer);
  }

  /** As the files are now. A hook is the same object for as long as its file is unchanged. */
  read(): HookList {
    return this.#readAll(findSources(this.#workspace));
  }

  /** Undefined until the person has confirmed it. */
  choiceFor(hook: Hook): HookChoice | undefined {
    const chosen = this.#confirmations.find(keyOf(hook))?.choice;
    return chosen ?? (hook.source.owner === "own" ? this.#safestFor(hook) : undefined);
  }

  save(hook: Hook, choice: HookChoice): void {
    this.#confirmations.save(keyOf(hook), { choice });
    this.declined.delete(hook);
  }

  /** Why it belongs in the sandbox, as a clause. Nearly every hook does, since it starts in the workspace. */
  whyConfined({ source, cwd, script }: Hook): string | undefined {
    const { folder, otherRoots } = this.#workspace;
    const words = [expand(script, { ...process.env, CLAUDE_PROJECT_DIR: source.project })];
    return whyConfined({ isListedByWorkspace: source.owner === "workspace", cwd, words }, [folder, ...otherRoots()]);
  }

  list(): HookListing {
    const sources = findSources(this.#workspace);
    const { hooks, skipped } = this.#readAll(sources);
    const statusOf = (hook: Hook): HookStatus => ({
      id: idOf(hook),
      source: hook.source.file,
      name: `${hook.event}: ${shortCommand(hook.command)}`,
      text: describeHook(hook),
      choice: this.choiceFor(hook) ?? null,
      whyConfined: this.whyConfined(hook) ?? null,
      isEverywhere: hook.source.owner !== "workspace",
    });
    return {
      hooks: hooks.map(statusOf),
      skipped: [...skipped, ...this.#inOtherRoots(sources)].map(({ file, ...rest }) => ({ source: file, ...rest })),
    };
  }

  /** The id is a hash of the entry, so a hook that has changed since it was listed is not found. */
  choose(id: string, choice: HookChoice): void {
    const hook = this.read().hooks.find((each) => idOf(each) === id);
    if (!hook) throw new CodeModeError("not_found", `No hook has the id ${id}. It may have changed: list them again.`);
    this.save(hook, choice);
  }

  #readAll(sources: readonly HookSource[]): HookList {
    const files = sources.slice(0, MAX_FILES + 1).map((source, index) => {
      if (index < MAX_FILES) return { source, list: this.#readFile(source) };
      const why = `At most ${MAX_FILES} files of hooks are read, so ${source.file} and any after it are not.`;
      return { source, list: unread(source, why) };
    });
    const switches = files.filter(({ list }) => list.disableAllHooks !== undefined);
    const lists = files.map(({ source, list }): HookList => {
      // As with any setting, a later file overrides an earlier one.
      const last = switches.findLast((each) => governs(each.source, source));
      if (!last?.list.disableAllHooks || list.hooks.length === 0) return list;
      return { hooks: [], skipped: [everyHook(source, `${last.source.file} sets disableAllHooks.`)] };
    });
    return { hooks: lists.flatMap(({ hooks }) => hooks), skipped: lists.flatMap(({ skipped }) => skipped) };
  }

  /** These do not run, and someone who counts on one should be able to find that out. */
  #inOtherRoots(sources: readonly HookSource[]): SkippedHook[] {
    const { folder, otherRoots } = this.#workspace;
    const used = new Set(sources.map(({ file }) => file));
    return otherRoots()
      .flatMap((root) => projectSources(root).slice(0, MAX_FILES))
      .filter(({ file }) => !used.has(file))
      .flatMap((source) => {
        const { hooks, skipped } = this.#readFile(source);
        const why = `It is in another folder of the window, so it does not apply to threads in ${folder}.`;
        return hooks.length + skipped.length > 0 ? everyHook(source, why) : [];
      });
  }

  #safestFor(hook: Hook): HookChoice {
    return this.whyConfined(hook) ? "sandbox" : "unconfined";
  }

  #readFile(source: HookSource): HookList {
    const { file, owner } = source;
    if (file.endsWith(".toml")) return unreadToml(source);
    if (isUnconfirmed(realPath(file))) return unread(source, `${file} appeared while a command ran, and is not read.`);
    try {
      const text = readText(file);
      const known = this.#parsed.get(file);
      if (known?.text === text && known.owner === owner) return known.list;
      const list = parseHookFile(text, source);
      this.#parsed.set(file, { text, owner, list });
      return list;
    } catch (error) {
      return unread(
        source,
        error instanceof CodeModeError ? error.message : `Cannot read ${file}: ${messageOf(error)}.`,
      );
    }
  }
}

const shared = new WeakMap<WorkspaceScope, WorkspaceHooks>();

export function hooksOf(workspace: WorkspaceScope): WorkspaceHooks {
  const hooks = shared.get(workspace) ?? new WorkspaceHooks(workspace);
  shared.set(workspace, hooks);
  return hooks;
}
