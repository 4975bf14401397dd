import type { Log } from "../base/log.ts";
import { realPath } from "../os/paths.ts";
import type { McpServerStatus } from "../protocol/app/mcp.ts";
import type { Tool, ToolSource } from "../tools/tool.ts";
import { CommandLineFiles } from "./command-line-files.ts";
import { Confirmations } from "./confirmations.ts";
import { serverPart } from "./names.ts";
import type { SignInProvider } from "./sign-in.ts";
import { WorkspaceServers } from "./workspace.ts";

/** Each workspace has its own server processes. Past this many, those of the least recently used are stopped. */
const MAX_WORKSPACES = 16;

interface McpServersOptions {
  /** `CODE_MODE_HOME`. */
  home: string;
  log: Log;
  isTrusted: () => boolean;
  workspaceFolders?: (() => readonly string[]) | undefined;
  /** Files given with `--mcp-config`. */
  configFiles?: readonly string[];
  /** Absent where secrets cannot be kept, as in a terminal. */
  signIn?: SignInProvider;
  changed: (servers: McpServerStatus[]) => void;
}

/** The options that come from the editor or the terminal. */
export type McpOptions = Pick<McpServersOptions, "configFiles" | "signIn">;

/** Every MCP server of an owner. Making it starts no process and touches no file. */
export class McpServers implements ToolSource {
  readonly #options: McpServersOptions;
  readonly #confirmations: Confirmations;
  readonly #commandLineFiles: CommandLineFiles;
  /** By their folders, the most recently used last. */
  readonly #workspaces = new Map<string, WorkspaceServers>();
  #closed: Promise<unknown> | undefined;

  constructor(options: McpServersOptions) {
    this.#options = options;
    this.#confirmations = new Confirmations(options.home);
    this.#commandLineFiles = new CommandLineFiles(options.configFiles ?? [], this.#confirmations);
  }

  prepare(cwd: string, signal: AbortSignal, source?: string): Promise<void> {
    return this.of(cwd).prepare(signal, source);
  }

  toolsFor(cwd: string): readonly Tool[] {
    return this.of(cwd).tools();
  }

  absences(cwd: string, source: string): string[] {
    return this.of(cwd)
      .statuses()
      .flatMap(({ name, toolCount, detail }) =>
        toolCount === 0 && detail && source.includes(`mcp__${serverPart(name)}__`) ? detail : [],
      );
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
    this.#commandLineFiles.close();
  }

  #createWorkspace(folders: [string, ...string[]], usesFolderConfig: boolean): WorkspaceServers {
    const { home, log, isTrusted, signIn, changed } = this.#options;
    const [confirmations, commandLineFiles] = [this.#confirmations, this.#commandLineFiles];
    const needs = { home, log, isTrusted, signIn, changed, confirmations, commandLineFiles };
    return new WorkspaceServers(folders, usesFolderConfig, needs);
  }
}
