import { setTimeout as sleep } from "node:timers/promises";
import type { McpServer } from "./server.ts";

/** How long from its start a server is waited for: by a model request, and by a cell that looks for tools. */
const GRACE_MS = { model: 3000, search: 10_000 };
/** Matches the source of a cell that may reach a tool without naming it. */
export const SEARCHES = /ALL_TOOLS|\b(search|describe)_tools\b|_mcp_resource|\btools\b(?!\s*(\.|\[["']\w+["']\]))/;
/** Added to the startup timeout, so that a start that times out can report it first. */
const LATE_MS = 1000;
const FIRST_RETRY_MS = 30_000;

async function waitFor(server: McpServer, isNamed: boolean, graceMs: number): Promise<void> {
  const { count, at } = server.failures;
  if (count > 0 && (isNamed || performance.now() - at > FIRST_RETRY_MS * 2 ** (count - 1))) server.start();
  const since = server.loading?.since ?? 0;
  const { waitForStart, startupTimeoutSeconds } = server.definition.entry;
  const unnamed = count > 0 ? 0 : waitForStart ? Infinity : graceMs;
  const limitMs = Math.min(isNamed ? Infinity : unnamed, startupTimeoutSeconds * 1000 + LATE_MS);
  const left = (): number => since + limitMs - performance.now();
  while (server.loading && left() > 0)
    await Promise.race([server.loading.done, sleep(left(), undefined, { ref: false })]);
}

/**
 * Waits for the servers that matter to what comes next: a cell with this `source`, or else a request to the model.
 * A cell waits for a server that it names for as long as that may take to start, and for no other.
 */
export async function waitForServers(
  servers: readonly { server: McpServer; prefix: string }[],
  source: string | undefined,
): Promise<void> {
  const graceMs = source === undefined ? GRACE_MS.model : SEARCHES.test(source) ? GRACE_MS.search : 0;
  await Promise.all(servers.map(({ server, prefix }) => waitFor(server, source?.includes(prefix) ?? false, graceMs)));
}
