import { realPath } from "../os/paths.ts";
import type { McpServerStatus } from "../protocol/app/mcp.ts";
import type { Settings } from "../protocol/app/settings.ts";
import type { Tool, ToolSource } from "../tools/tool.ts";
import { Answers } from "./answers.ts";
import { ConfigFile } from "./config-file.ts";
import type { Entry, EntryOrigin, InvalidEntry } from "./config.ts";
import type { ConfinementNeeds } from "./confinement.ts";
import { serverPart } from "./names.ts";
import type { SignInProvider } from "./sign-in.ts";
import { WorkspaceServers } from "./workspace.ts";

/** Each workspace has its own server processes. Past this many, those of the least recently used are stopped. */
const MAX_WORKSPACES = 16;

interface McpServersOptions extends Omit<ConfinementNeeds, "answers"> {
  /** `CODE_MODE_HOME`. */
  home: string;
  /** The sandbox mode that servers start in, before any thread calls them. */
  mode: () => Settings["sandbox"];
  isTrusted: () => boolean;
  workspaceFolders?: (() => readonly string[]) | undefined;
  /** Files given with `--mcp-config`. */
  configFiles?: readonly string[];
  /** The files in which other products keep the person's servers. */
  otherFiles?: readonly EntryOrigin[];
  signIn?: SignInProvider;
  changed: (servers: McpServerStatus[]) => void;
}

/** The options that come from the editor or the terminal. */
export type McpOptions = Pick<McpServersOptions, "configFiles" | "otherFiles" | "signIn"> & {
  /** The one thread of this owner starts in plan mode. */
  plans?: boolean | undefined;
};

/** Every MCP server of an owner. Making it starts no process and touches no file. */
export class McpServers implements ToolSource {
  readonly #options: McpServersOptions;
  /** By their folders, the most recently used last. */
  readonly #workspaces = new Map<string, WorkspaceServers>();
  #given: (Entry | InvalidEntry)[] | undefined;
  #closed: Promise<unknown> | undefined;

  constructor(options: McpServersOptions) {
    this.#options = options;
  }

  prepare(cwd: string, signal: AbortSignal, source?: string): Promise<void> {
    return this.of(cwd).prepare(signal, source);
  }

  toolsFor(cwd: string): readonly Tool[] {
    return this.of(cwd).tools();
  }

  absences(cwd: string, source: string): string[] {
    const named = this.of(cwd)
      .statuses()
      .filter(({ name }) => source.includes(`mcp__${serverPart(name)}__`));
    // Of the entries with one name, the first is the one in use.
    return [...Map.groupBy(named, ({ name }) => name).values()].flatMap(([first]) => {
      if (!first?.detail || first.toolCount > 0) return [];
      return first.state === "disabled" ? `The MCP server ${first.name} is not used. ${first.detail}` : first.detail;
    });
  }

  /**
   * The servers for `cwd`. A window's folders share one set. A folder outside the window gets only the user's own
   * servers, since the window's trust does not cover that folder's configuration files.
   */
  of(cwd: string): WorkspaceServers {
    const folder = realPath(cwd);
    const open = this.#options.workspaceFolders?.().map((each) => realPath(each));
    const [first = folder, ...others] = open?.includes(folder) ? open : [];
    const usesFolderConfig = open?.includes(folder) ?? true;
    const key = JSON.stringify([first, others, usesFolderConfig]);
    const workspace = this.#workspaces.get(key) ?? this.#createWorkspace([first, ...others], usesFolderConfig);
    this.#workspaces.delete(key);
    for (const [otherKey, other] of this.#workspaces) {
      // When a window's folders change, the servers of the old folders would keep running unseen.
      const isOutdated = open && usesFolderConfig && other.usesFolderConfig;
      if (!isOutdated && this.#workspaces.size < MAX_WORKSPACES) continue;
      this.#workspaces.delete(otherKey);
      void other.close();
    }
    this.#workspaces.set(key, workspace);
    if (this.#closed) void workspace.close();
    return workspace;
  }

  async close(): Promise<void> {
    await (this.#closed ??= Promise.all([...this.#workspaces.values()].map((workspace) => workspace.close())));
  }

  #createWorkspace(folders: [string, ...string[]], usesFolderConfig: boolean): WorkspaceServers {
    const { home, configFiles = [], otherFiles = [], signIn } = this.#options;
    // The agent may be able to write a file of `--mcp-config`, so each is read once. The last one wins.
    const given = (this.#given ??= [...new Set(configFiles.toReversed())].flatMap((source) =>
      new ConfigFile({ source, folder: null }).read(),
    ));
    const needs = { ...this.#options, signIn, otherFiles, given, answers: new Answers(home) };
    return new WorkspaceServers(folders, usesFolderConfig, needs);
  }
}
