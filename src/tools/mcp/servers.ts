import { realPath } from "../../gate/sandbox/files.ts";
import type { McpServerStatus } from "../../protocol/mcp.ts";
import type { Tool, ToolSource } from "../tool.ts";
import { ConfigFile } from "./config-file.ts";
import type { Entry, Problem } from "./config.ts";
import { serverPart } from "./names.ts";
import type { OwnerPorts } from "./ports.ts";
import { WorkspaceServers } from "./workspace.ts";

export type { McpPorts } from "./ports.ts";

/** Each has processes of its own. Past this, the servers of the one that was used longest ago are stopped. */
const MAX_WORKSPACES = 16;

interface ServersPorts extends OwnerPorts {
  changed(servers: McpServerStatus[]): void;
}

/** Every MCP server of an owner. Making it starts no process and touches no file. */
export class McpServers implements ToolSource {
  readonly #ports: ServersPorts;
  /** By their folders, the most recently used last. */
  readonly #workspaces = new Map<string, WorkspaceServers>();
  #given: (Entry | Problem)[] | undefined;
  #closed: Promise<unknown> | undefined;

  constructor(ports: ServersPorts) {
    this.#ports = ports;
  }

  async list(cwd: string): Promise<McpServerStatus[]> {
    const workspace = this.of(cwd);
    workspace.refresh();
    return workspace.statuses();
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

  /** The folders of one window share their servers. The window's trust says nothing of any other folder. */
  of(cwd: string): WorkspaceServers {
    const folder = realPath(cwd);
    const open = this.#ports.workspaceFolders?.().map((each) => realPath(each));
    const [first = folder, ...others] = open?.includes(folder) ? open : [];
    const hasFiles = open?.includes(folder) ?? true;
    const key = JSON.stringify([first, others, hasFiles]);
    const workspace =
      this.#workspaces.get(key) ??
      new WorkspaceServers({ ...this.#ports, folders: [first, ...others], hasFiles, given: () => this.#readGiven() });
    this.#workspaces.delete(key);
    for (const [otherKey, other] of this.#workspaces) {
      // A window's folders have changed, and the servers for the old ones would run on unseen.
      const isOutdated = open && hasFiles && other.hasFiles;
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

  /** Read once: such a file may lie where a cell can write, and it is believed without a confirmation. */
  #readGiven(): (Entry | Problem)[] {
    const lastFirst = (this.#ports.configFiles ?? []).toReversed();
    return (this.#given ??= [...new Set(lastFirst)].flatMap((source) =>
      new ConfigFile({ source, folder: null }).read(),
    ));
  }
}
