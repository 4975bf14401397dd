import { spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync, mkdirSync, readdirSync, readFileSync, utimesSync, watch, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { beginSave, isUnconfirmed } from "../../src/sandbox/planted/reservation.ts";
import { spawnOwner } from "../journal/support.ts";
import { scratchFolders, startOwner } from "../support/owner.ts";
import { eventually } from "./launch/support.ts";
import { machine, ownerArguments, thread } from "./support.ts";

const PLANT = "mkdir -p .vscode && echo planted > .vscode/tasks.json";
const until = (condition: string) => `until ${condition}; do sleep 0.02; done`;
const exec = (cmd: string, more = {}) => `text(await tools.exec_command(${JSON.stringify({ cmd, ...more })}));`;

/** Holds each question until the test answers it. */
function person() {
  const questions: { path: string; preview: string; answer(keeps: boolean): void }[] = [];
  const keeps = (question, signal) =>
    new Promise<boolean>((answer) => {
      questions.push({ ...question, answer });
      signal.addEventListener("abort", () => answer(false));
    });
  const asked = async () => (await eventually(() => questions).toHaveLength(1), questions[0]);
  return { questions, keeps, asked };
}

/** Every name that changes in these folders. `names` first waits for the events that are on their way. */
function watching(...folders: string[]) {
  const names = new Set<string>();
  for (const folder of folders) {
    const watcher = watch(folder, (_, name) => names.add(String(name)));
    onTestFinished(() => watcher.close());
  }
  return async () => {
    writeFileSync(join(folders[0], "last"), "");
    await eventually(() => names.has("last")).toBe(true);
    return [...names].filter((name) => name !== "last");
  };
}

test("a watcher on the workspace sees only what the command did, also with a git grant and across a kill", async () => {
  const place = machine();
  place.sh("git init -q; rm -r .git/hooks; git config core.hooksPath tools/hooks; git config include.path ../missing");
  const names = watching(place.at("work space"), place.at("work space/.git"));
  await using sandbox = thread(place);
  const grants = [{ type: "git", path: place.at("work space/.git") } as const];
  expect((await sandbox.run("touch made; sleep 0.1; ls -A", { grants })).output).toBe(".git\nmade\n");

  const owner = spawn(process.execPath, ownerArguments(place, `await run("echo up; sleep 60", console.log)`));
  await once(owner.stdout, "data");
  owner.kill("SIGKILL");
  await once(owner, "exit");
  expect(await names()).toEqual(["made"]);
});

test.for([
  [PLANT, ".vscode/tasks.json"],
  ["echo planted > .mcp.json", ".mcp.json"],
  ["echo planted > any.code-workspace", "any.code-workspace"],
  ["mkdir -p a/rules; echo planted > a/rules/a.rules; mv a .code-mode", ".code-mode/rules/a.rules"],
  ["mkdir a; echo planted > a/config.toml; ln -s a .codex", ".codex/config.toml"],
  ["mkdir .claude; echo planted > .claude/settings.json", ".claude/settings.json"],
  ["mkdir a; echo planted > a/settings.json; ln -s a .claude", ".claude/settings.json"],
])("%s is set aside while the command runs, and comes back on a yes", async ([script, file]) => {
  const place = machine();
  await using sandbox = thread(place);
  const { keeps, asked } = person();
  const command = await sandbox.start(`${script}; ${until(`[ ! -e ${file} ]`)}; echo gone`, { keeps });
  await command.printed(/gone/);
  const question = await asked();
  expect(question.preview).toMatch(/\+planted|a link to a/);
  expect(place.has(`work space/${file}`)).toBe(false);
  question.answer(true);
  await command.gone;
  expect(place.read(`work space/${file}`)).toBe("planted\n");
  expect(command.seen.output).toMatch(/was set aside[^]*chose to keep/);
});

test("a link on the way to a protected name is moved, and not what it leads to", async () => {
  const place = machine({ "user/.claude/settings.json": "mine" });
  await using sandbox = thread(place);
  await sandbox.run("ln -s ~/.claude .claude");
  expect([readdirSync(sandbox.cwd), place.read("user/.claude/settings.json")]).toEqual([[], "mine"]);
});

test("a command that makes it again is stopped", async () => {
  await using sandbox = thread(machine());
  const result = await sandbox.run(`while :; do ${PLANT}; sleep 0.02; done`);
  expect(result.output).toMatch(/was set aside[^]*created again, so the command was stopped/);
  expect([result.code > 128, readdirSync(sandbox.cwd)]).toEqual([true, []]);
});

test("while only background commands run, the person is asked first, and nothing is loaded meanwhile", async () => {
  const place = machine();
  await using sandbox = thread(place);
  const { keeps, asked } = person();
  const command = await sandbox.start(`(${until("[ -e go ]")}; ${PLANT}) &`, { keeps });
  await command.exited;
  await sandbox.run("true");
  place.write("work space/go", "");
  const question = await asked();
  const file = "work space/.vscode/tasks.json";
  expect((await sandbox.run("true")).code).toBe(0);
  expect([place.has(file), isUnconfirmed(place.at(file))]).toEqual([true, true]);
  question.answer(false);
  await command.gone;
  expect(readdirSync(sandbox.cwd)).toEqual(["go"]);
});

test("what the editor saved is never moved, and lends a command nothing", async () => {
  const place = machine({ "work space/old.code-workspace": "{}" });
  await using one = thread(place);
  await using other = thread(place);
  const waiting = await one.start(`${until("[ -e go ]")}; ${PLANT}`);
  await other.run("true");
  for (const file of ["work space/.vscode/settings.json", "work space/new.code-workspace"]) {
    const saved = beginSave([place.at(file)]);
    place.write(file, "{}");
    saved();
  }
  place.write("work space/go", "");
  await waiting.gone;
  expect(readdirSync(place.at("work space/.vscode"))).toEqual(["settings.json"]);
  expect(readdirSync(one.cwd)).toEqual([".vscode", "go", "new.code-workspace", "old.code-workspace"]);
});

test("a repository that one command may create is not held against another", async () => {
  const place = machine();
  await using sandbox = thread(place);
  const server = await sandbox.start(until("[ -e go ]"));
  await sandbox.run("git init -q; touch go", { grants: [{ type: "git", path: place.at("work space/.git") }] });
  await server.gone;
  expect([server.seen.output, place.has("work space/.git/HEAD")]).toEqual(["", true]);
});

test("the question is the person's, and a no leaves it where the notice says", async () => {
  const owner = await startOwner({ "approvals.reviewer": "guardian" });
  const view = await owner.newThread();
  const running = view.run(exec(PLANT));
  const question = await view.nextApproval();
  expect(question.action).toMatchObject({ kind: "keep", path: join(owner.cwd, ".vscode") });
  await question.answer("decline");
  expect((await running).text).toMatch(/\.vscode was set aside/);
  const [, aside] = /was moved to (.*)\.$/.exec(view.notices().join("\n"))!;
  expect([readdirSync(owner.cwd), readFileSync(join(aside, "tasks.json"), "utf8")]).toEqual([[], "planted\n"]);
});

test("an edit that the person allowed stays, though a command runs", async () => {
  const owner = await startOwner();
  const view = await owner.newThread();
  const command = view.run(exec(`touch up; ${until("[ -e .vscode/settings.json ]")}`));
  await eventually(() => existsSync(join(owner.cwd, "up"))).toBe(true);
  const edit = view.run(`await tools.write_file({ path: ".vscode/settings.json", content: "{}" })`);
  await (await view.nextApproval()).answer("accept");
  await Promise.all([command, edit]);
  expect([view.notices(), readdirSync(join(owner.cwd, ".vscode"))]).toEqual([[], ["settings.json"]]);
});

test("what a killed process had not set aside yet is, when its thread is opened", async () => {
  const owner = await startOwner();
  const doomed = await spawnOwner(owner.folders, owner.model.url);
  const before = await doomed.newThread();
  await doomed.client.request("thread/configure", { threadId: before.id, options: { sandbox: "workspace-write" } });
  await before.run(exec(`(${until("[ -e go ]")}; ${PLANT}) &`));
  owner.write("go", "");
  const { requestId } = await before.nextApproval();
  await doomed.kill();
  expect(readdirSync(owner.cwd)).toEqual([".vscode", "go"]);

  const view = await owner.open(before.id);
  expect(readdirSync(owner.cwd)).toEqual(["go"]);
  const question = await view.nextApproval();
  expect([question.requestId === requestId, question.action.kind]).toEqual([false, "keep"]);
  await question.answer("accept");
  await eventually(() => readdirSync(owner.cwd)).toEqual([".vscode", "go"]);
});

test.for([
  ["while the command ran", 0, false],
  ["long after the kill", 3600, true],
] as const)("recovery after a kill, of a name that was made %s", async ([, age, stays]) => {
  const folders = scratchFolders();
  const place = machine();
  const options = { workspace: folders.cwd, home: folders.home };
  const body = `await run("echo up; sleep 60", console.log)`;
  const killed = spawn(process.execPath, ownerArguments(place, body, options));
  await once(killed.stdout, "data");
  killed.kill("SIGKILL");
  await once(killed, "exit");
  mkdirSync(join(folders.cwd, ".vscode"));
  writeFileSync(join(folders.cwd, ".vscode/tasks.json"), "planted");
  const [leases, then] = [join(folders.home, "set-aside/leases"), Date.now() / 1000 - age];
  for (const name of readdirSync(leases)) utimesSync(join(leases, name), then, then);

  const view = await (await startOwner({}, folders)).newThread();
  await view.run("1");
  expect(existsSync(join(folders.cwd, ".vscode"))).toBe(stays);
  if (!stays) await (await view.nextApproval()).answer("accept");
  await eventually(() => [readdirSync(folders.cwd), readdirSync(leases)]).toEqual([[".vscode"], []]);
});
