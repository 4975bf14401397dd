import { basename } from "node:path";
import { invalid } from "../../base/errors.ts";
import type { AppClient } from "../../protocol/app/client.ts";
import type { McpServerStatus } from "../../protocol/app/mcp.ts";
import { canAsk, printMessage, readAnswer } from "./console.ts";

const UNUSABLE = new Set<McpServerStatus["state"]>(["unconfirmed", "needsSignIn", "failed"]);

async function confirm(client: AppClient, cwd: string, name: string): Promise<void> {
  const { fingerprint, text } = await client.request("mcp/review", { cwd, name });
  printMessage(`Start the workspace's MCP server ${name}?\n${text}\n[y] Start Server  [n] Leave It Out`);
  if (/^y(es)?$/i.test((await readAnswer()) ?? "")) await client.request("mcp/confirm", { cwd, name, fingerprint });
}

/** Starts the servers of `cwd`, asks about the workspace's, and from then on says why any cannot be used. */
export async function startMcpServers(client: AppClient, cwd: string, givenFiles: readonly string[]): Promise<void> {
  const list = async (): Promise<McpServerStatus[]> => (await client.request("mcp/list", { cwd })).servers;
  const servers = await list();
  const unread = servers.find(
    ({ name, source, state }) => state === "failed" && givenFiles.includes(source) && name === basename(source),
  );
  if (unread?.detail) throw invalid(unread.detail);
  for (const { name, state } of servers) if (state === "unconfirmed" && canAsk()) await confirm(client, cwd, name);

  const printed = new Set<string>();
  const report = (statuses: McpServerStatus[]): void => {
    for (const { state, detail } of statuses) {
      if (!detail || !UNUSABLE.has(state) || printed.has(detail)) continue;
      printed.add(detail);
      printMessage(detail);
    }
  };
  client.listenToEach(({ method, params }) => {
    if (method === "mcp/changed") report(params.servers);
  });
  report(await list());
}
