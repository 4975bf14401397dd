import { copyFileSync, readdirSync, statSync } from "node:fs";
import path from "node:path";
import { expect, test } from "vitest";
import { requireSignIn } from "../../mcp/mock-authorization.ts";
import { said, startMock } from "../../mcp/mock-server.ts";
import { allowed, writeConfig } from "../../mcp/support.ts";
import { scratchFolders } from "../../support/owner.ts";
import { codeMode, onTerminal } from "./support.ts";

function project(cell = 'text("echo is " + typeof tools.mcp__repo__echo)') {
  const folders = scratchFolders();
  writeConfig(path.join(folders.cwd, "cell.js"), cell);
  const run = (...args: string[]) => codeMode(["run", ...args, "cell.js"], { folders }).result;
  return { ...folders, folders, run };
}

test("a workspace's server is left out with nobody to ask, and used once it has been confirmed on a terminal", async () => {
  const [api, { cwd, folders, run }] = [await startMock({}), project()];
  copyFileSync(path.join(import.meta.dirname, "../../mcp/echo-server.mjs"), path.join(cwd, "server.mjs"));
  const repo = { command: process.execPath, args: ["server.mjs"], env: { GET_AT_START: api.http.url } };
  writeConfig(path.join(cwd, ".mcp.json"), { mcpServers: { repo } });
  expect(await run()).toEqual({
    code: 0,
    stdout: "echo is undefined\n",
    stderr: expect.stringMatching(/^code-mode: The MCP server repo of .*\.mcp\.json is left out.*\n$/),
  });

  const terminal = onTerminal(["run", "cell.js"], { folders });
  await terminal.shows(/server\.mjs[^]*\[y\] Run in Sandbox {2}\[out\] Run Without Sandbox[^]*> /);
  terminal.type("y\r");
  await terminal.shows(new RegExp(`a yes lets it reach: localhost:${new URL(api.http.url).port}[^]*> `));
  terminal.type("y\r");
  await terminal.shows(/echo is function/);

  expect(await run()).toEqual({ code: 0, stdout: "echo is function\n", stderr: "" });
});

test("a file of --mcp-config that cannot be read stops the run, and a server that fails is only reported", async () => {
  const { cwd, run } = project();
  expect(await run("--mcp-config", "servers.json")).toEqual({
    code: 1,
    stdout: "",
    stderr: expect.stringContaining("servers.json does not exist"),
  });
  writeConfig(path.join(cwd, "servers.json"), { servers: { repo: { command: "no-such-program" } } });
  expect(await run("--mcp-config", "servers.json")).toEqual({
    code: 0,
    stdout: "echo is undefined\n",
    stderr: expect.stringContaining("The program no-such-program was not found"),
  });
});

test("a sign-in on a terminal lasts for later runs, until it is forgotten", async () => {
  const mock = await startMock({ ping: () => said("pong") });
  const authority = await requireSignIn(mock);
  const { home, folders, run } = project("content((await tools.mcp__repo__ping()).content)");
  const repo = allowed({ ...mock.http, headers: { "X-Team": "${input:team}" } });
  writeConfig(path.join(home, "mcp.json"), { inputs: [{ id: "team", password: true }], servers: { repo } });
  expect((await run()).stderr).toMatch(/needs a value for the input team.*code-mode servers/);

  const terminal = onTerminal(["servers", "login", "repo"], { folders });
  await terminal.shows(/not shown/);
  terminal.type("typed-unseen\r");
  const [, before, page] = await terminal.shows(/^([^]*)To sign in, open:\s+(\S+)[^]*> /);
  expect(before).not.toContain("typed-unseen");
  // As from a browser on another machine, which cannot reach the callback.
  terminal.type(`${(await fetch(page, { redirect: "manual" })).headers.get("location")}\r`);
  await terminal.shows(/repo: ready, 1 tool/);
  expect(await terminal.exited).toBe(0);
  const secrets = path.join(home, "mcp-secrets");
  expect(readdirSync(secrets).map((name) => statSync(path.join(secrets, name)).mode & 0o777)).toEqual([0o600, 0o600]);

  authority.access.clear();
  expect([await run(), authority.renewals]).toEqual([{ code: 0, stdout: "pong\n", stderr: "" }, 1]);
  await codeMode(["servers", "logout", "repo"], { folders }).result;
  expect(readdirSync(secrets)).toEqual([]);
});

test("another product's servers are found in their usual places, and a script is not bothered with them", async () => {
  const { root, folders, run } = project();
  writeConfig(path.join(root, ".config/Code/User/mcp.json"), { servers: { editor: { command: "true" } } });
  writeConfig(path.join(root, ".codex/config.toml"), '[mcp_servers.codex]\ncommand = "true"');
  expect((await run()).stderr).toBe("");
  expect((await codeMode(["servers"], { folders }).result).stdout).toMatch(
    /^editor: .* left out.*\ncodex: .* left out/,
  );
});
