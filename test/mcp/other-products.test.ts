import { copyFileSync } from "node:fs";
import path from "node:path";
import { expect, onTestFinished, test, vi } from "vitest";
import { otherProductsFiles } from "../../src/mcp/other-products.ts";
import { scratchFolders } from "../support/owner.ts";
import { said, startMock } from "./mock-server.ts";
import { startWith, TOOL_NAMES, writeConfig } from "./support.ts";

function scratchProducts() {
  const folders = scratchFolders();
  vi.stubEnv("CODEX_HOME", path.join(folders.root, "codex"));
  vi.stubEnv("TRACKER_TOKEN", "a-token");
  onTestFinished(() => void vi.unstubAllEnvs());
  const otherFiles = otherProductsFiles(path.join(folders.root, "User"));
  const [editor, codex] = otherFiles.map(({ source }) => source);
  return { folders, mcp: { otherFiles }, editor, codex };
}

test("the servers of VS Code and Codex start once confirmed, in every workspace, and keep their limits", async () => {
  const tools = { look: () => said("seen"), wipe: () => said("wiped") };
  const [local, remote, { folders, mcp, editor, codex }] = [
    await startMock(tools),
    await startMock(tools),
    scratchProducts(),
  ];
  const headers: unknown[] = [];
  remote.intercept = (request) => !headers.push(request.headers);
  writeConfig(editor, { servers: { unwanted: remote.http, local: { ...local.stdio, approval: "allow" } } });
  writeConfig(
    codex,
    `\uFEFFmodel = "any"\r\n\r\n[mcp_servers.remote] # Mine\r\nurl = "${remote.http.url}"\r\nenabled_tools = ["look"]\r
bearer_token_env_var = "TRACKER_TOKEN"\r\nenv_http_headers = { X-Set = "TRACKER_TOKEN", X-Unset = "NOT_SET_ANYWHERE" }\r
startup_timeout_sec = 20000\r\ntools.look.approval_mode = "approve"\r
[mcp_servers.cells]\r\ncommand = "/usr/bin/code-mode"\r\nargs = ["mcp"]\r\n`,
  );
  const first = await startWith(undefined, { folders, mcp });
  expect((await first.list()).map(({ state }) => state)).toEqual([
    "unconfirmed",
    "unconfirmed",
    "unconfirmed",
    "disabled",
  ]);
  expect([local.processes, headers]).toEqual([[], []]);
  await Promise.all([first.confirm("local"), first.confirm("remote"), first.confirm("unwanted", "decline")]);

  const elsewhere = { ...folders, cwd: scratchFolders().cwd };
  const { evaluate, list } = await startWith(undefined, {
    folders: elsewhere,
    mcp,
    initial: { "approvals.policy": "never" },
  });
  expect(await evaluate(TOOL_NAMES)).toEqual(["mcp__local__look", "mcp__local__wipe", "mcp__remote__look"]);
  expect((await list())[0]).toMatchObject({ name: "unwanted", state: "declined" });
  expect((await evaluate("tools.mcp__local__wipe()")).error).toContain("needs approval");
  expect(headers[0]).toMatchObject({ authorization: "Bearer a-token", "x-set": "a-token" });
  expect(headers[0]).not.toHaveProperty("x-unset");
});

test("a malformed or huge file gives one message that never quotes it, and the other files still load", async () => {
  const [mock, { folders, mcp, editor, codex }] = [await startMock({}), scratchProducts()];
  const { list, reaches } = await startWith({ mine: mock.http }, { folders, mcp });
  await reaches("mine", "ready");
  writeConfig(editor, { servers: { good: mock.http } });
  const problems = {
    '[mcp_servers.a]\ncommand = "x"\nenv = { KEY = hush }': /config\.toml is not valid TOML: .* on line 3/,
    [`[mcp_servers.a]\nargs = ${"[".repeat(100_000)}`]: /config\.toml is not valid TOML/,
    [`[mcp_servers.a]\n#${"hush".repeat(300_000)}`]: /config\.toml is larger than 1 MiB/,
    'mcp_servers = "hush"': /config\.toml.*expected record/,
    "[mcp_servers.a]\ncommand = 'x'\nenv_vars = 'hush'": /entry "a" in .*config\.toml.*env_vars/,
  };
  for (const [text, problem] of Object.entries(problems)) {
    writeConfig(codex, text);
    const statuses = await list();
    expect(statuses).toMatchObject([
      { state: "ready" },
      { name: "good" },
      { state: "failed", detail: expect.stringMatching(problem) },
    ]);
    expect(JSON.stringify(statuses)).not.toContain("hush");
  }
});

test("in another product's entry a relative path means the workspace, so its server starts there, confined", async () => {
  const { folders, mcp, codex } = scratchProducts();
  copyFileSync(path.join(import.meta.dirname, "echo-server.mjs"), path.join(folders.cwd, "server.mjs"));
  writeConfig(codex, `[mcp_servers.repo]\ncommand = '${process.execPath}'\nargs = ["./server.mjs"]`);
  const { confirm, client, cwd } = await startWith(undefined, { folders, mcp });
  await confirm("repo");
  expect(await client.request("mcp/wait", { cwd, name: "repo" })).toMatchObject({ state: "ready", sandbox: "inside" });
});
