// One session of Codex's real terminal interface with the built app server and a mock model. `tui.codex.ts` runs it in
// a network namespace: node tui-session.ts CODEX FOLDER. What was said on the wire is left in FOLDER/wire.json.
import assert from "node:assert/strict";
import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync, mkdirSync, readFileSync, writeFileSync } from "node:fs";
import type { AddressInfo } from "node:net";
import { networkInterfaces } from "node:os";
import path from "node:path";
import { createInterface } from "node:readline";
import { setTimeout } from "node:timers/promises";
import { WebSocket, WebSocketServer } from "ws";
import { startMockModel } from "../../support/mock-model.ts";

const PATIENCE_MS = 60_000;

assert.deepEqual(Object.keys(networkInterfaces()), ["lo"], "this must run where only loopback exists");
const [codex, root] = process.argv.slice(2);
const [home, codexHome, cwd] = ["home", "codex", "workspace"].map((name) => path.join(root, name));
for (const folder of [path.join(home, "rules"), codexHome, cwd]) mkdirSync(folder, { recursive: true });
writeFileSync(path.join(home, "rules/default.rules"), 'prefix_rule(pattern=["touch"], decision="prompt")\n');
// Text that is typed at once would be taken for a paste, and its Enter for a new line.
const config = "disable_paste_burst = true\ncheck_for_update_on_startup = false\n[tui]\nanimations = false\n";
writeFileSync(path.join(codexHome, "config.toml"), config);
const env = { PATH: process.env.PATH, HOME: root, LANG: "C.UTF-8", CODE_MODE_SERVER_TOKEN: "test-token" };

const model = await startMockModel();
const server = spawn(
  path.resolve(import.meta.dirname, "../../../dist/bin/code-mode"),
  ["app-server", "--listen", "ws://127.0.0.1:0", "--model", "openai/gpt-5.5", "--base-url", model.url],
  { cwd, env: { ...env, CODE_MODE_HOME: home, OPENAI_API_KEY: "test-key" }, stdio: ["ignore", "pipe", "inherit"] },
);
const [url] = await once(createInterface({ input: server.stdout }), "line", {
  signal: AbortSignal.timeout(PATIENCE_MS),
});

/** Each connection's messages, which pass through here unchanged. */
const wire: { sent: any[]; got: any[] }[] = [];
const relay = new WebSocketServer({ host: "127.0.0.1", port: 0 }).on("connection", (tui, { headers }) => {
  const [sent, got] = [[], []];
  wire.push({ sent, got });
  const ours = new WebSocket(url, { headers: { authorization: headers.authorization } });
  const opened = once(ours, "open");
  tui.on("message", (data: Buffer) => {
    sent.push(JSON.parse(data.toString()));
    void opened.then(() => ours.send(data.toString()));
  });
  ours.on("message", (data: Buffer) => got.push(JSON.parse(data.toString())) && tui.send(data.toString()));
  tui.on("close", () => ours.terminate()).on("error", () => {});
});
await once(relay, "listening");

const tmux = (...args: string[]) =>
  execFileSync("tmux", ["-S", path.join(root, "tmux"), "-f", "/dev/null", ...args], {
    env: { ...env, CODEX_HOME: codexHome },
    encoding: "utf8",
  });
let session = "";
const screen = () => tmux("capture-pane", "-p", "-J", "-t", session);

async function until(what: string, holds: () => unknown) {
  for (const deadline = Date.now() + PATIENCE_MS; !holds(); await setTimeout(50))
    assert.ok(Date.now() < deadline, `Still waiting for ${what}. The screen:\n${screen()}`);
}
const shows = (pattern: RegExp) => until(String(pattern), () => pattern.test(screen()));
/** What the newest terminal was told of its thread. It also opens one of its own, to make a title. */
const told = (method: string) =>
  wire
    .at(-1)
    .got.filter((each) => each.method === method && each.params.threadId === (threadId ?? each.params.threadId));
let threadId: string | undefined;
async function modelRequest() {
  const seen = answered++;
  await until("a request to the model", () => model.requests.length > seen);
  return model.requests[seen];
}
let answered = 0;

async function attach(name: string, ...args: string[]) {
  const remote = ["--remote", `ws://127.0.0.1:${(relay.address() as AddressInfo).port}`];
  const command = [codex, ...args, ...remote, "--remote-auth-token-env", "CODE_MODE_SERVER_TOKEN"];
  // The shell keeps the last screen in sight if Codex exits.
  tmux(
    "new-session",
    "-d",
    "-s",
    (session = name),
    "-x",
    "160",
    "-y",
    "100",
    "-c",
    cwd,
    "sh",
    "-c",
    '"$@"; read _',
    "sh",
    ...command,
  );
}

async function type(text: string) {
  tmux("send-keys", "-t", session, "-l", text);
  await shows(new RegExp(`› ${text}`));
  tmux("send-keys", "-t", session, "Enter");
}
const press = (key: string) => tmux("send-keys", "-t", session, key);
const idle = () =>
  until(
    "the turn to end",
    () => told("thread/status/changed").at(-1)?.params.status.type === "idle" && !/esc to interrupt/i.test(screen()),
  );

try {
  await attach("first", "--sandbox", "workspace-write");
  await shows(/openai\/gpt-5\.5/);
  await type("Make the marker");
  (await modelRequest()).exec(`await tools.write_file({ path: "notes.txt", content: "first note\\n" });
    await tools.exec_command({ cmd: "touch marker && echo 'it is made'" }); text(6 * 7)`);
  await shows(/notes\.txt[^]*\$ touch marker && echo 'it is made'[^]*Yes, proceed/);
  assert.ok(!existsSync(path.join(cwd, "marker")), "the command ran before it was allowed");
  press("y");
  const afterCell = await modelRequest();
  assert.match(afterCell.lastOutput, /42/);
  assert.ok(existsSync(path.join(cwd, "marker")));
  assert.equal(readFileSync(path.join(cwd, "notes.txt"), "utf8"), "first note\n");
  afterCell.say("The answer is forty-two.");
  await shows(/The answer is forty-two\./);
  threadId = told("turn/started")[0].params.threadId;
  await idle();

  await type("Now wait");
  (await modelRequest()).exec('await tools.exec_command({ cmd: "echo waiting; sleep 600" })');
  await until("the command's output", () =>
    told("item/commandExecution/outputDelta").some(({ params }) => /waiting/.test(params.delta)),
  );
  await shows(/sleep 600[^]*esc to interrupt/i);
  await type("And mind the tests");
  const steered = await modelRequest();
  assert.match(JSON.stringify(steered.body.input), /And mind the tests/);
  steered.stream().text("Minding them.\n\n");
  await shows(/And mind the tests[^]*Minding them\./);
  press("Escape");
  await until("the interruption", () => told("turn/completed").at(-1).params.turn.status === "interrupted");
  await shows(/interrupted/i);
  await idle();

  // The terminal goes away with a question open, and the one that resumes the thread is asked again.
  await type("Read the private file");
  writeFileSync(path.join(cwd, ".env"), "COLOUR=green\n");
  (await modelRequest()).exec('text(await tools.read_file({ path: ".env" }))');
  await shows(/Read this path\?[^]*Yes, proceed/);
  const first = session;
  tmux("new-session", "-d", "-s", "spare");
  tmux("kill-session", "-t", first);
  await attach("second", "resume", threadId);
  await shows(/The answer is forty-two\.[^]*Read this path\?[^]*\.env[^]*Yes, proceed/);
  press("y");
  const afterRead = await modelRequest();
  assert.match(afterRead.lastOutput, /COLOUR/);
  writeFileSync(
    path.join(cwd, "client.cjs"),
    `require("net").connect(${new URL(model.url).port}, "127.0.0.1").resume()`,
  );
  afterRead.exec(`await tools.exec_command({ cmd: "${process.execPath} client.cjs" });
    await tools.write_file({ path: "../outside.txt", content: "beyond the workspace\\n" })`);
  await shows(/network access to "localhost:\d+"[^]*Connect to this local port\?[^]*No, continue/);
  press("d");
  await shows(/\+beyond the workspace[^]*make the following edits[^]*Yes, proceed/);
  press("y");
  (await modelRequest()).say("It was read.");
  assert.ok(existsSync(path.join(root, "outside.txt")));
  await shows(/It was read\./);
  await idle();

  await type("What was the answer");
  const last = await modelRequest();
  assert.match(JSON.stringify(last.body.input), /forty-two[^]*What was the answer/);
  last.say("Still forty-two.");
  await shows(/Still forty-two\./);
  assert.equal(model.requests.length, answered, "the terminal made a request to the model of its own");
  assert.deepEqual(told("thread/settings/updated"), [], "resuming changed the thread's settings");
  if (process.env.CODE_MODE_DEBUG) console.log(screen());
} finally {
  writeFileSync(path.join(root, "wire.json"), JSON.stringify(wire));
  tmux("kill-server");
  server.kill();
  await once(server, "close");
  relay.close();
  await model[Symbol.asyncDispose]();
}
