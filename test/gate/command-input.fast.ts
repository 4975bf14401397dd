// A command's `stdin` and `env` are judged and shown as if they were written in it.
import { readFileSync } from "node:fs";
import path from "node:path";
import { expect, test } from "vitest";
import { startMemoryOwner } from "../support/memory-owner.ts";

const run = (args: object) => `await tools.exec_command(${JSON.stringify(args)})`;

async function start(rules = "", settings = {}) {
  const owner = await startMemoryOwner(settings);
  owner.writeRules(rules);
  return { owner, thread: await owner.newThread() };
}

test.for(["bash", "env sh -s", "cat | sh", 'eval "$(cat)"', "source /dev/stdin", "true; sh -c bash"])(
  "a rule forbids what %s would read from stdin",
  async (cmd) => {
    const { thread } = await start('prefix_rule(["touch"], "forbidden")', { "approvals.policy": "never" });
    expect((await thread.run(run({ cmd, stdin: "echo a\ntouch b" }))).error).toMatch(/forbids `touch`/);
  },
);

test.for([
  [{ cmd: "sh", stdin: "rm -rf build" }, /deletes files/, ""],
  [{ cmd: "echo $(( $(cat) ))", stdin: "a[$(./b)]" }, /quoted text/, 'prefix_rule(["touch"], "forbidden")'],
  [{ cmd: "make", env: ["BASH_ENV=./a=b"] }, /variable that the shell runs/, 'prefix_rule(["touch"], "forbidden")'],
] as const)("with full access, %j still asks", async ([args, reason, rules]) => {
  const { thread } = await start(rules, { sandbox: "danger-full-access" });
  await thread.start(run(args));
  expect((await thread.nextApproval()).reason).toMatch(reason);
});

test.for([
  [{ cmd: "python3", stdin: "print(1)" }, "python3 <<'STDIN'\nprint(1)\nSTDIN"],
  [{ cmd: "ls; cat", stdin: "STDIN\n" }, "{ ls; cat\n} <<'STDIN2'\nSTDIN\nSTDIN2"],
  [{ cmd: "ls", env: { PATH: ".", A: "it's" } }, "export PATH='.'; export A='it'\\''s'; ls"],
  [
    { cmd: "ls", env: { A: "sword'fish" }, stdin: "sword'fish" },
    "{ export A='[secret:TOKEN]'; ls\n} <<'STDIN'\n[secret:TOKEN]\nSTDIN",
  ],
] as const)(
  "no rule for the bare command covers %j, and the question and the card show it all",
  async ([args, command]) => {
    const { owner, thread } = await start('prefix_rule(["python3"])\nprefix_rule(["/bin/bash", "-c", "python3"])');
    owner.write(".env", `TOKEN="sword'fish"`);
    await thread.start(run(args));
    const { action, always } = await thread.nextApproval();
    expect([action, thread.items("commandExecution")[0]]).toMatchObject([{ command }, { command }]);
    expect(always).toHaveLength("stdin" in args ? 0 : 1);
  },
);

test("what was allowed for the thread covers no other input, even where the difference is not shown", async () => {
  const { thread } = await start();
  const long = "#".repeat(140_000);
  for (const more of [{}, { stdin: `${long}a` }, { stdin: `${long}b` }, { env: { A: "1" } }, { env: { A: "2" } }]) {
    const cellId = await thread.start(run({ cmd: "exit", ...more }));
    await (await thread.nextApproval()).answer("acceptForSession");
    await thread.ended(cellId);
  }
  expect(thread.items("commandExecution")[1].command).toMatch(/#… \(10,001 more characters are not shown\)\nSTDIN$/);
});

test("env takes numbers and booleans, and says what it wants in place of anything else", async () => {
  const { thread } = await start();
  expect((await thread.run(run({ cmd: "ls", env: { A: {} } }))).error).toMatch(/env: Must be like \{ NAME/);
  await thread.start(run({ cmd: "ls", env: { PORT: 3000, CI: true } }));
  expect((await thread.nextApproval()).action).toMatchObject({ command: "export PORT='3000'; export CI='true'; ls" });
});

test("apply_patch takes its patch from stdin, and is then an edit", async () => {
  const { owner, thread } = await start();
  const stdin = "*** Begin Patch\n*** Add File: a.txt\n+EOF\n*** End Patch\n";
  expect((await thread.run(run({ cmd: "apply_patch", stdin }))).error).toBeNull();
  expect(readFileSync(path.join(owner.cwd, "a.txt"), "utf8")).toBe("EOF\n");
});

test("the model is told why a stored result has no stdout, and only where that may be the cause", async () => {
  const { owner, thread } = await start();
  await thread.send("Go");
  let request = await owner.step(await owner.model.next(), 'store("r", { output: "1" })');
  const told = [];
  for (const source of [
    'text(load("r").stdout)',
    'load("r").stderr.trim()',
    'text(load("r").a)',
    'load("r"); text("stdout")',
  ]) {
    request = await owner.step(request, source);
    told.push(request.lastOutput.includes("only if the cell that started its command named either"));
  }
  expect(told).toEqual([true, true, false, false]);
});
