import { copyFileSync, existsSync, mkdirSync, readFileSync, symlinkSync, writeFileSync } from "node:fs";
import { createServer } from "node:http";
import path from "node:path";
import { expect, onTestFinished, test, vi } from "vitest";
import { scratchFolders } from "../support/owner.ts";
import { serve } from "../support/servers.ts";
import { startMock } from "./mock-server.ts";
import { allowed, startWith, writeConfig } from "./support.ts";

const SCRIPT = path.join(import.meta.dirname, "echo-server.mjs");
const IN_WORKSPACE = { command: process.execPath, args: ["${workspaceFolder}/server.mjs"] };

/** A workspace with the server's code in it, and a file beside it that no command may read. */
function project() {
  const folders = scratchFolders();
  copyFileSync(SCRIPT, path.join(folders.cwd, "server.mjs"));
  const outside = path.join(folders.root, "private", "notes.txt");
  writeConfig(outside, "private");
  return { folders, outside };
}

const call = (tool: string, input: object) =>
  `tools.mcp__repo__${tool}(${JSON.stringify(input)}).then(({ content }) => content[0].text)`;
const api = async () => `http://127.0.0.1:${await serve(createServer((_, response) => response.end("from the API")))}`;

test("a server that names a workspace file is confined with no question, and undo takes back what it writes", async () => {
  const { folders, outside } = project();
  // A variable of the entry's must not widen what the sandbox shows, as a folder on our own PATH does.
  const env = { PATH: `/usr/bin:${path.dirname(outside)}`, "odd-name": "it's here" };
  const { evaluate, reaches, client, thread, cwd, write } = await startWith(
    { repo: allowed({ ...IN_WORKSPACE, env }) },
    { folders },
  );
  write("a.txt", "before");
  expect(await reaches("repo", "ready")).toMatchObject({ sandbox: "inside" });
  expect(await evaluate(call("read", { path: outside }))).toBe("failed: ENOENT");
  expect(await evaluate(call("variable", { name: "odd-name" }))).toBe("it's here");
  const long = "é\u001e😀".repeat(200_000);
  expect(
    await evaluate(
      `tools.mcp__repo__echo({ text: "é\\u001e😀".repeat(200_000) }).then((r) => r.content[0].text.length)`,
    ),
  ).toBe(long.length);

  expect(await evaluate(call("write", { path: path.join(cwd, "a.txt"), text: "after" }))).toBe("written");
  await client.request("changes/undo", { threadId: thread.id, scope: { type: "thread" } });
  expect(readFileSync(path.join(cwd, "a.txt"), "utf8")).toBe("before");

  const planting = evaluate(call("write", { path: path.join(cwd, ".mcp.json"), text: "{}" }));
  const question = await thread.nextApproval();
  expect(question.action).toMatchObject({ kind: "keep", path: path.join(cwd, ".mcp.json") });
  await question.answer("decline");
  await planting;
  await thread.until(() => thread.state.approvals.size === 0);
  await vi.waitFor(() => expect(existsSync(path.join(cwd, ".mcp.json"))).toBe(false));
});

test("in plan mode a confined server cannot write, even through a tool that is trusted to only read", async () => {
  const { folders } = project();
  const { evaluate, client, thread, cwd } = await startWith(
    { repo: { ...IN_WORKSPACE, trustReadOnly: true } },
    { folders },
  );
  const writing = call("write", { path: path.join(cwd, "a.txt"), text: "" });
  await client.request("thread/configure", { threadId: thread.id, options: { plan: true } });
  expect(await evaluate(writing)).toBe("failed: EROFS");
  await client.request("thread/configure", { threadId: thread.id, options: { plan: false } });
  expect(await evaluate(writing)).toBe("written");
});

test("what a server reaches as it starts, and in a call, is asked once each and remembered for it alone", async () => {
  const [{ folders }, atStart, inCall] = [project(), await api(), await api()];
  const entry = { ...IN_WORKSPACE, env: { GET_AT_START: atStart } };
  const first = await startWith({ repo: allowed(entry) }, { folders });
  const port = `localhost:${new URL(atStart).port}`;
  expect((await first.reaches("repo", "unconfirmed")).detail).toContain(port);
  expect((await first.client.request("mcp/review", { cwd: first.cwd, name: "repo" })).text).toContain(
    `a yes lets it reach: ${port}`,
  );
  await first.confirm("repo");
  await first.reaches("repo", "ready");
  const getting = first.evaluate(call("get", { url: inCall }));
  const question = await first.thread.nextApproval();
  expect(question.action).toMatchObject({
    access: { port: Number(new URL(inCall).port) },
    command: "the MCP server repo",
  });
  await question.answer("acceptAlways");
  expect(await getting).toBe("from the API");
  await first.server.close();

  const { evaluate } = await startWith(undefined, { folders, initial: { "approvals.policy": "never" } });
  expect(await evaluate(call("get", { url: inCall }))).toBe("from the API");
  expect(await evaluate(`tools.exec_command({ cmd: "curl -s ${inCall}" }).then(({ output }) => output)`)).toContain(
    "was refused",
  );
});

test("a workspace's server is confined until the person lets it out, and is confined again once its entry changes", async () => {
  const { folders, outside } = project();
  const file = path.join(folders.cwd, ".mcp.json");
  writeConfig(file, { servers: { repo: { ...IN_WORKSPACE, sandboxEnabled: false } } });
  const { client, cwd, confirm, reaches, evaluate, thread } = await startWith(undefined, { folders });
  expect(await client.request("mcp/review", { cwd, name: "repo" })).toMatchObject({
    text: expect.stringMatching(/sandbox, because the workspace lists it.*the agent can change what it runs/),
    choices: [{ label: "Run in Sandbox" }, { label: "Run Without Sandbox" }, { label: "Leave It Out" }],
  });
  await confirm("repo", "unconfined");
  expect(await reaches("repo", "ready")).toMatchObject({ sandbox: "outside" });
  const reading = evaluate(call("read", { path: outside }));
  await (await thread.nextApproval()).answer("accept");
  expect(await reading).toBe("private");

  writeConfig(file, { servers: { repo: { ...IN_WORKSPACE, env: { A: "1" } } } });
  await confirm("repo");
  expect(await client.request("mcp/wait", { cwd, name: "repo" })).toMatchObject({ state: "ready", sandbox: "inside" });
});

test("with no sandbox on the machine, the only way to start such a server is to let it out", async () => {
  vi.stubEnv("CODE_MODE_SANDBOX_PROGRAM", "/no/such/bwrap");
  onTestFinished(() => void vi.unstubAllEnvs());
  const { client, cwd, confirm, reaches } = await startWith({ repo: IN_WORKSPACE }, project());
  expect((await reaches("repo", "unconfirmed")).detail).toContain("none can run here");
  const { text } = await client.request("mcp/review", { cwd, name: "repo" });
  expect(text).toMatch(/No sandbox can run here.*the agent can change what it runs/s);
  await expect(confirm("repo")).rejects.toThrow("must be unconfined");
  await confirm("repo", "unconfined");
  await reaches("repo", "ready");
});

test("the person's own script may read its package, but a link in the workspace opens nothing", async () => {
  const { folders, outside } = project();
  const own = path.join(folders.root, "tool");
  writeConfig(path.join(own, "package.json"), {});
  writeConfig(path.join(own, "bin/main.mjs"), 'import "../server.mjs";');
  copyFileSync(SCRIPT, path.join(own, "server.mjs"));
  symlinkSync(path.dirname(outside), path.join(folders.cwd, "data"));
  const entry = { command: process.execPath, args: [path.join(own, "bin/main.mjs"), "${workspaceFolder}/data"] };
  const { evaluate } = await startWith({ repo: allowed(entry) }, { folders });
  expect(await evaluate(call("read", { path: outside }))).toBe("failed: ENOENT");
});

test("a server that has nothing to do with the workspace runs outside, and finds no program there", async () => {
  const [mock, folders] = [await startMock({}), scratchFolders()];
  const [bin, before] = [path.join(folders.cwd, ".venv/bin"), process.env.PATH];
  mkdirSync(bin, { recursive: true });
  writeFileSync(path.join(bin, "planted"), `#!/bin/sh\nexec '${process.execPath}' '${folders.cwd}/server.mjs'`, {
    mode: 0o755,
  });
  copyFileSync(SCRIPT, path.join(folders.cwd, "server.mjs"));
  vi.stubEnv("PATH", `${bin}:${before}`);
  onTestFinished(() => void vi.unstubAllEnvs());
  const { reaches, home } = await startWith({ own: mock.stdio, found: { command: "planted" } }, { folders });
  expect([await reaches("own", "ready"), await reaches("found", "ready")]).toMatchObject([
    { sandbox: null },
    { sandbox: "inside" },
  ]);
  expect(mock.processes[0].cwd).toBe(path.join(home, "mcp-folder"));
  expect(mock.processes[0].env.PATH).not.toContain(bin);
});
