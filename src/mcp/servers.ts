import { realPath } from "../os/paths.ts";
import type { McpServerStatus } from "../protocol/app/mcp.ts";
import type { Tool, ToolSource } from "../tools/tool.ts";
import { Confirmations } from "./confirmations.ts";
import { GivenFiles } from "./given-files.ts";
import { serverPart } from "./names.ts";
import type { OwnerPorts } from "./ports.ts";
import { type WorkspacePorts, WorkspaceServers } from "./workspace.ts";

export type { McpPorts } from "./ports.ts";

/** Each has processes of its own. Past this, the servers of the one that was used longest ago are stopped. */
const MAX_WORKSPACES = 16;

interface ServersPorts extends OwnerPorts {
  changed(servers: McpServerStatus[]): void;
}

/** Every MCP server of an owner. Making it starts no process and touches no file. */
export class McpServers implements ToolSource {
  readonly #ports: ServersPorts & Pick<WorkspacePorts, "given" | "confirmations">;
  /** By their folders, the most recently used last. */
  readonly #workspaces = new Map<string, WorkspaceServers>();
  #closed: Promise<unknown> | undefined;

  constructor(ports: ServersPorts) {
    const confirmations = new Confirmations(ports.home);
    this.#ports = { ...ports, confirmations, given: new GivenFiles(ports.configFiles ?? [], confirmations) };
  }

  list(cwd: string): Promise<McpServerStatus[]> {
    return this.of(cwd).list();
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
      this.#workspaces.get(key) ?? new WorkspaceServers({ ...this.#ports, folders: [first, ...others], hasFiles });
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
    this.#ports.given.close();
  }
}
