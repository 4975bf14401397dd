import { signal } from "@preact/signals";
import type { AppClient } from "../../src/protocol/app/client.ts";
import type { McpServerStatus } from "../../src/protocol/app/mcp.ts";

/** The MCP servers of the thread on show. */
export class McpServers {
  readonly servers = signal<McpServerStatus[]>([]);
  readonly #client: AppClient;
  #cwd: string | undefined;
  #announced = "";

  constructor(client: AppClient) {
    this.#client = client;
  }

  /** The news is of every folder's servers, and only the owner knows which of them this folder has. */
  follow(): void {
    this.#client.listen((notifications) => {
      const news = notifications.findLast(({ method }) => method === "mcp/changed");
      if (!news || JSON.stringify(news) === this.#announced) return;
      this.#announced = JSON.stringify(news);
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
