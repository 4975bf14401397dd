// Times listing and opening threads at two sizes. Each figure is the first request of a fresh process.
import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { randomUUID } from "node:crypto";
import { once } from "node:events";
import { appendFileSync, cpSync, mkdirSync, mkdtempSync, realpathSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import path from "node:path";
import { createInterface } from "node:readline";
import { AppClient } from "../../src/protocol/app/client.ts";
import type { ThreadId } from "../../src/protocol/ids.ts";

const SAMPLES = 7;
const ITEMS_PER_TURN = 10;
/** As much as a writer leaves after its last checkpoint when it is killed. */
const TURNS_AFTER_CHECKPOINT = 8;

const lines = (records: object[]) => records.map((record) => `${JSON.stringify(record)}\n`).join("");
const event = (method: string, params: object) => ({ type: "event", event: { method, params } });

/** A message, a cell with seven calls, and a reply. */
function turn(n: number) {
  const [turnId, cellId, call] = [randomUUID(), String(n + 1), `call_${n}`];
  const times = { status: "completed", error: null, startedAtMs: 0, durationMs: 1 };
  const content = [{ type: "text", text: `Look at part ${n} of the project, and say what it does.` }];
  const read = { type: "toolCall", cellId, tool: "read_file", subject: "src/index.ts", readOnly: true, ...times };
  const items = [
    { type: "userMessage", content },
    { type: "cell", cellId, generation: 1, author: "model", source: "text(1)", output: content, ...times },
    ...Array.from({ length: ITEMS_PER_TURN - 3 }, () => read),
    { type: "agentMessage", text: "It reads the files and prints their sizes." },
  ].map((item) => ({ turnId, item: { ...item, id: randomUUID() } }));
  const messages = [
    { role: "user", content },
    { role: "assistant", model: "m", content: [{ type: "toolCall", id: call, name: "exec", inputJson: "{}" }] },
    { role: "tool", callId: call, name: "exec", content, isError: false },
  ];
  return [
    { ...event("turn/started", { turn: { id: turnId, status: "inProgress", error: null } }), atMs: Date.now() },
    ...items.flatMap((params) => [event("item/started", params), event("item/completed", params)]),
    ...messages.map((message) => ({ type: "message", message })),
    event("turn/completed", { turn: { id: turnId, status: "completed", error: null } }),
  ];
}

const turns = (count: number, first = 0) => Array.from({ length: count }, (_, n) => turn(first + n)).flat();

export function writeThread(home: string, turnCount: number, cwd = home) {
  const id = randomUUID() as ThreadId;
  const journal = path.join(home, "threads", id, "journal.jsonl");
  mkdirSync(path.dirname(journal), { recursive: true });
  writeFileSync(journal, lines([{ version: 1, id, cwd, createdAt: 0 }, ...turns(turnCount)]));
  return { id, journal };
}

async function timeInFreshProcess(home: string, work: (client: AppClient) => Promise<unknown>) {
  const program = path.resolve(import.meta.dirname, "../../dist/bin/code-mode");
  const env = { ...process.env, CODE_MODE_HOME: home };
  const child = spawn(program, ["app-server"], { cwd: home, env, stdio: ["pipe", "pipe", "inherit"] });
  const client = new AppClient((request) => void child.stdin.write(`${JSON.stringify(request)}\n`));
  createInterface({ input: child.stdout }).on("line", (line) => client.receive([JSON.parse(line)]));
  try {
    await client.request("initialize", { clientInfo: { name: "bench", version: "1" }, capabilities: { cells: true } });
    const began = performance.now();
    await work(client);
    return performance.now() - began;
  } finally {
    child.stdin.end();
    await once(child, "close");
  }
}

async function median(sample: () => Promise<number>) {
  const times: number[] = [];
  while (times.length < SAMPLES) times.push(await sample());
  return times.toSorted((one, other) => one - other)[SAMPLES >> 1];
}

async function measure(root: string, threads: number, items: number) {
  const [many, long, crashed] = ["many", "long", "crashed"].map((name) => path.join(root, `${name}-${threads}`));
  for (let n = 0; n < threads; n++) writeThread(many, 1);
  const { id: threadId, journal } = writeThread(long, items / ITEMS_PER_TURN);
  const list = (params: object, length: number) => async (client: AppClient) =>
    assert.equal((await client.request("thread/list", params)).data.length, length);
  const open = async (client: AppClient) => {
    const { snapshot } = await client.request("thread/resume", { threadId });
    assert.ok(snapshot.entries.length > 100 && snapshot.entries.every(({ done }) => done));
  };
  const rebuilds = {
    "list, with the index deleted": await timeInFreshProcess(many, list({}, 100)),
    "open, with the checkpoint deleted": await timeInFreshProcess(long, open),
  };
  const times = {
    "list the newest 100": await median(() => timeInFreshProcess(many, list({}, 100))),
    open: await median(() => timeInFreshProcess(long, open)),
    "open, then read the store": await median(() =>
      timeInFreshProcess(long, async (client) => {
        await open(client);
        await assert.rejects(client.request("store/read", { threadId, key: "none" }), /no key/);
      }),
    ),
    "search with no match": await median(() => timeInFreshProcess(many, list({ searchTerm: "zebra" }, 0))),
  };
  appendFileSync(journal, lines(turns(TURNS_AFTER_CHECKPOINT, items).slice(0, -6)));
  const afterKill = await median(() => {
    rmSync(crashed, { recursive: true, force: true });
    cpSync(long, crashed, { recursive: true });
    return timeInFreshProcess(crashed, open);
  });
  return { ...times, "open after a kill": afterKill, ...rebuilds };
}

export async function benchThreads(print: (name: string, ...columns: string[]) => void) {
  const root = realpathSync(mkdtempSync(path.join(tmpdir(), "code-mode-bench-")));
  try {
    const [small, large] = [await measure(root, 500, 2000), await measure(root, 5000, 20_000)];
    print("\n5,000 threads, or 20,000 items     ", "a tenth", "full size");
    for (const [name, ms] of Object.entries(small)) print(name, `${ms.toFixed(1)} ms`, `${large[name].toFixed(1)} ms`);
  } finally {
    rmSync(root, { recursive: true, force: true });
  }
}
