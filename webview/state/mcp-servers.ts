import { signal } from "@preact/signals";
import type { AppClient } from "../../src/protocol/app/client.ts";
import type { McpServerStatus } from "../../src/protocol/app/mcp.ts";

/** The MCP servers of the open thread. */
export class McpServers {
  readonly servers = signal<McpServerStatus[]>([]);
  readonly #client: AppClient;
  #cwd: string | undefined;
  #lastChange = "";

  constructor(client: AppClient) {
    this.#client = client;
  }

  /** `mcp/changed` covers every folder's servers, so this folder's list is requested again when it arrives. */
  follow(): void {
    this.#client.listen((notifications) => {
      const change = notifications.findLast(({ method }) => method === "mcp/changed");
      if (!change || JSON.stringify(change) === this.#lastChange) return;
      this.#lastChange = JSON.stringify(change);
      void this.load(this.#cwd);
    });
  }

  async load(cwd: string | undefined): Promise<void> {
    this.#cwd = cwd;
    // A folder that is gone has no servers, and sending a message there says so.
    const listed = cwd ? await this.#client.request("mcp/list", { cwd }).catch(() => null) : null;
    if (cwd === this.#cwd) this.servers.value = listed?.servers ?? [];
  }
}
