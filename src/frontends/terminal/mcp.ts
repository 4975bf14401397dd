import { basename } from "node:path";
import { invalid, messageOf } from "../../base/errors.ts";
import { count } from "../../base/text.ts";
import type { AppClient } from "../../protocol/app/client.ts";
import type { McpAnswer, McpServerStatus } from "../../protocol/app/mcp.ts";
import { canAsk, menuKey, printMessage, printOutput, readAnswer, readYes, stripControls } from "./console.ts";

const UNUSABLE = new Set<McpServerStatus["state"]>(["unconfirmed", "needsSignIn", "failed"]);
/** A habitual `y` must not let a server out of the sandbox. */
const KEYS: Record<McpAnswer, string> = { start: "y", unconfined: "out", decline: "n" };

type Target = { cwd: string; name: string };

/** Asks whether the server may start, and returns whether it may. */
async function review(client: AppClient, target: Target): Promise<boolean> {
  const { fingerprint, title, text, choices } = await client.request("mcp/review", target);
  const keys = choices.map(({ answer, label }) => `[${KEYS[answer]}] ${label}`);
  printMessage(`${title}\n${text}\n${keys.join("  ")}  [Enter] Not Now`);
  const typed = menuKey(await readAnswer());
  const answer = choices.find((choice) => KEYS[choice.answer] === typed)?.answer;
  if (answer) await client.request("mcp/confirm", { ...target, fingerprint, answer });
  return answer !== undefined && answer !== "decline";
}

/** Asks until the server runs or the person stops, since a start may show that it needs one more host. */
async function confirm(client: AppClient, target: Target): Promise<void> {
  while (await review(client, target)) {
    printMessage(`Starting ${target.name}…`);
    if ((await client.request("mcp/wait", target)).state !== "unconfirmed") return;
  }
}

/** Starts the servers of `cwd`, asks about those that need confirming, and from then on says why any cannot be used. */
export async function startMcpServers(client: AppClient, cwd: string, givenFiles: readonly string[]): Promise<void> {
  const list = async (): Promise<McpServerStatus[]> => (await client.request("mcp/list", { cwd })).servers;
  const servers = await list();
  const unread = servers.find(
    ({ name, source, state }) => state === "failed" && givenFiles.includes(source) && name === basename(source),
  );
  if (unread?.detail) throw invalid(unread.detail);
  for (const { name, state } of servers) if (state === "unconfirmed" && canAsk()) await confirm(client, { cwd, name });

  const printed = new Map<string, string>();
  const report = (statuses: McpServerStatus[]): void => {
    for (const { name, source, folder, product, sandbox, state, detail } of statuses) {
      const key = `${source} ${name}`;
      if (state === "ready") printed.delete(key);
      // A server that was only found in another product's settings is not worth a warning on every run.
      const isOnlyFound = state === "unconfirmed" && product !== null && folder === null && sandbox === null;
      if (!detail || !UNUSABLE.has(state) || isOnlyFound || printed.get(key) === detail) continue;
      printed.set(key, detail);
      printMessage(detail);
    }
  };
  client.listenToEach(({ method, params }) => {
    if (method === "mcp/changed") report(params.servers);
  });
  report(await list());
}

const ACTIONS = { review: confirm, login: signIn, logout: signOut };

export const isServersRequest = ([action, ...names]: readonly string[]): boolean =>
  action === undefined || (Object.hasOwn(ACTIONS, action) && names.length === 1);

async function signIn(client: AppClient, target: Target): Promise<void> {
  await client.request("mcp/wait", target);
  await client.request("mcp/signIn", target);
}

async function signOut(client: AppClient, target: Target): Promise<void> {
  await client.request("mcp/wait", target);
  await client.request("mcp/signOut", target);
  printMessage(`The tokens and inputs of ${target.name} are forgotten.`);
}

function printStatus({ name, state, sandbox, toolCount, promptCount, detail }: McpServerStatus): void {
  const offers = [count(toolCount, "tool"), ...(promptCount > 0 ? [count(promptCount, "prompt")] : [])];
  const ready = ["ready", ...offers, ...(sandbox ? [`${sandbox} the sandbox`] : [])].join(", ");
  printOutput(stripControls(`${name}: ${state === "ready" ? ready : detail}\n`));
}

/** Asks for whatever confirmation or sign-in a server needs, and returns its status after that. */
async function setUpServer(client: AppClient, target: Target): Promise<McpServerStatus> {
  const stateNow = async (): Promise<McpServerStatus["state"]> => (await client.request("mcp/wait", target)).state;
  if ((await stateNow()) === "unconfirmed" && canAsk()) await confirm(client, target);
  if ((await stateNow()) === "needsSignIn" && canAsk()) {
    printMessage(`Sign in to the MCP server ${target.name}?\n[y] Sign In  [Enter] Not Now`);
    if (await readYes()) await signIn(client, target).catch((error: unknown) => printMessage(messageOf(error)));
  }
  const status = await client.request("mcp/wait", target);
  if (status.state !== "failed" || status.sandbox !== "inside" || !canAsk()) return status;
  printMessage(status.detail ?? "");
  await confirm(client, target);
  return client.request("mcp/wait", target);
}

/** `code-mode servers`. Returns whether the servers that it is about are ready, or were left out on purpose. */
export async function manageServers(client: AppClient, [action, name]: readonly string[]): Promise<boolean> {
  const cwd = process.cwd();
  if (name !== undefined) {
    if (action === "review" && !canAsk()) throw invalid("A review asks a question. Run it on a terminal.");
    await ACTIONS[action as keyof typeof ACTIONS](client, { cwd, name });
    if (action === "logout") return true;
    const status = await client.request("mcp/wait", { cwd, name });
    printStatus(status);
    return !UNUSABLE.has(status.state);
  }
  const { servers } = await client.request("mcp/list", { cwd });
  if (servers.length === 0) printMessage("No MCP server is set up.");
  let areAllUsable = true;
  for (const server of servers) {
    // An entry that is broken, switched off or hidden by another has no server to wait for.
    const hasServer = server.state !== "disabled" && servers.find((each) => each.name === server.name) === server;
    const status = hasServer ? await setUpServer(client, { cwd, name: server.name }) : server;
    printStatus(status);
    areAllUsable &&= !UNUSABLE.has(status.state);
  }
  return areAllUsable;
}
