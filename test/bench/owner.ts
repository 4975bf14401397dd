// Times cells through a real owner and the built host: the gate, the journal and the tools all count.
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { mkdirSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import path from "node:path";
import { Settings } from "../../src/protocol/settings.ts";
import { AppServer } from "../../src/server/app-server.ts";

const FILES = 5000;
const names = `Array.from({ length: ${FILES} }, (_, n) => "files/" + n)`;
const median = (times: number[]) => times.toSorted((one, other) => one - other)[times.length >> 1];

async function openThread(root: string, cwd: string) {
  const settings = Settings.parse({});
  const server = new AppServer({
    home: path.join(root, "home"),
    binDir: path.resolve(import.meta.dirname, "../../dist/bin"),
    settings: () => settings,
    resolveModel: () => Promise.reject(new Error("The benchmark has no model.")),
    remote: { confirm: () => Promise.resolve(false), token: () => Promise.resolve(undefined) },
    isTrusted: () => true,
    hidden: [],
    log: { info() {}, warn() {}, error() {} },
  });
  const client = server.connectInProcess();
  await client.request("initialize", { clientInfo: { name: "bench", version: "1" } });
  const threadId = (await client.request("thread/start", { cwd })).thread.id;
  let ended = Promise.withResolvers<any>();
  client.listen((events) => {
    for (const { method, params } of events) {
      if (method === "item/completed" && params.item.type === "cell") ended.resolve(params.item);
      if (method === "approval/requested") ended.reject(new Error(params.approval.reason));
    }
  });
  return {
    async time(source: string, expected: string) {
      ended = Promise.withResolvers();
      const began = performance.now();
      await client.request("cell/run", { threadId, source });
      const { output, error } = await ended.promise;
      const elapsed = performance.now() - began;
      assert.deepEqual([error, output[0]?.text], [null, expected]);
      return elapsed;
    },
    [Symbol.asyncDispose]: () => server.close(),
  };
}

/** The script times itself, so that Node's start does not count. */
function plainRead(cwd: string) {
  const script = `import { readFile } from "node:fs/promises"; const began = performance.now();
    await Promise.all(${names}.map((name) => readFile(name, "utf8"))); console.log(String(performance.now() - began))`;
  return Number(execFileSync(process.execPath, ["--input-type=module", "-e", script], { cwd, encoding: "utf8" }));
}

export async function benchOwner(print: (name: string, ...columns: string[]) => void) {
  const root = mkdtempSync(path.join(tmpdir(), "code-mode-bench-"));
  const cwd = path.join(root, "work");
  mkdirSync(path.join(cwd, "files"), { recursive: true });
  for (let n = 0; n < FILES; n++) writeFileSync(path.join(cwd, "files", `${n}`), `${n}\n`.padStart(1000, "."));
  writeFileSync(path.join(cwd, "source"), `${"a line of the file\n".repeat(200)}0\n`);
  try {
    await using thread = await openThread(root, cwd);
    const sample = async (count: number, once: (n: number) => Promise<number>) => {
      const times: number[] = [];
      for (let n = 0; n <= count; n++) times.push(await once(n));
      return median(times.slice(1));
    };
    const row = (name: string, ms: number, limit: number) =>
      print(name, `${ms.toFixed(2)} ms`, `${limit.toFixed(2)} ms`);
    print("\nMedian, through the owner and host ", "ours", "at most");

    const plain: number[] = [];
    const read = `text((await Promise.all(${names}.map((path) => tools.read_file({ path })))).join("").length)`;
    const reading = await sample(7, () => (plain.push(plainRead(cwd)), thread.time(read, `${FILES * 1000}`)));
    row("5,000 reads, against 3 x plain Node", reading, 3 * median(plain));

    const patch = (n: number) => `*** Begin Patch\n*** Update File: source\n-${n}\n+${n + 1}\n*** End Patch`;
    const patching = await sample(51, (n) =>
      thread.time(patch(n), "Success. Updated the following files:\nM source\n"),
    );
    assert.ok(readFileSync(path.join(cwd, "source"), "utf8").endsWith("\n52\n"));
    row("a cell with one patch", patching, 9);

    const command = (n: number) => `text((await tools.exec_command({ cmd: "echo ${n}" })).output)`;
    row("a cell with a sandboxed echo", await sample(51, (n) => thread.time(command(n), `${n}\n`)), 22);
  } finally {
    rmSync(root, { recursive: true, force: true });
  }
}
