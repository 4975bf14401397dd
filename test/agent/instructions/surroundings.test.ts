import { execFile, execFileSync } from "node:child_process";
import { appendFileSync, existsSync, mkdirSync, statSync, utimesSync, writeFileSync } from "node:fs";
import path from "node:path";
import { promisify } from "node:util";
import { countTokens } from "gpt-tokenizer";
import { expect, test } from "vitest";
import { hasUncommittedChanges } from "../../../src/changes/uncommitted.ts";
import { startMemoryOwner } from "../../support/memory-owner.ts";
import { startMockModel } from "../../support/mock-model.ts";
import { BIN, scratchFolders, startOwner } from "../../support/owner.ts";

const systemOf = ({ body }): string => body.instructions ?? body.input[0].content;

function repository(cwd: string) {
  const git = (...args: string[]) =>
    execFileSync("git", ["-c", "user.name=a", "-c", "user.email=a@a.test", ...args], { cwd });
  writeFileSync(path.join(cwd, "a.txt"), "one\n");
  git("init", "-qb", "topic/one");
  git("add", ".");
  git("commit", "-qm", "First");
  return git;
}

test.for(["openai/gpt-5.5", "anthropic/claude-sonnet-5-6", "openai-compatible/a"])(
  "a terminal's first request to %s is true and under 3,000 tokens, and the next turn only adds to it",
  async (id) => {
    const { cwd, home, root } = scratchFolders();
    const git = repository(cwd);
    await using model = await startMockModel();
    const env = {
      PATH: "/usr/bin:/bin",
      HOME: root,
      CODE_MODE_HOME: home,
      OPENAI_API_KEY: "k",
      ANTHROPIC_API_KEY: "k",
    };
    const turn = async (...args: string[]) => {
      const flags = ["exec", "--model", id, "--base-url", model.url, ...args];
      const run = promisify(execFile)(path.join(BIN, "code-mode"), flags, { cwd, env });
      const request = await model.next();
      request.say("Done");
      const threadId = /Thread (\S+)/.exec((await run).stderr)[1];
      // The marks of the cache move on with each request.
      const text = JSON.stringify(request.body, (key, value) => (key === "cache_control" ? undefined : value));
      const { input, messages = input, ...rest } = JSON.parse(text);
      return { threadId, text, messages, rest };
    };

    const first = await turn("Hello");
    expect(countTokens(first.text)).toBeLessThan(3000);
    expect(first.text).toMatch(/with bash \d.*share a sandbox.*is denied.*Nobody can answer.*Today is 20\d\d-/);
    expect(first.text).toMatch(/topic\/one.*was clean/);
    expect(first.text.includes('"syntax":"lark"')).toBe(id.startsWith("openai/"));

    git("checkout", "-qb", "two");
    writeFileSync(path.join(cwd, "a.txt"), "two\n");
    const second = await turn("--resume", first.threadId, "More");
    expect(second.rest).toEqual(first.rest);
    expect(second.messages.slice(0, first.messages.length)).toEqual(first.messages);
    expect(JSON.stringify(second.messages.at(-1))).toMatch(/from now on: Git is on branch \\"two\\"\./);
  },
);

test("a change of the sandbox or of approvals is a note, and leaves the system prompt alone", async () => {
  const owner = await startOwner({ sandbox: "danger-full-access" });
  const thread = await owner.newThread();
  await thread.send("Go");
  const first = await owner.model.next();
  expect(systemOf(first)).toMatch(/sandbox is off.*Approval is asked.*user is there.*no git repository/);
  expect(systemOf(first)).not.toContain("share a");

  owner.configure({ sandbox: "read-only", "approvals.policy": "never" });
  const second = await owner.step(first, "text(1)");
  expect(systemOf(second)).toBe(systemOf(first));
  expect(JSON.stringify(second.body.input.at(-1))).toMatch(/from now on.*read-only sandbox.*is denied/);
});

test.for([
  [true, "No sandbox can run here"],
  [false, "has not trusted this folder"],
] as const)("where no sandbox runs, with trust %s, the model is not promised one", async ([trusted, words]) => {
  const owner = await startMemoryOwner({}, scratchFolders(), { isTrusted: () => trusted });
  await (await owner.newThread()).send("Go");
  const { instructions } = await owner.model.next();
  expect(instructions).toContain(words);
  expect(instructions).not.toContain("share a");
});

test("a tree is dirty when git says so, and finding out runs and writes nothing of the repository's", async () => {
  const { cwd, root } = scratchFolders();
  expect(await hasUncommittedChanges(cwd)).toBeUndefined();
  const git = repository(cwd);
  const [file, sub] = [path.join(cwd, "a.txt"), path.join(cwd, "sub")];
  mkdirSync(sub);
  const steps: [() => unknown, boolean][] = [
    [() => utimesSync(file, 1, 1), false],
    [() => writeFileSync(file, "two\n"), true],
    [() => git("add", "."), true],
    [() => git("commit", "-qm", "Second"), false],
    [() => writeFileSync(path.join(cwd, "new"), ""), true],
    [() => appendFileSync(path.join(cwd, ".git/info/exclude"), "new\n"), false],
    [() => git("checkout", "-q", "--detach"), false],
  ];
  for (const [step, isDirty] of steps) {
    step();
    expect([String(step), await hasUncommittedChanges(sub)]).toEqual([String(step), isDirty]);
  }

  for (const key of ["core.fsmonitor", "filter.x.clean"]) git("config", key, `touch ${root}/ran`);
  writeFileSync(path.join(cwd, ".git/info/attributes"), "* filter=x\n");
  utimesSync(file, 2, 2);
  const indexTime = () => statSync(path.join(cwd, ".git/index")).mtimeMs;
  const before = indexTime();
  expect(await hasUncommittedChanges(cwd)).toBe(false);
  expect([existsSync(path.join(root, "ran")), indexTime()]).toEqual([false, before]);

  writeFileSync(path.join(cwd, ".git/index"), "broken");
  expect(await hasUncommittedChanges(cwd)).toBeUndefined();
});
