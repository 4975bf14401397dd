// A real owner in this process, with the built host and a mock model: the gate, the journal and the tools all count.
import assert from "node:assert/strict";
import { mkdirSync, mkdtempDisposableSync, realpathSync } from "node:fs";
import { tmpdir } from "node:os";
import path from "node:path";
import { resolveSdkModel } from "../../src/models/providers.ts";
import { Settings } from "../../src/protocol/settings.ts";
import { AppServer, type AppServerPorts } from "../../src/server/app-server.ts";
import { BIN_DIR } from "../host/harness.ts";
import { startMockModel } from "../support/mock-model.ts";

export function makeFolders() {
  const scratch = mkdtempDisposableSync(path.join(realpathSync(tmpdir()), "code-mode-bench-"));
  const [home, cwd] = ["home", "work"].map((name) => path.join(scratch.path, name));
  for (const folder of [home, cwd]) mkdirSync(folder);
  return { home, cwd, [Symbol.dispose]: scratch.remove };
}

export async function openThread(
  { home, cwd }: { home: string; cwd: string },
  chosen: Partial<Settings> = {},
  ports: Partial<AppServerPorts> = {},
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
    hidden: [],
    log: { info() {}, warn() {}, error() {} },
    ...ports,
  });
  const client = server.connectInProcess();
  await client.request("initialize", { clientInfo: { name: "bench", version: "1" } });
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
      await server.close();
      await model[Symbol.asyncDispose]();
    },
  };
}
