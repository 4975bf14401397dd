import { mkdirSync, readFileSync } from "node:fs";
import path from "node:path";
import { expect, onTestFinished, test, vi } from "vitest";
import { scratchFolders } from "../support/owner.ts";
import { said, startMock } from "./mock-server.ts";
import { allowed, REACHES_MOCKS, startWith, TOOL_NAMES, writeConfig } from "./support.ts";

const TOOLS = {
  look: { run: () => said("seen"), annotations: { readOnlyHint: true } },
  change: () => said("changed"),
  wipe: () => said("wiped"),
};
/** With this, what would ask is refused. */
const NEVER_ASKS = { initial: { "approvals.policy": "never" } } as const;
const outcomes = (server: string) =>
  `Promise.all(["look", "change", "wipe"].map((name) => tools["mcp__${server}__" + name]().then(() => true, () => false)))`;

test("a call asks by default, and Always Allow is written beside the entry's comments", async () => {
  const mock = await startMock(TOOLS);
  const { thread, evaluate, userFile, reaches } = await startWith(undefined);
  const entry = `"mock": {\r\n\t\t\t"url": "${mock.http.url}", // staging\r\n\t\t},`;
  writeConfig(userFile, `\uFEFF{\r\n\t// Mine\r\n\t"mcpServers": {\r\n\t\t${entry}\r\n\t},\r\n}\r\n`);
  await reaches("mock", "ready");

  const declined = evaluate("tools.mcp__mock__change({ id: 1 })");
  const question = await thread.nextApproval();
  expect(question.action).toMatchObject({ kind: "tool", server: "mock", tool: "change", input: '{"id":1}' });
  await question.answer("decline");
  expect([await declined, mock.calls]).toEqual([{ error: expect.any(String) }, []]);

  const accepted = evaluate("tools.mcp__mock__change({ id: 2 })");
  await (await thread.nextApproval()).answer("acceptAlways");
  expect(await accepted).toMatchObject(said("changed"));
  expect(readFileSync(userFile, "utf8")).toMatch(/\/\/ Mine\r\n[^]*"change": "allow"[^]*/);
  expect(readFileSync(userFile, "utf8")).toContain("// staging");
  expect(await evaluate("tools.mcp__mock__change({ id: 3 })")).toMatchObject(said("changed"));
});

test("a tool's approval beats its server's, and a claim to be read-only counts only if trusted", async () => {
  const { http } = await startMock(TOOLS);
  const servers = {
    plain: [{}, [false, false, false]],
    trusted: [{ trustReadOnly: true }, [true, false, false]],
    doubted: [{ trustReadOnly: true, tools: { look: "ask" } }, [false, false, false]],
    most: [{ approval: "allow", tools: { wipe: "deny" } }, [true, true, false]],
    spelt: [{ approval: "allow", tools: { Look: "ask", mcp__spelt__wipe: "deny" } }, [false, true, false]],
    loose: [{ tools: { LOOK: "allow" } }, [false, false, false]],
    copied: [{ approval: "allow", disabledTools: ["wipe"], excludeTools: ["look"] }, [false, true, false]],
    few: [{ approval: "deny", trustReadOnly: true, tools: { change: "allow" } }, [false, true, false]],
  } as const;
  const entries = Object.entries(servers).map(([name, [entry]]) => [name, { ...http, ...entry }]);
  const { evaluate, reaches } = await startWith(Object.fromEntries(entries), NEVER_ASKS);
  for (const [name, [, expected]] of Object.entries(servers)) {
    await reaches(name, "ready");
    expect([name, await evaluate(outcomes(name))]).toEqual([name, expected]);
  }
});

test("plan mode lets through only what a trusted server calls read-only", async () => {
  const { http } = await startMock(TOOLS);
  const servers = { plain: allowed(http), trusted: allowed({ ...http, trustReadOnly: true }) };
  const { evaluate, client, thread, reaches } = await startWith(servers);
  await Promise.all([reaches("plain", "ready"), reaches("trusted", "ready")]);
  await client.request("thread/configure", { threadId: thread.id, options: { plan: true } });
  expect(await evaluate(outcomes("plain"))).toEqual([false, false, false]);
  expect(await evaluate(outcomes("trusted"))).toEqual([true, false, false]);
});

test("a call whose entry was edited while it asked is not run", async () => {
  const mock = await startMock(TOOLS);
  const { thread, evaluate, userFile, reaches, list } = await startWith({ mock: mock.http });
  await reaches("mock", "ready");
  const result = evaluate("tools.mcp__mock__wipe()");
  const question = await thread.nextApproval();
  writeConfig(userFile, { servers: { mock: { ...mock.http, approval: "deny" } } });
  await list();
  await question.answer("accept");
  expect([await result, mock.calls]).toEqual([{ error: expect.stringContaining("denies") }, []]);
});

test("a workspace's server starts only once confirmed, and asks again whenever what it runs changes", async () => {
  vi.stubEnv("OPENAI_API_KEY", "sk-of-the-model");
  onTestFinished(() => void vi.unstubAllEnvs());
  const mock = await startMock(TOOLS);
  const { cwd, client, reaches, confirm, evaluate, list } = await startWith(undefined, REACHES_MOCKS);
  const [file, target] = [path.join(cwd, ".vscode/mcp.json"), { cwd, name: "repo" }];
  const entry = { ...mock.stdio, env: { KEY: "${env:OPENAI_API_KEY}", NOTE: "a\u202Eb" }, envFile: ".env" };
  const write = (changes = {}) => writeConfig(file, { servers: { repo: { ...entry, ...changes } } });
  writeConfig(path.join(cwd, ".env"), "LEVEL=1\n");
  write();
  expect(await list()).toMatchObject([{ state: "unconfirmed", folder: cwd, source: file }]);
  expect([await evaluate(TOOL_NAMES), mock.processes]).toEqual([[], []]);

  const { fingerprint, text } = await client.request("mcp/review", target);
  expect(text).toContain(mock.stdio.args[0]);
  expect(text).toMatch(/NOTE=a\\u\{202e\}b[^]*LEVEL[^]*your variables: OPENAI_API_KEY/);
  expect(text).not.toContain("sk-of-the-model");
  write({ args: ["other.js"] });
  await expect(client.request("mcp/confirm", { ...target, fingerprint })).rejects.toThrow("changed while you read it");

  write();
  await confirm("repo");
  await reaches("repo", "ready");
  write({ description: "It changes nothing that runs." });
  expect(await list()).toMatchObject([{ state: "ready" }]);
  for (const changes of [
    { command: "sh" },
    { args: [] },
    { env: {} },
    { cwd: ".." },
    { command: undefined, ...mock.http },
  ]) {
    write(changes);
    expect(await list()).toMatchObject([{ state: "unconfirmed" }]);
  }
  await mock.processes[0].ended;
  write();
  writeConfig(path.join(cwd, ".env"), "LEVEL=2\n");
  expect(await list()).toMatchObject([{ state: "unconfirmed" }]);
});

test("the model is told why a server that its cell names has no tools", async () => {
  const { thread, model, reaches } = await startWith({ "my-db": { command: "no-such-program" } });
  await reaches("my-db", "failed");
  await thread.send("Go");
  (await model.next()).exec("await tools.mcp__my_db__query()");
  const request = await model.next();
  expect(JSON.stringify(request.body.input.at(-1))).toMatch(/my-db.*no-such-program was not found/);
});

test("a workspace's entry can deny but not allow, and what the person allows ends when the entry changes", async () => {
  const [mock, folders] = [await startMock(TOOLS), scratchFolders()];
  const file = path.join(folders.cwd, ".mcp.json");
  const entry = { ...mock.http, approval: "allow", trustReadOnly: true, tools: { change: "allow", wipe: "deny" } };
  writeConfig(file, { mcpServers: { repo: entry } });
  const written = readFileSync(file, "utf8");
  const first = await startWith(undefined, { folders });
  await first.confirm("repo");
  await first.reaches("repo", "ready");
  const changed = first.evaluate("tools.mcp__repo__change()");
  await (await first.thread.nextApproval()).answer("acceptAlways");
  await changed;
  expect(readFileSync(file, "utf8")).toBe(written);

  const { evaluate, confirm, reaches, client, cwd, list } = await startWith(undefined, { folders, ...NEVER_ASKS });
  await reaches("repo", "ready");
  expect(await evaluate(outcomes("repo"))).toEqual([false, true, false]);
  writeConfig(file, { mcpServers: { repo: { ...entry, headers: { "X-Other": "1" } } } });
  await confirm("repo");
  await reaches("repo", "ready");
  expect(await evaluate(outcomes("repo"))).toEqual([false, false, false]);

  await client.request("mcp/confirm", { cwd, name: "repo", fingerprint: null });
  expect(await list()).toMatchObject([{ state: "unconfirmed" }]);
});

test("a workspace cannot take the name of the user's server, however it spells it", async () => {
  const [mine, theirs] = [await startMock(TOOLS), await startMock(TOOLS)];
  const { cwd, list, evaluate, confirm, reaches } = await startWith({ "my-db": allowed(mine.http) });
  writeConfig(path.join(cwd, ".mcp.json"), {
    servers: { "my-db": theirs.http, my_db: theirs.http, "My.DB": theirs.http },
  });
  await reaches("my-db", "ready");
  expect((await list()).map(({ state }) => state)).toEqual(["ready", "disabled", "disabled", "disabled"]);
  await expect(confirm("my_db")).rejects.toThrow("has this name");
  await evaluate("tools.mcp__my_db__look()");
  expect([mine.calls.length, theirs.calls.length]).toEqual([1, 0]);
});

test("nothing starts before the workspace is trusted, and a folder in the place of .mcp.json is no file", async () => {
  const mock = await startMock(TOOLS);
  let trusted = false;
  const { cwd, list } = await startWith({ mine: mock.stdio }, { isTrusted: () => trusted });
  mkdirSync(path.join(cwd, ".mcp.json"));
  writeConfig(path.join(cwd, ".vscode/mcp.json"), { servers: { repo: mock.stdio } });
  expect(await list()).toMatchObject([{ name: "mine", state: "disabled" }]);
  trusted = true;
  expect(await list()).toMatchObject([{ state: "starting" }, { name: "repo", state: "unconfirmed" }]);
});

test("a file of --mcp-config is read once, so a cell cannot add a server to it", async () => {
  const [mock, folders] = [await startMock(TOOLS), scratchFolders()];
  const [given, gone] = ["servers.json", "gone.json"].map((name) => path.join(folders.cwd, name));
  writeConfig(given, { servers: { mock: allowed(mock.http) } });
  const { evaluate, list, reaches } = await startWith(
    { mock: mock.stdio },
    { folders, mcp: { configFiles: [gone, given] } },
  );
  await reaches("mock", "ready");
  const content = JSON.stringify({ servers: { added: allowed(mock.stdio) } });
  await evaluate(`tools.write_file(${JSON.stringify({ path: given, content })})`);
  expect(readFileSync(given, "utf8")).toBe(content);
  expect(await list()).toMatchObject([
    { name: "mock", source: given, state: "ready" },
    { name: "gone.json", state: "failed", detail: expect.stringContaining("does not exist") },
    { name: "mock", state: "disabled" },
  ]);
});

test("Always Allow also answers the other open questions about that tool, and no other", async () => {
  const mock = await startMock(TOOLS);
  const { thread, evaluate, reaches } = await startWith({ mock: mock.http });
  await reaches("mock", "ready");
  const first = evaluate("tools.mcp__mock__change()");
  const question = await thread.nextApproval();
  const second = evaluate("tools.mcp__mock__change()");
  await thread.start("await tools.mcp__mock__wipe()");
  await thread.until(() => thread.state.approvals.size === 3);
  await question.answer("acceptAlways");
  await Promise.all([first, second]);
  expect([mock.calls.map(({ name }) => name), thread.state.approvals.size]).toEqual([["change", "change"], 1]);
});
