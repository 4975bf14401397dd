// Runs a task in a real owner, with the built host, real tools and a provider's SDK.
import { mkdirSync, mkdtempSync, readFileSync, realpathSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import path from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { messageOf } from "../../../src/base/errors.ts";
import { CodexDialect } from "../../../src/frontends/codex/dialect.ts";
import { resolveSdkModel } from "../../../src/models/providers.ts";
import type { AppClient } from "../../../src/protocol/app/client.ts";
import type { Item } from "../../../src/protocol/app/items.ts";
import { Settings } from "../../../src/protocol/app/settings.ts";
import { NO_USAGE, type Usage } from "../../../src/protocol/app/usage.ts";
import { AppServer } from "../../../src/server/app-server.ts";
import type { Task } from "./task.ts";

/** A live model that goes round in circles is stopped here. */
const MAX_REQUESTS = 40;

export type Mode = "codeMode" | "direct";
export interface Endpoint {
  model: string;
  baseUrl?: string;
  /** By default the provider's variable has it. */
  apiKey?: string;
}
export interface Run {
  usage: Usage;
  /** Why the task does not count as done. */
  failure?: string;
  /** Each message, cell, call and notice of the turn. */
  items: Item[];
}

function layOut(root: string, { files, servers = [] }: Task) {
  const [cwd, changes, config] = ["work", "changes.jsonl", "mcp.json"].map((name) => path.join(root, name));
  mkdirSync(cwd);
  for (const [name, text] of Object.entries(files)) {
    mkdirSync(path.dirname(path.join(cwd, name)), { recursive: true });
    writeFileSync(path.join(cwd, name), text);
  }
  const script = path.join(import.meta.dirname, "server.ts");
  const entries = servers.map((kind) => [
    kind,
    // In the workspace it would be confined, and could not write its changes outside.
    { command: process.execPath, args: [script, kind, changes], cwd: path.dirname(script), approval: "allow" },
  ]);
  writeFileSync(config, JSON.stringify({ servers: Object.fromEntries(entries) }));
  writeFileSync(changes, "");
  const readChanges = () => (readFileSync(changes, "utf8").match(/.+/g) ?? []).map((line) => JSON.parse(line));
  return { cwd, config, readChanges };
}

/** Otherwise the first request would depend on how fast a server starts. */
async function serversReady(client: AppClient, cwd: string) {
  for (; ; await sleep(25)) {
    const waiting = (await client.request("mcp/list", { cwd })).servers.find(({ state }) => state !== "ready");
    if (!waiting) return;
    if (waiting.state !== "starting") throw new Error(`The server ${waiting.name} did not start. ${waiting.detail}`);
  }
}

async function runTurn(client: AppClient, cwd: string, text: string) {
  const threadId = (await client.request("thread/start", { cwd })).thread.id;
  const ended = Promise.withResolvers<any>();
  let [answer, usage] = ["", NO_USAGE];
  const items: Item[] = [];
  client.listen((events) => {
    for (const { method, params } of events) {
      if (method === "item/completed") items.push(params.item);
      if (method === "item/completed" && params.item.type === "agentMessage") answer = params.item.text;
      if (method === "thread/usage/updated") usage = params.thread.total;
      if (method === "turn/completed") ended.resolve(params.turn);
    }
    if (usage.requests >= MAX_REQUESTS) ended.resolve({ status: `stopped after ${MAX_REQUESTS} requests` });
  });
  await client.request("turn/start", { threadId, input: [{ type: "text", text }] });
  const { status, error } = await ended.promise;
  return { answer, usage, items, failure: status === "completed" ? undefined : (error?.message ?? status) };
}

export async function runTask(task: Task, toolMode: Mode, { model, baseUrl, apiKey }: Endpoint): Promise<Run> {
  await using cleanUp = new AsyncDisposableStack();
  const root = realpathSync(mkdtempSync(path.join(tmpdir(), "code-mode-task-")));
  cleanUp.defer(() => rmSync(root, { recursive: true, force: true, maxRetries: 3 }));
  const { cwd, config, readChanges } = layOut(root, task);
  const settings = Settings.parse({ model, toolMode, "approvals.policy": "never", "host.whenUnavailable": "fail" });
  const server = new AppServer({
    home: path.join(root, "home"),
    binDir: path.resolve(import.meta.dirname, "../../../dist/bin"),
    settings: () => settings,
    resolveModel: (id) => resolveSdkModel(id, { apiKey: () => Promise.resolve(apiKey), baseUrl: () => baseUrl }),
    remote: { confirm: () => Promise.resolve(false), token: () => Promise.resolve(undefined) },
    mcp: { configFiles: [config] },
    isTrusted: () => true,
    unattended: true,
    dialect: (connection, app) => new CodexDialect(connection, app),
    hidden: [],
    log: { info() {}, warn() {}, error() {} },
  });
  cleanUp.defer(() => server.close());
  const client = server.connectInProcess();
  await client.request("initialize", { clientInfo: { name: "bench", version: "1" } });
  await serversReady(client, cwd);

  const { answer, usage, items, failure } = await runTurn(client, cwd, task.prompt);
  try {
    if (!failure) task.check({ cwd, answer, changes: readChanges() });
    return { usage, items, failure };
  } catch (error) {
    return { usage, items, failure: messageOf(error) };
  }
}
