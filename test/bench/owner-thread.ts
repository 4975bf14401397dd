// A real owner in this process, with the built host and a mock model: the gate, the journal and the tools all count.
import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdirSync, mkdtempDisposableSync, realpathSync } from "node:fs";
import { tmpdir } from "node:os";
import path from "node:path";
import { createInterface } from "node:readline";
import { CodexDialect } from "../../src/frontends/codex/dialect.ts";
import { resolveSdkModel } from "../../src/models/providers.ts";
import { AppClient } from "../../src/protocol/app/client.ts";
import { Settings } from "../../src/protocol/app/settings.ts";
import { AppServer, type AppServerOptions } from "../../src/server/app-server.ts";
import { BIN_DIR } from "../host/harness.ts";
import { type MockModel, startMockModel } from "../support/mock-model.ts";

export function makeFolders() {
  const scratch = mkdtempDisposableSync(path.join(realpathSync(tmpdir()), "code-mode-bench-"));
  const [home, cwd] = ["home", "work"].map((name) => path.join(scratch.path, name));
  for (const folder of [home, cwd]) mkdirSync(folder);
  return { home, cwd, [Symbol.dispose]: scratch.remove };
}

export async function openThread(
  { home, cwd }: { home: string; cwd: string },
  chosen: Partial<Settings> = {},
  ports: Partial<AppServerOptions> = {},
) {
  const model = await startMockModel();
  const settings = Settings.parse({ model: "openai/gpt-5.5", contextTokens: 10_000_000, ...chosen });
  const server = new AppServer({
    home,
    binDir: BIN_DIR,
    settings: () => settings,
    resolveModel: (id) => resolveSdkModel(id, { apiKey: async () => "unused", baseUrl: () => model.url }),
    remote: { confirm: async () => true, token: async () => undefined },
    isTrusted: () => true,
    dialect: (connection, app) => new CodexDialect(connection, app),
    hidden: [],
    log: { info() {}, warn() {}, error() {} },
    ...ports,
  });
  return startThread(server.connectInProcess(), model, cwd, () => server.close());
}

/** The same through `code-mode app-server`, in a process of its own. */
export async function openTerminalThread({ home, cwd }: { home: string; cwd: string }) {
  const model = await startMockModel();
  const env = { ...process.env, CODE_MODE_HOME: home, OPENAI_API_KEY: "unused" };
  const args = ["app-server", "--model", "openai/gpt-5.5", "--base-url", model.url];
  const child = spawn(path.join(BIN_DIR, "code-mode"), args, { cwd, env, stdio: ["pipe", "pipe", "inherit"] });
  const client = new AppClient((request) => void child.stdin.write(`${JSON.stringify(request)}\n`));
  createInterface({ input: child.stdout }).on("line", (line) => client.receive([JSON.parse(line)]));
  return startThread(client, model, cwd, () => (child.stdin.end(), once(child, "close")));
}

async function startThread(client: AppClient, model: MockModel, cwd: string, close: () => Promise<unknown>) {
  await client.request("initialize", { clientInfo: { name: "bench", version: "1" }, capabilities: { cells: true } });
  const threadId = (await client.request("thread/start", { cwd })).thread.id;
  let [cell, turn] = [Promise.withResolvers<any>(), Promise.withResolvers<any>()];
  client.listen((events) => {
    for (const { method, params } of events) {
      if (method === "item/completed" && params.item.type === "cell") cell.resolve(params.item);
      if (method === "turn/completed") turn.resolve(params.turn);
      if (method === "approval/requested") assert.fail(params.approval.reason);
    }
  });
  const request = (method: any, params = {}): Promise<any> => client.request(method, { threadId, ...params });

  /** Starts a turn with this request, and plays a model that writes these cells. Gives the last one's output. */
  async function play(method: string, params: object, cells: string[] = []) {
    turn = Promise.withResolvers();
    await request(method, params);
    let asked = await model.next();
    for (const source of cells) asked = (asked.exec(source), await model.next());
    asked.say("Done.");
    assert.equal((await turn.promise).status, "completed");
    model.requests.length = 0;
    return asked.lastOutput;
  }

  return {
    client,
    request,
    /** Runs a cell by hand, and checks what it prints first. */
    async run(source: string, expected: unknown) {
      cell = Promise.withResolvers();
      await request("cell/run", { source });
      const { output, error } = await cell.promise;
      assert.deepEqual([error, output[0]?.text], [null, String(expected)]);
    },
    turn: (...cells: string[]) => play("turn/start", { input: [{ type: "text", text: "Go." }] }, cells),
    compact: () => play("thread/compact/start", {}),
    async [Symbol.asyncDispose]() {
      await close();
      await model[Symbol.asyncDispose]();
    },
  };
}
