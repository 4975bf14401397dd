import { writeFileSync } from "node:fs";
import path from "node:path";
import { expect, test } from "vitest";
import { BUILTIN_COMMANDS } from "../../../src/protocol/app/customisations.ts";
import { writeFiles } from "../../e2e/support/project.ts";
import { startMockModel } from "../../support/mock-model.ts";
import { scratchFolders } from "../../support/owner.ts";
import { codeMode, onTerminal } from "./support.ts";

const environmentFor = (model) => ({ CODE_MODE_MODEL: "openai/gpt-5.5", CODE_MODE_BASE_URL: model.url });

async function work(...flags: string[]) {
  await using model = await startMockModel();
  const { result } = codeMode(["exec", ...flags, "Go"], { env: environmentFor(model) });
  const reply = (await model.next()).stream();
  reply.text("First I\x1b[2J write.");
  reply.exec(`await tools.update_plan({ plan: [{ step: "Write", status: "in_progress" }] });
    await tools.write_file({ path: "a.txt", content: "1\\n2\\n" });
    await tools.read_file({ path: "a.txt" });
    await tools.exec_command({ cmd: "cp a.txt b.txt; exit 3" });`);
  reply.end();
  (await model.next()).say("Done.");
  const { stderr, ...rest } = await result;
  expect(rest).toEqual({ code: 0, stdout: "Done.\n" });
  return stderr.replace(/Thread \S+/, "Thread ID").replace(/Tokens: .*(for \$[\d.]+).*/, "Tokens");
}

test("stderr has the commentary, the plan, each edit and command, and at the end the files and the cost", async () => {
  expect(await work()).toBe(`code-mode: Thread ID
First I write.
Plan:
  [>] Write
A a.txt +2 -0
$ cp a.txt b.txt; exit 3
code-mode: "cp a.txt b.txt; exit 3" changed:
  A b.txt +2 -0
$ cp a.txt b.txt; exit 3 exited with code 3
code-mode: Changed 2 files, +4 -0:
  A a.txt +2 -0
  A b.txt +2 -0
code-mode: Tokens
`);
});

test("--quiet leaves the thread, the count of files and the cost", async () => {
  expect(await work("--quiet")).toBe("code-mode: Thread ID\ncode-mode: Changed 2 files, +4 -0.\ncode-mode: Tokens\n");
});

test.for([
  ["completes", 'text("late")', 0, /Cell 1 completed after the answer.*\n(.*\n)?late\n/],
  ["fails", 'throw new Error("late")', 1, /Cell 1 failed: Error: late/],
] as const)(
  "a cell that was left running is awaited, and the exit code says that it %s",
  async ([, end, code, said]) => {
    await using model = await startMockModel();
    const folders = scratchFolders();
    const { result, printed } = codeMode(["exec", "Go"], { folders, env: environmentFor(model) });
    (await model.next()).exec(`yield_control();
    await tools.exec_command({ cmd: "until [ -e go ]; do sleep 0.05; done" }); ${end}`);
    (await model.next()).say("It is on its way.");
    await printed("Cell 1 is still running. Waiting for it, for up to 30 minutes.", "stderr");
    writeFileSync(path.join(folders.cwd, "go"), "");
    expect(await result).toEqual({ code, stdout: "It is on its way.\n", stderr: expect.stringMatching(said) });
  },
);

test("past the ceiling on waiting the cell is stopped, which is said and is a failure", async () => {
  await using model = await startMockModel();
  const { result } = codeMode(["exec", "--max-wait", "0.01", "Go"], { env: environmentFor(model) });
  (await model.next()).exec("yield_control(); await new Promise((resolve) => setTimeout(resolve, 600_000))");
  (await model.next()).say("It is on its way.");
  expect(await result).toMatchObject({ code: 1, stderr: expect.stringContaining("Stopped cell 1, which had not") });
});

test("a server that ends with the command is named, even with --quiet", async () => {
  await using model = await startMockModel();
  const { result } = codeMode(["exec", "-q", "Go"], { env: environmentFor(model) });
  (await model.next()).exec('await tools.exec_command({ cmd: "sleep 600", yield_time_ms: 1 })');
  (await model.next()).say("The server is running.");
  expect(await result).toMatchObject({ code: 0, stderr: expect.stringContaining('Stopped "sleep 600", which was') });
});

test("on a terminal a live line has the time and the calls, and Ctrl+C still ends with the summary", async () => {
  await using model = await startMockModel();
  const { shows, type, exited } = onTerminal(["exec", "Go"], { env: environmentFor(model) });
  await shows(/\d s · 0 calls · waiting for the model/);
  (await model.next()).exec(`await tools.write_file({ path: "a", content: "1" });
    await tools.exec_command({ cmd: "sleep 600" })`);
  const [, first] = await shows(/(\d+) s · 2 calls · \$[\d.]+ · running sleep 600/);
  await shows(new RegExp(`\\b(?!${first} )\\d+ s · 2 calls`));
  type("\x03");
  await shows(/Stopped cell 1[^]*Changed 1 file, \+1 -0:\s+A a \+1 -0[^]*Tokens/);
  expect(await exited).toBe(130);
});

test("--resume keeps the thread's own model and server, whatever the environment says now", async () => {
  await using model = await startMockModel();
  const folders = scratchFolders();
  const first = codeMode(["exec", "--model", "openai-compatible/own", "--base-url", model.url, "One"], { folders });
  (await model.next()).say("1");
  await first.result;

  await using other = await startMockModel();
  const second = codeMode(["exec", "--resume", "Two"], { folders, env: environmentFor(other) });
  const request = await model.next();
  request.say("2");
  expect([request.body.model, (await second.result).stdout, other.requests]).toEqual(["own", "2\n", []]);
});

test("bare code-mode is a conversation: prompt, steer, answer a question, Ctrl+C, undo and leave", async () => {
  await using model = await startMockModel();
  const { shows, type, exited } = onTerminal(["--approvals", "untrusted"], { env: environmentFor(model) });
  await shows(/with openai\/gpt-5.5[^]*> /);
  type("\x1b[200~Line one\rLine two\x1b[201~\r");
  const first = await model.next();
  expect(JSON.stringify(first.body)).toContain("Line one\\nLine two");

  type("Call it b\r");
  await shows(/Call it b/);
  first.exec('await tools.exec_command({ cmd: "touch b" })');
  await shows(/touch b[^]*\[y\]/);
  type("y\r");
  const second = await model.next();
  expect(JSON.stringify(second.body)).toContain("Call it b");
  second.say("Made b.");
  await shows(/Made b\.[^]*Changed 1 file[^]*Tokens/);

  type("More\r");
  const third = await model.next();
  type("\x03");
  await third.closed;
  await shows(/The turn was stopped/);
  type("/model openai-compatible/x\r");
  await shows(/needs its server's base URL/);
  type("/undo\r/retry\r");
  await shows(/Undid the changes to 1 file/);
  const fourth = await model.next();
  expect(fourth.body.model).toBe("gpt-5.5");
  fourth.say("No more.");
  await shows(/No more\.[^]*Tokens/);
  type("\x04");
  await shows(/To go on, run: code-mode --resume \S+/);
  expect(await exited).toBe(0);
});

test("a conversation has the sidebar's commands, and the person's skills, commands and saved cells", async () => {
  await using model = await startMockModel();
  const folders = scratchFolders();
  writeFiles(folders.cwd, {
    ".claude/commands/help.md": "Call for help.",
    ".agents/skills/tidy/SKILL.md": "Sweep first.",
    ".code-mode/tools/shout.js": 'export const description = "Shouts."; export default (words) => words.toUpperCase();',
    ".code-mode/tools/broken.js": "\nexport default (",
  });
  const { shows, type } = onTerminal([], { folders, env: environmentFor(model) });
  await shows(/> /);
  type("/help\r");
  await shows(
    new RegExp(`${BUILTIN_COMMANDS.map(({ name }) => `/${name} `).join("[^]*")}[^]*/command:help [^]*/shout`),
  );
  type("/shout hello\r");
  await shows(/HELLO/);
  type("/broken\r/undo all\r");
  await shows(/not sent.*broken\.js:2: SyntaxError[^]*\/undo takes nothing after it/);
  type("/command:help and $tidy\r");
  expect(JSON.stringify((await model.next()).body)).toMatch(/Call for help\..*Sweep first\./);
  expect(model.requests).toHaveLength(1);
});

test("a quiet conversation still says why a saved cell failed", async () => {
  await using model = await startMockModel();
  const folders = scratchFolders();
  writeFiles(folders.cwd, {
    ".code-mode/tools/fail.js":
      'export const description = "Fails."; export default () => { throw Error("No luck"); };',
  });
  const { shows, type } = onTerminal(["--quiet"], { folders, env: environmentFor(model) });
  await shows(/> /);
  type("/fail\r");
  await shows(/Cell 1 failed: .*No luck/);
});

test("a command that is run again, and changes the same, is reported again", async () => {
  const stdin = 'for (const _ of [1, 2, 3]) await tools.exec_command({ cmd: "echo line >> log" });';
  const { stderr } = await codeMode(["run", "-"], { stdin }).result;
  expect(stderr.match(/\w log .*/g)).toEqual(["A log +1 -0", "M log +1 -0", "M log +1 -0"]);
});

test("--output-schema makes the answer JSON that fits, within one turn, or fails", async () => {
  await using model = await startMockModel();
  const folders = scratchFolders();
  const exec = (file) => codeMode(["exec", "--output-schema", file, "Go"], { folders, env: environmentFor(model) });
  const schema = '{"type": "object", "required": ["n"], "properties": {"n": {"type": "integer"}}}';
  writeFileSync(path.join(folders.cwd, "s.json"), `\uFEFF// A comment\r\n${schema}\r\n`);
  const { result } = exec("s.json");
  (await model.next()).say('{"n": "one"}');
  const corrected = await model.next();
  expect(JSON.stringify(corrected.body.input)).toMatch(/fits this JSON Schema.*At \/n/);
  corrected.say('Here:\n```json\n{"n": 1}\n```');
  expect(await result).toEqual({ code: 0, stdout: '{"n":1}\n', stderr: expect.stringContaining("in 2 requests") });

  const failing = exec("s.json").result;
  for (const answer of ["No.", "No!", "Never."]) (await model.next()).say(answer);
  expect(await failing).toEqual({ code: 1, stdout: "", stderr: expect.stringContaining("did not fit the schema") });

  writeFileSync(path.join(folders.cwd, "bad.json"), '{"type": "thing"}');
  expect(await exec("bad.json").result).toMatchObject({ code: 1, stderr: expect.stringMatching(/bad.json: Invalid/) });
  expect(model.requests).toHaveLength(5);
});
