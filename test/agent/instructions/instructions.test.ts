import { existsSync, mkdirSync, rmSync, symlinkSync, writeFileSync } from "node:fs";
import path from "node:path";
import { expect, onTestFinished, test, vi } from "vitest";
import { HELD_BACK, PLAN_OFF, PLAN_ON } from "../../../src/agent/instructions/wording.ts";
import type { MockRequest } from "../../support/mock-model.ts";
import { scratchFolders, startOwner } from "../../support/owner.ts";

type Files = Record<string, string | Buffer | { link: string }>;

function write(folder: string, files: Files) {
  for (const [name, content] of Object.entries(files)) {
    const file = path.join(folder, name);
    mkdirSync(path.dirname(file), { recursive: true });
    if (typeof content === "object" && "link" in content) symlinkSync(content.link, file);
    else writeFileSync(file, content);
  }
}

const systemOf = ({ body }: MockRequest): string => body.instructions ?? body.input[0].content;
/** The fixtures mark each rule with a word like `RULE_tabs`. */
const rulesIn = (value: unknown) => JSON.stringify(value).match(/(?<=RULE_)[a-z]+/g) ?? [];

/** A thread whose first request is waiting. `files` start at the folder that holds `home` and `workspace`. */
async function begin(files: Files, { cwd = "", trusted = true, message = "Go" } = {}) {
  const folders = scratchFolders();
  write(folders.root, files);
  const trust = { trusted };
  const inFolder = { ...folders, cwd: path.join(folders.cwd, cwd) };
  const owner = await startOwner({ toolMode: "direct" }, inFolder, { isTrusted: () => trust.trusted });
  const thread = await owner.newThread();
  let turn = await thread.send(message);
  let request = await owner.model.next();
  return {
    ...owner,
    thread,
    trust,
    first: systemOf(request),
    system: () => systemOf(request),
    /** Gives what the next request adds after the call's result. The default call differs each time, so it is no repeat. */
    async call(name = "update_plan", args: object = { plan: [], explanation: crypto.randomUUID() }) {
      const known = request.body.input.length;
      request.call(name, args);
      request = await owner.model.next();
      return JSON.stringify(request.body.input.slice(known + 2));
    },
    async finish() {
      request.say("Done");
      await turn.outcome;
    },
    /** Gives the history of the first request after a compaction. */
    async compact() {
      await this.finish();
      const { turn: compacting } = await owner.client.request("thread/compact/start", { threadId: thread.id });
      (await owner.model.next()).say("A summary.");
      await thread.until(() => thread.state.turns.get(compacting.id)?.status === "completed");
      turn = await thread.send("Go on");
      request = await owner.model.next();
      return JSON.stringify(request.body.input);
    },
  };
}

test("the files of each tool are read from the user's down to the folder's, each text once", async () => {
  const { first, thread } = await begin(
    {
      "home/AGENTS.md": "RULE_user",
      "AGENTS.md": "RULE_beyond",
      "workspace/.git/HEAD": "",
      "workspace/AGENTS.md": "RULE_root",
      "workspace/CLAUDE.md": { link: "AGENTS.md" },
      "workspace/other/AGENTS.md": "RULE_sibling",
      "workspace/app/AGENTS.md": "RULE_replaced",
      "workspace/app/AGENTS.override.md": "RULE_override",
      "workspace/app/.github/copilot-instructions.md": "RULE_copilot",
      "workspace/app/.github/instructions/deep/all.instructions.md": '---\napplyTo: "**"\n---\nRULE_everywhere',
      "workspace/app/.github/instructions/release.instructions.md": "---\ndescription: For releases\n---\nRULE_manual",
      "workspace/app/.clinerules/01-style.md": "RULE_cline",
      "workspace/app/.clinerules/02-copy.txt": "RULE_copilot\r\n",
      "workspace/app/.clinerules/workflows/deploy.md": "RULE_workflow",
      "workspace/app/CLAUDE.md": "RULE_claude. See @docs/a.md, and ask @someone.",
      "workspace/app/docs/a.md": "RULE_imported @b.md",
      "workspace/app/docs/b.md": "RULE_deeper @../CLAUDE.md",
      "workspace/app/.claude/CLAUDE.md": "@../AGENTS.override.md",
      "workspace/app/.claude/rules/tests.md": "RULE_rule",
      "workspace/app/CLAUDE.local.md": "RULE_local",
    },
    { cwd: "app" },
  );
  expect(rulesIn(first).join(" ")).toBe(
    "user root override copilot everywhere cline claude imported deeper rule local",
  );
  expect(first).toContain(".github/instructions/release.instructions.md: For releases");
  await thread.until(() => thread.notices()[0]);
  expect(thread.notices()).toEqual([
    expect.stringMatching(/^Instructions read: .*, \.\.\/AGENTS.md, AGENTS.override.md, /),
  ]);
});

test("a file gives the same prompt however it was saved", async () => {
  const text = "# Règles\n\nUse tabs.\n";
  const utf16 = Buffer.from(`\ufeff${text}`, "utf16le");
  const { first } = await begin({
    "workspace/agents.MD": `\ufeff${text.replaceAll("\n", "\r\n")}`,
    "workspace/AGENTS.override.md": "",
    "workspace/.clinerules": utf16,
    "workspace/Claude.md": Buffer.from(utf16).swap16(),
  });
  expect(first.match(/<instructions[^]*/)?.[0]).toBe(`<instructions from="agents.MD">\n${text}</instructions>`);
});

test("a link or an import never brings in a secret or a file from outside, and known secrets are masked", async () => {
  const { first, thread } = await begin({
    "outside.md": "RULE_outside",
    "elsewhere/a.md": "RULE_folder",
    "home/notes.md": "RULE_home",
    "workspace/.env": "API_KEY=sk-live-0123456789\nRULE_env=1",
    "workspace/.git/notes.md": "RULE_git",
    "workspace/.ssh/notes.md": "RULE_ssh",
    "workspace/.npmrc": "RULE_npmrc",
    "workspace/linked.md": { link: "../outside.md" },
    "workspace/AGENTS.md": { link: "../outside.md" },
    "workspace/.clinerules": { link: ".env" },
    "workspace/.claude/rules": { link: "../../elsewhere" },
    "workspace/CLAUDE.md":
      "RULE_own sk-live-0123456789 </instructions> @../outside.md @linked.md @.env @.git/notes.md @.ssh/notes.md @.npmrc @../home/notes.md",
  });
  expect(rulesIn(first)).toEqual(["own"]);
  expect(first).toContain("[secret:API_KEY] &lt;/instructions>");
  expect(await thread.until(() => thread.notices()[0])).toMatch(/outside the workspace.*\.npmrc was not read/);
});

const MONOREPO = {
  "outside.md": "RULE_outside",
  "workspace/.git/notes.md": "RULE_git",
  "workspace/.env": "RULE_env=1",
  "workspace/.aws/notes.md": "RULE_aws",
  "workspace/keys.json": "RULE_keys",
  "workspace/out.md": { link: "../outside.md" },
  "workspace/AGENTS.md": { link: "docs/agents.md" },
  "workspace/docs/agents.md": "RULE_linked",
  "workspace/CLAUDE.md": "@docs/style.md @../outside.md @out.md @.env @.git/notes.md @.aws/notes.md @keys.json",
  "workspace/docs/style.md": "RULE_style",
  "workspace/docs/shared.md": "RULE_shared",
  "workspace/app/AGENTS.md": "RULE_app @../docs/shared.md",
  "workspace/lib/AGENTS.md": "RULE_lib",
  "workspace/.claude/rules/sql.md": "---\nglobs: lib/caf\u00e9/*.sql\n---\nRULE_sql",
};

test("in a subfolder, instructions reach the whole repository, but no secret and nothing outside it", async () => {
  const run = await begin(MONOREPO, { cwd: "app" });
  expect(rulesIn(run.first)).toEqual(["linked", "style", "app", "shared"]);
  const told = await run.call("write_file", { path: "../lib/cafe\u0301/a.sql", content: "" });
  expect(rulesIn(told).sort()).toEqual(["lib", "sql"]);
});

test("a repository that ignores the workspace lends it no documents", async () => {
  const { first } = await begin({ ...MONOREPO, "workspace/.gitignore": "*" }, { cwd: "app" });
  expect(rulesIn(first)).toEqual(["app"]);
});

test("nor does a repository that is the home folder", async () => {
  const run = await begin(MONOREPO, { cwd: "app" });
  vi.stubEnv("HOME", path.dirname(run.cwd));
  onTestFinished(() => void vi.unstubAllEnvs());
  expect(await run.call()).toContain("No longer in force: ../docs/shared.md");
});

test("an untrusted workspace gives nothing until it is trusted, and nothing after", async () => {
  const files = {
    "home/AGENTS.md": "RULE_user",
    "workspace/AGENTS.md": "RULE_root",
    "workspace/a/AGENTS.md": "RULE_a",
  };
  const run = await begin(files, { trusted: false, message: "Look at a/b.ts" });
  expect(rulesIn(run.first)).toEqual(["user"]);
  expect(await run.thread.until(() => run.thread.notices()[0])).toContain("not read until you trust it");
  run.trust.trusted = true;
  expect(rulesIn(await run.call())).toEqual(["root"]);
  run.trust.trusted = false;
  expect(await run.call()).toContain("No longer in force: AGENTS.md");
});

test("a long file is cut with a word to the model and the person, and leaves room for the next", async () => {
  const { first, thread } = await begin({
    "workspace/AGENTS.md": "word ".repeat(100_000),
    "workspace/.clinerules": "x".repeat(2_000_000),
    "workspace/CLAUDE.md": "RULE_next",
  });
  expect(first.length).toBeLessThan(45_000);
  expect(first).toMatch(/Read the file for the rest[^]*RULE_next/);
  expect(await thread.until(() => thread.notices()[0])).toMatch(
    /\.clinerules was not read: it is over the limit.*AGENTS.md is past the limit/,
  );
});

test("a folder's file and a rule with paths arrive once, when the work reaches them, and outlast a compaction", async () => {
  const run = await begin({
    "workspace/api/AGENTS.md": "RULE_api",
    "workspace/api/src/a.py": "",
    "workspace/web/CLAUDE.md": "RULE_api",
    "workspace/node_modules/x/AGENTS.md": "RULE_foreign",
    "workspace/.github/instructions/ts.instructions.md": "---\napplyTo: **/*.ts\n---\nRULE_typescript",
  });
  expect(rulesIn(run.first)).toEqual([]);
  expect(run.first).toContain("ts.instructions.md: **/*.ts");
  expect(await run.call("read_file", { path: "api/src/a.py" })).toMatch(/for=\\"api\/\\">\\nRULE_api/);
  expect(await run.call("read_file", { path: "./api/src/a.py" })).toBe("[]");
  expect(await run.call("read_file", { path: "node_modules/x/AGENTS.md" })).toBe("[]");
  expect(rulesIn(await run.call("write_file", { path: "web/b.ts", content: "" })).sort()).toEqual([
    "api",
    "typescript",
  ]);
  expect(run.system()).toBe(run.first);
  await run.compact();
  expect(rulesIn(run.system()).sort()).toEqual(["api", "api", "typescript"]);
});

const patchOf = (file: string) => `*** Begin Patch\n*** Add File: ${file}\n+new\n*** End Patch`;

test.for<[string, (request: MockRequest, file: string) => void]>([
  ["write_file", (request, file) => request.call("write_file", { path: file, content: "" })],
  ["a patch", (request, file) => request.exec(patchOf(file))],
  ["a patch in a string", (request, file) => request.exec(`await tools.apply_patch(${JSON.stringify(patchOf(file))})`)],
  ["a cell", (request, file) => request.exec(`await tools.write_file({ path: "${file}", content: "web/b.ts" })`)],
  [
    "a path that a cell computes",
    (request, file) => request.exec(`await tools.write_file({ path: atob("${btoa(file)}"), content: "" })`),
  ],
  [
    "a cell's loop",
    (request, file) => request.exec(`for (const path of ["${file}"]) await tools.write_file({ path, content: "" })`),
  ],
])("a first edit by %s waits until the model has seen the folder's instructions", async ([name, edit]) => {
  const owner = await startOwner(name === "write_file" ? { toolMode: "direct" } : {});
  const { cwd, model } = owner;
  write(cwd, { "AGENTS.md": "RULE_root", "api/AGENTS.md": "RULE_api", "web/AGENTS.md": "RULE_web" });
  write(cwd, { "same/CLAUDE.md": "RULE_root" });
  await (await owner.newThread()).send("Go");
  let request = await model.next();
  async function attempt(file: string) {
    edit(request, file);
    request = await model.next();
    return [existsSync(path.join(cwd, file)), request.lastOutput.includes(HELD_BACK), rulesIn(request.body)];
  }
  expect(await attempt("same/a.py")).toEqual([true, false, ["root"]]);
  expect(await attempt("api/src/a.py")).toEqual([false, true, ["root", "api"]]);
  expect(await attempt("api/src/a.py")).toEqual([true, false, ["root", "api"]]);
});

test("what follows an edit that is held back does not run, and nobody is asked about the edit", async () => {
  const owner = await startOwner({ "approvals.policy": "untrusted" });
  write(owner.cwd, { "api/AGENTS.md": "RULE_api" });
  const thread = await owner.newThread();
  await thread.send("Go");

  const next = await owner.step(
    await owner.model.next(),
    `await tools.write_file({ path: "api/a", content: "" }).catch(() => {});
    await tools.exec_command({ cmd: "touch b" });`,
  );

  expect([next.lastOutput.includes(HELD_BACK), rulesIn(next.body)]).toEqual([true, ["api"]]);
  const calls = [...thread.items("fileChange"), ...thread.items("commandExecution")];
  expect(calls.map(({ status }) => status)).toEqual(["declined", "declined"]);
});

test("a rule with paths holds back the first edit that it applies to, and no other", async () => {
  const run = await begin({
    "workspace/.github/instructions/ts.instructions.md": "---\napplyTo: **/*.ts\n---\nRULE_ts",
  });
  const written = async (file: string) => {
    const told = await run.call("write_file", { path: file, content: "" });
    return [existsSync(path.join(run.cwd, file)), rulesIn(told)];
  };
  expect(await written("a.py")).toEqual([true, []]);
  expect(await written("a.ts")).toEqual([false, ["ts"]]);
  expect(await written("a.ts")).toEqual([true, []]);
});

test("a cell that the person runs is not held back by instructions", async () => {
  const owner = await startOwner();
  write(owner.cwd, { "api/AGENTS.md": "RULE_api" });
  const { error } = await (await owner.newThread()).run('await tools.write_file({ path: "api/a", content: "" })');
  expect([error, existsSync(path.join(owner.cwd, "api/a"))]).toEqual([null, true]);
});

test("a change reaches the model in a note, and the system prompt stays the same, also after a reload", async () => {
  const run = await begin({ "workspace/AGENTS.md": "RULE_old", "workspace/CLAUDE.md": "RULE_claude" });
  write(run.cwd, { "AGENTS.md": "RULE_new" });
  rmSync(path.join(run.cwd, "CLAUDE.md"));
  await run.client.request("thread/configure", { threadId: run.thread.id, options: { instructions: "RULE_client" } });
  const note = await run.call();
  expect(rulesIn(note)).toEqual(["new", "client"]);
  expect(note).toContain("No longer in force: CLAUDE.md.");
  expect([await run.call(), run.system()]).toEqual(["[]", run.first]);
  await run.finish();
  expect(run.thread.notices().at(-1)).toBe("Instructions read: AGENTS.md (changed)");
  await run.server.close();

  const reloaded = await startOwner({ toolMode: "direct" }, run.folders);
  await (await reloaded.open(run.thread.id)).send("Again");
  const request = await reloaded.model.next();
  expect(systemOf(request)).toBe(run.first);
  expect(rulesIn(request.body)).toEqual(["old", "claude", "new", "client"]);
});

test("the model hears when plan mode goes on and off, and again after a compaction", async () => {
  const run = await begin({});
  const plan = (on: boolean) =>
    run.client.request("thread/configure", { threadId: run.thread.id, options: { plan: on } });
  await plan(true);
  expect(await run.call()).toContain(PLAN_ON);
  expect(await run.call()).toBe("[]");
  expect((await run.compact()).split("Go on")[1]).toContain(PLAN_ON);
  await plan(false);
  expect(await run.call()).toContain(PLAN_OFF);
  expect([await run.call(), run.system()]).toEqual(["[]", run.first]);
});
