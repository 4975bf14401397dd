import { spawnSync } from "node:child_process";
import { existsSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { createServer } from "node:http";
import path from "node:path";
import { expect, test } from "vitest";
import { ALL_COMMANDS } from "../../../src/frontends/terminal/flags.ts";
import { appServer, stdioClient } from "../../server/support.ts";
import { startMockModel } from "../../support/mock-model.ts";
import { BIN, scratchFolders, startOwner } from "../../support/owner.ts";
import { serve } from "../../support/servers.ts";
import { codeMode } from "./support.ts";

test("run takes files and stdin as cells of one session, and prints their output whole", async () => {
  const folders = scratchFolders();
  writeFileSync(path.join(folders.cwd, "a.js"), '\uFEFFstore("n", 21);\r\ntext("x".repeat(300_000));\r\n');
  const { code, stdout, stderr } = await codeMode(["run", "a.js", "-"], { folders, stdin: 'text(load("n") * 2)' })
    .result;
  expect({ code, stderr }).toEqual({ code: 0, stderr: "" });
  expect(stdout).toBe(`${"x".repeat(300_000)}\n42\n`);
});

test("a failed cell prints its error to stderr, exits 1, and the next file is not run", async () => {
  const folders = scratchFolders();
  writeFileSync(path.join(folders.cwd, "next.js"), 'text("next")');
  const result = await codeMode(["run", "-", "next.js"], {
    folders,
    stdin: 'text("before"); throw new Error("broken")',
  }).result;
  expect(result).toEqual({ code: 1, stdout: "before\n", stderr: expect.stringMatching(/^stdin: Error: broken/) });
});

test("a missing or unreadable file is found before any cell runs", async () => {
  const folders = scratchFolders();
  writeFileSync(path.join(folders.cwd, "wide.js"), Buffer.from("\uFEFFtext(1)", "utf16le"));
  for (const [file, cause] of [
    ["gone.js", /Cannot read gone.js/],
    ["wide.js", /wide.js is not UTF-8/],
  ] as const) {
    const result = await codeMode(["run", "-", file], { folders, stdin: "text(1)" }).result;
    expect(result).toEqual({ code: 1, stdout: "", stderr: expect.stringMatching(cause) });
  }
});

test("with no terminal, a denial names the option that allows it, and an install runs", async () => {
  const folders = scratchFolders();
  const host = `localhost:${await serve(createServer((_, response) => response.end("served\n")))}`;
  for (const name of ["a", "b"]) writeFileSync(path.join(folders.root, name), `${name}\n`);
  writeFileSync(path.join(folders.cwd, "npm"), `mkdir -p "$npm_config_cache" && curl -sS ${host}`, {
    mode: 0o755,
  });
  const cell = (cmd: string) => `text((await tools.exec_command({ cmd: "${cmd}" })).output)`;
  const run = (cmd: string, ...flags: string[]) =>
    codeMode(["run", ...flags, "-"], { folders, stdin: cell(cmd) }).result;

  expect((await run("cat ../a")).stderr).toContain(`add --allow-read ${folders.root}/a`);
  expect((await run("./npm install")).stderr).toContain(`add --allow-host ${host}`);
  const flags = ["--allow-read", "../a", "--allow-read=~/b", "--allow-host", "other.test", "--allow-host", host];
  expect(await run("cat ../a ../b; ./npm install", ...flags)).toEqual({
    code: 0,
    stdout: "a\nb\nserved\n",
    stderr: "",
  });
  expect((await run("./npm install", "--allow-host", "127.0.0.1")).stdout).toBe("served\n");
  expect((await run("cat ../a")).code).toBe(1);
  expect((await run("cat npm", "--private", "np*")).stdout).toMatch(/Permission denied[^]*private/);
});

test.for([
  ["--allow-host=https://a.test/", /no scheme/],
  ["--allow-host=*.test", /wildcard/],
  ["--allow-read=absent", /absent does not exist/],
  ["--allow-read=/", /no grant opens/],
] as const)("%s is refused with its cause", async ([flag, cause]) => {
  expect(await codeMode(["run", flag, "-"]).result).toMatchObject({ code: 2, stderr: expect.stringMatching(cause) });
});

test("a command runs in the sandbox, and with no terminal to ask on it may not leave it", async () => {
  const folders = scratchFolders();
  const stdin = `await tools.exec_command({ cmd: "touch inside" });
    await tools.exec_command({ cmd: "touch ../outside", sandbox_permissions: "require_escalated" })`;
  const made = () => ["inside", "../outside"].map((file) => existsSync(path.join(folders.cwd, file)));
  const denied = await codeMode(["run", "-"], { folders, stdin }).result;
  expect([denied.code, made()]).toEqual([1, [true, false]]);
  expect(denied.stderr).toMatch(/touch ..\/outside[^]*no terminal to ask on/);
  const allowed = await codeMode(["run", "--sandbox", "danger-full-access", "-"], { folders, stdin }).result;
  expect([allowed.code, made()]).toEqual([0, [true, true]]);
});

test("bad usage exits 2, with the cause and where to find help", async () => {
  const stderr = expect.stringMatching(/no command walk.*\nRun code-mode --help/);
  expect(await codeMode(["walk"]).result).toEqual({ code: 2, stdout: "", stderr });
});

test.each(["openai/gpt-5.5", "openai-compatible/local"])(
  "exec with %s prints the final message alone",
  async (name) => {
    await using model = await startMockModel();
    const { result } = codeMode(["exec", "--model", name, "--base-url", model.url, "What", "is", "it?"]);
    const first = await model.next();
    expect(JSON.stringify(first.body)).toContain("What is it?");
    const reply = first.stream();
    reply.text("Let me see.");
    reply.exec("text(6 * 7)");
    reply.end();
    const second = await model.next();
    second.say(`It is ${second.lastOutput.split("\n").at(-1)}.`);
    expect(await result).toEqual({
      code: 0,
      stdout: "It is 42.\n",
      stderr: expect.stringMatching(/^code-mode: Thread \S+\nLet me see.\ncode-mode: Tokens.* in 2 requests.\n$/),
    });
  },
);

test("--help lists the commands, and after one, its options alone", async () => {
  const [all, run] = await Promise.all([codeMode(["--help"]).result, codeMode(["run", "--help"]).result]);
  expect([all.code, run.code]).toEqual([0, 0]);
  for (const command of ALL_COMMANDS) expect(all.stdout).toContain(`  ${command}  `);
  expect([run.stdout.includes("--sandbox MODE"), run.stdout.includes("--resume")]).toEqual([true, false]);
});

test("a file with no end is refused", async () => {
  const result = await codeMode(["run", "/dev/zero"]).result;
  expect(result).toMatchObject({ code: 1, stderr: expect.stringMatching(/over the limit of 64 MiB/) });
});

test("a cell stops when its reader has had enough", async () => {
  const stdin = 'for (;;) { text("more"); await new Promise((resolve) => setTimeout(resolve, 5)); }';
  const { child, printed, result } = codeMode(["run", "-"], { stdin });
  await printed("more");
  child.stdout.destroy();
  expect(await result).toMatchObject({ code: 141, stderr: expect.stringMatching(/^stdin: code-mode was stopped/m) });
});

test.runIf(process.platform === "linux")("output that is lost to a full disk is a failure", () => {
  const { status, stderr } = spawnSync("sh", ["-c", '"$0" --version > /dev/full', path.join(BIN, "code-mode")]);
  expect([status, String(stderr)]).toEqual([1, expect.stringMatching(/^code-mode: The output cannot be written.*\n$/)]);
});

test("exec attaches stdin to a prompt that ends with -, and prints a reply that came in parts", async () => {
  await using model = await startMockModel();
  const args = ["exec", "--model", "openai/gpt-5.5", "--base-url", model.url, "Review this", "-"];
  const { result } = codeMode(args, { stdin: "+a new line" });
  const request = await model.next();
  expect(JSON.stringify(request.body.input)).toMatch(/Review this.*stdin.*\+a new line/);
  const reply = request.stream();
  reply.text("It adds a line.");
  reply.reason("Anything else?");
  reply.text("That is all.");
  reply.end();
  expect(await result).toMatchObject({ code: 0, stdout: "It adds a line.\n\nThat is all.\n" });
});

test("--base-url is for the provider of --model, and gets no other provider's key", async () => {
  await using model = await startMockModel();
  const folders = scratchFolders();
  const env = { OPENAI_COMPATIBLE_API_KEY: "another-key" };
  const client = stdioClient(appServer(["--model", "openai/x", "--base-url", model.url], { folders, env }));
  await client.initialize({ cells: true });
  const options = { model: "openai-compatible/other" };
  const { thread } = await client.call("thread/start", { cwd: folders.cwd, options });
  const turn = client.call("turn/start", { threadId: thread.id, input: [{ type: "text", text: "Hello" }] });
  await expect(turn).rejects.toThrow(/needs its server's base URL/);
});

test("exec --resume goes on in the last thread or a named one, and --plan holds for one run", async () => {
  await using model = await startMockModel();
  const folders = scratchFolders();
  const exec = (...args: string[]) =>
    codeMode(["exec", "--model", "openai/gpt-5.5", "--base-url", model.url, ...args], { folders }).result;
  async function tryToWrite(...args: string[]) {
    const result = exec(...args);
    (await model.next()).exec('await tools.write_file({ path: "a", content: "" })');
    const request = await model.next();
    request.say("Done.");
    const [, id] = /Thread (\S+)/.exec((await result).stderr);
    return { id, history: JSON.stringify(request.body.input), written: existsSync(path.join(folders.cwd, "a")) };
  }
  expect(await exec("--resume", "Hello")).toMatchObject({
    code: 1,
    stderr: expect.stringMatching(/no thread to resume/),
  });
  const planned = await tryToWrite("--plan", "Propose it");
  expect(planned.written).toBe(false);
  expect(await tryToWrite("--resume", "Do it")).toEqual({
    id: planned.id,
    written: true,
    history: expect.stringMatching(/Propose it.*Do it/),
  });
  expect((await tryToWrite("Something else")).id).not.toBe(planned.id);
  expect((await tryToWrite("--resume", planned.id, "Once more")).history).toMatch(/Do it.*Once more/);
});

test("exec --resume leaves a thread to the window that works in it unless told to take it, and its options win", async () => {
  const owner = await startOwner();
  const thread = await owner.newThread();
  await owner.client.request("thread/configure", { threadId: thread.id, options: { sandbox: "danger-full-access" } });
  await thread.send("Work");
  await owner.model.next();
  const args = ["exec", "--model", "openai/gpt-5.5", "--base-url", owner.model.url, "--resume", thread.id, "Mine"];
  const refused = await codeMode(args, owner).result;
  expect(refused).toMatchObject({ code: 1, stderr: expect.stringMatching(/danger-full-access[^]*--take-over/) });

  const { result } = codeMode([...args, "--take-over", "--sandbox", "read-only"], owner);
  (await owner.model.next()).exec('await tools.write_file({ path: "a", content: "" })');
  (await owner.model.next()).say("\x1b]0;title\x07Taken.\x1b[2J");
  expect(await result).toMatchObject({ code: 0, stdout: "Taken.\n" });
  expect(existsSync(path.join(owner.cwd, "a"))).toBe(false);
});

test("exec --json prints the events, and a failed turn exits 1", async () => {
  await using model = await startMockModel();
  const { result } = codeMode(["exec", "--json", "--model", "openai/gpt-5.5", "--base-url", model.url, "-"], {
    stdin: "Hello",
  });
  (await model.next()).fail(401, "Incorrect API key");
  const { code, stdout, stderr } = await result;
  const events = stdout
    .trimEnd()
    .split("\n")
    .map((line) => JSON.parse(line));
  expect(events.find(({ method }) => method === "turn/completed").params.turn).toMatchObject({ status: "failed" });
  expect([code, stderr]).toEqual([1, expect.stringMatching(/key/)]);
});

test("Ctrl+C ends a busy cell and exits 130", async () => {
  const { child, printed, result } = codeMode(["run", "-"], { stdin: 'text("spinning"); while (true) {}' });
  await printed("spinning");
  child.kill("SIGINT");
  expect((await result).code).toBe(130);
});

test("after a kill in mid-command the editor opens the thread, tells what is unknown, and repeats nothing", async () => {
  await using model = await startMockModel();
  const folders = scratchFolders();
  const args = [
    "exec",
    "--json",
    "--sandbox",
    "danger-full-access",
    "--model",
    "openai/gpt-5.5",
    "--base-url",
    model.url,
    "Go",
  ];
  const { child, printed, result } = codeMode(args, { folders });
  (await model.next()).exec('store("kept", 1)');
  (await model.next()).exec(`await tools.write_file({ path: "a", content: "" });
    await tools.exec_command({ cmd: "echo once >> log; echo $((6 * 7))started; sleep 600" })`);
  await printed("42started");
  child.kill("SIGKILL");
  await result;

  const owner = await startOwner({}, folders);
  const thread = await owner.open(readdirSync(path.join(folders.home, "threads"))[0]);
  expect(thread.items("commandExecution")).toMatchObject([{ status: "failed", error: { code: "outcome_unknown" } }]);
  await thread.send("Go on");
  const request = await owner.model.next();
  expect(JSON.stringify(request.body.input)).toMatch(
    /Cell 2 was lost.*Finished.*write_file.*Outcome unknown.*exec_command/,
  );
  expect((await owner.step(request, 'text(load("kept"))')).lastOutput).toMatch(/Output:\n1$/);
  expect(readFileSync(path.join(folders.cwd, "log"), "utf8")).toBe("once\n");
});

test("exec exits 1 for a reply that is cut off, and keeps it off stdout", async () => {
  await using model = await startMockModel();
  const { result } = codeMode(["exec", "--model", "openai-compatible/x", "--base-url", model.url, "Go"]);
  const stream = (await model.next()).stream();
  stream.text("Hm.\n</think>\nHalf an ans");
  stream.end("length");
  expect(await result).toEqual({
    code: 1,
    stdout: "",
    stderr: expect.stringMatching(/words:\nHalf an ans\n.*cut off/),
  });
});

test("exec ends at its budget, says what it spent, and can be resumed", async () => {
  await using model = await startMockModel();
  const folders = scratchFolders();
  const exec = (...args) =>
    codeMode(["exec", "--model", "openai/gpt-5.5", "--base-url", model.url, ...args], { folders });
  const { result } = exec("--max-cost", "1", "Go");
  const reply = (await model.next()).stream();
  reply.exec("text(6 * 7)");
  reply.end("finished", { input: 4000, output: 30_000 });
  expect(await result).toMatchObject({
    code: 1,
    stderr: expect.stringMatching(/--max-cost[^]*for \$0\.92, in 1 request/),
  });

  const resumed = exec("--resume", "last", "Go on");
  const request = await model.next();
  expect(request.lastOutput).toContain("42");
  request.say("Done");
  expect((await resumed.result).code).toBe(0);
  expect((await exec("--max-cost", "0", "Go").result).code).toBe(2);
});
