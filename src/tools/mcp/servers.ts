import type { Log } from "../../protocol/log.ts";
import type { McpServerStatus } from "../../protocol/mcp.ts";
import type { Tool, ToolSource } from "../tool.ts";

/** What the editor or the terminal supplies. */
export interface McpPorts {
  /** Files given with `--mcp-config`. */
  configFiles?: readonly string[];
}

interface OwnerPorts extends McpPorts {
  /** `CODE_MODE_HOME`. */
  home: string;
  log: Log;
  isTrusted: () => boolean;
  workspaceFolders?: (() => readonly string[]) | undefined;
  changed(servers: McpServerStatus[]): void;
}

const UNBUILT: readonly Tool[] = [];

/** Every MCP server of an owner. Making it starts no process and touches no file. */
export class McpServers implements ToolSource {
  constructor(_ports: OwnerPorts) {}

  async list(_cwd: string): Promise<McpServerStatus[]> {
    return [];
  }

  async prepare(_cwd: string, _signal: AbortSignal): Promise<void> {}

  toolsFor(_cwd: string): readonly Tool[] {
    return UNBUILT;
  }

  async close(): Promise<void> {}
}
