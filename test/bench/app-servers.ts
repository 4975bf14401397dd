// Whole tasks through our app server and Codex's, each in its default sandbox, with one scripted model.
import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdirSync, mkdtempDisposableSync, readFileSync, writeFileSync } from "node:fs";
import { networkInterfaces, tmpdir } from "node:os";
import path from "node:path";
import { createInterface } from "node:readline";
import { provideCodex } from "../../scripts/codex.ts";
import { AppClient } from "../../src/protocol/app/client.ts";
import { BIN_DIR } from "../host/harness.ts";
import { type MockRequest, startMockModel } from "../support/mock-model.ts";
import { type BenchOptions, ms, print, printMean, range, takeTurns, time, verdict } from "./table.ts";

assert.deepEqual(Object.keys(networkInterfaces()), ["lo"], "Codex is only run where it can reach nothing.");

/** Gives the command that starts an app server. */
export type Side = (home: string, modelUrl: string) => string[];

export const ours: Side = (_, modelUrl) => [
  path.join(BIN_DIR, "code-mode"),
  ...`app-server --model openai/gpt-5.5 --base-url ${modelUrl} --approvals never`.split(" "),
];

export const codex: Side = (home, modelUrl) => {
  const config = `model = "gpt-5.5"
    model_provider = "scripted"
    approval_policy = "never"
    sandbox_mode = "workspace-write"
    features = { code_mode = true, apps = false, plugins = false }
    agents.max_threads = 32
    model_providers.scripted = { name = "scripted", base_url = "${modelUrl}", wire_api = "responses" }`;
  writeFileSync(path.join(home, "config.toml"), config);
  return [provideCodex().cli, "app-server"];
};

interface ThreadOptions {
  /** Takes the requests of child agents, and says whether one was. */
  servesAgent?: (request: MockRequest) => boolean;
  /** Default: a new, empty one. */
  folder?: string;
}

export async function startThread(side: Side, { servesAgent, folder }: ThreadOptions = {}) {
  await using cleanUp = new AsyncDisposableStack();
  const root = cleanUp.use(mkdtempDisposableSync(path.join(tmpdir(), "code-mode-bench-"))).path;
  const [home, cwd] = [path.join(root, "home"), folder ?? path.join(root, "project")];
  for (const each of [home, cwd]) mkdirSync(each, { recursive: true });
  const model = cleanUp.use(await startMockModel());
  const env = { PATH: process.env.PATH, HOME: home, CODEX_HOME: home, CODE_MODE_HOME: home, OPENAI_API_KEY: "unused" };
  const [program, ...args] = side(home, model.url);
  const child = spawn(program, args, { cwd, env, stdio: ["pipe", "pipe", "ignore"] });
  const closed = once(child, "close");
  child.on("exit", (code) => assert.ok(child.killed, `${program} exited by itself, with code ${code}.`));
  cleanUp.defer(async () => {
    child.kill();
    await closed;
  });

  const send = (message: object) => void child.stdin.write(`${JSON.stringify(message)}\n`);
  const client = new AppClient(send);
  createInterface({ input: child.stdout }).on("line", (line) => client.receive([JSON.parse(line)]));
  let completed = Promise.withResolvers<string>();
  await client.request("initialize", { clientInfo: { name: "bench", version: "1" } });
  send({ method: "initialized" });
  const threadId = (await client.request("thread/start", { cwd })).thread.id;
  client.listen(([{ method, params }]) => {
    if (method === "turn/completed" && params.threadId === threadId) completed.resolve(params.turn.status);
  });
  async function next() {
    for (;;) {
      const request = await model.next();
      if (!servesAgent?.(request)) return request;
    }
  }

  /** Plays a model that writes these cells, and polls one that is still running as models do. Gives their outputs. */
  async function turn(...cells: string[]) {
    completed = Promise.withResolvers();
    await client.request("turn/start", { threadId, input: [{ type: "text", text: "Go." }] });
    let request = await next();
    const outputs: string[] = [];
    for (const source of cells) {
      request.exec(source);
      for (let running; (running = /running with cell ID (\S+)/.exec((request = await next()).lastOutput));)
        request.call("wait", { cell_id: running[1] });
      outputs.push(request.lastOutput);
    }
    request.say("Done.");
    assert.equal(await completed.promise, "completed");
    return outputs;
  }
  const file = (n: number) => path.join(cwd, `f${n}.txt`);
  return Object.assign(cleanUp.move(), { turn, file, client, pid: child.pid!, requests: model.requests });
}

type Task = (thread: Awaited<ReturnType<typeof startThread>>) => Promise<void>;

function tasksFor(steps: number, commands: number, patches: number): Record<string, Task> {
  const read =
    "const read = async (n) => Number((await tools.exec_command({ cmd: `head -1 f${n}.txt`, login: false })).output);";
  const sumOfFiles =
    (source: string): Task =>
    async ({ turn }) =>
      assert.match((await turn(read + source))[0], new RegExp(`sum ${(commands * (commands - 1)) / 2}\\b`));
  return {
    async [`${steps} turns with no tool`]({ turn }) {
      for (let n = 0; n < steps; n++) await turn();
    },
    async [`${steps} small cells in one turn`]({ turn }) {
      const outputs = await turn(...range(steps, (n) => `text("got " + ${n} * 2)`));
      outputs.forEach((output, n) => assert.match(output, new RegExp(`got ${n * 2}\\b`)));
    },
    [`${commands} commands, one by one`]: sumOfFiles(
      `let sum = 0; for (let n = 0; n < ${commands}; n++) sum += await read(n); text("sum " + sum)`,
    ),
    [`${commands} commands at once`]: sumOfFiles(
      `text("sum " + (await Promise.all(Array.from({ length: ${commands} }, (_, n) => read(n)))).reduce((a, b) => a + b))`,
    ),
    async [`${patches} patches in one cell`]({ turn, file }) {
      await turn(String.raw`for (let n = 0; n < ${patches}; n++)
        await tools.apply_patch("*** Begin Patch\n*** Update File: f" + n + ".txt\n@@\n-old\n+new\n*** End Patch")`);
      range(patches, (n) => assert.equal(readFileSync(file(n), "utf8"), `${n}\nnew\n`));
    },
  };
}

/** Each sample has a new server, and follows one turn that is not measured. */
export async function benchAppServers({ seed, quick }: BenchOptions) {
  const [steps, commands, patches] = [30, 60, 150].map((size) => size + (seed % 7));
  const ratios: number[] = [];
  print("Median", "ours", "Codex", "ratio");
  for (const [name, task] of Object.entries(tasksFor(steps, commands, patches))) {
    const [own, theirs] = await takeTurns([ours, codex], quick ? 1 : 3, async (side) => {
      await using thread = await startThread(side);
      range(patches, (n) => writeFileSync(thread.file(n), `${n}\nold\n`));
      await thread.turn('text("warm")');
      return await time(() => task(thread));
    });
    ratios.push(theirs / own);
    print(name, ms(own), ms(theirs), (theirs / own).toFixed(2));
  }
  printMean("on whole tasks", ratios, 5);
  verdict("no row under 2x", `${Math.min(...ratios).toFixed(2)}x`, Math.min(...ratios) >= 2);
}

/** Nothing here is timed, so both wait at once. */
export async function benchLongCommand() {
  async function requestsOf(side: Side) {
    await using thread = await startThread(side);
    const [output] =
      await thread.turn(`let result = await tools.exec_command({ cmd: "sleep 75; echo over", login: false });
      while (result.session_id !== undefined) result = await tools.write_stdin({ session_id: result.session_id });
      text(result.output)`);
    assert.match(output, /over/);
    return thread.requests.length;
  }
  print("Model requests", "ours", "Codex", "ratio");
  const [own, theirs] = await Promise.all([ours, codex].map(requestsOf));
  print("a command that takes 75 s", `${own}`, `${theirs}`, (theirs / own).toFixed(2));
}
