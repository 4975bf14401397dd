import { spawn } from "node:child_process";
import { EventEmitter, once } from "node:events";
import { rmSync } from "node:fs";
import path from "node:path";
import { text } from "node:stream/consumers";
import { expect, onTestFinished, test } from "vitest";
import { loadPty } from "../../../src/os/processes/terminal.ts";
import { requireSignIn } from "../../mcp/mock-authorization.ts";
import { said, startMock } from "../../mcp/mock-server.ts";
import { writeConfig } from "../../mcp/support.ts";
import { BIN, scratchFolders } from "../../support/owner.ts";

const PROGRAM = path.join(BIN, "code-mode");

function project() {
  const { root, home, cwd } = scratchFolders();
  const options = { cwd, env: { PATH: "/usr/bin:/bin", HOME: root, CODE_MODE_HOME: home } };
  writeConfig(path.join(cwd, "cell.js"), 'text("ping is " + typeof tools.mcp__repo__ping)');
  const run = async (...args: string[]) => {
    const child = spawn(PROGRAM, ["run", ...args, "cell.js"], { ...options, stdio: ["ignore", "pipe", "pipe"] });
    const [stdout, stderr, [code]] = await Promise.all([text(child.stdout), text(child.stderr), once(child, "close")]);
    return { code, stdout, stderr };
  };
  return { cwd, options, run };
}

test("a workspace's server is left out with nobody to ask, and used once it has been confirmed on a terminal", async () => {
  const [mock, { cwd, options, run }] = [await startMock({ ping: () => said("pong") }), project()];
  writeConfig(path.join(cwd, ".mcp.json"), { mcpServers: { repo: mock.stdio } });
  expect(await run()).toEqual({
    code: 0,
    stdout: "ping is undefined\n",
    stderr: expect.stringMatching(/^code-mode: The MCP server repo of .*\.mcp\.json is left out.*\n$/),
  });
  expect(mock.processes).toEqual([]);

  const terminal = loadPty(BIN).spawn(PROGRAM, ["run", "cell.js"], options);
  onTestFinished(() => terminal.kill());
  const screen = new EventEmitter();
  let shown = "";
  terminal.onData((data) => screen.emit("data", (shown += data)));
  while (!/Leave It Out[^]*> /.test(shown)) await once(screen, "data");
  expect(shown).toContain(mock.stdio.args[0]);
  terminal.write("y\r");
  await mock.until(() => mock.processes.length);

  expect(await run()).toEqual({ code: 0, stdout: "ping is function\n", stderr: "" });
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
    stdout: "ping is undefined\n",
    stderr: expect.stringContaining("The program no-such-program was not found"),
  });
});

test("a server of --mcp-config follows the person's edits, and is left out once a run has changed its code", async () => {
  const [mock, { cwd, run }] = [await startMock({ ping: () => said("pong") }), project()];
  const [bridge, port] = mock.stdio.args;
  const write = (name: string, content: object | string) => writeConfig(path.join(cwd, name), content);
  const runCell = (source = "") => {
    write("cell.js", `text(typeof tools.mcp__repo__ping); ${source}`);
    return run("--mcp-config", "servers.json");
  };
  const works = { code: 0, stdout: "function\n", stderr: "" };
  write("servers.json", { servers: { repo: { ...mock.stdio, args: ["main.mjs", port] } } });
  write("main.mjs", 'import "./lib/relay.mjs";');
  write("lib/relay.mjs", `import ${JSON.stringify(bridge)};`);
  expect(await runCell('await tools.write_file({ path: "lib/other.mjs", content: "" })')).toEqual(works);

  write("main.mjs", 'import "./lib/relay.mjs"; import "./lib/other.mjs";');
  expect(await runCell('await tools.write_file({ path: "lib/other.mjs", content: "// New" })')).toEqual(works);
  const { stdout, stderr } = await runCell();
  expect([stdout, mock.processes.length]).toEqual(["undefined\n", 2]);
  rmSync(/code has changed: \S*other\.mjs\..* or delete (.*)\.\n/.exec(stderr)![1]);

  expect(await runCell('await tools.write_file({ path: "servers.json", content: "{}" })')).toEqual(works);
  expect(await runCell()).toEqual({ code: 1, stdout: "", stderr: expect.stringContaining("rewritten by the agent") });
});

test("a server that needs a sign-in is reported with what to do instead", async () => {
  const [mock, { cwd, run }] = [await startMock({}), project()];
  await requireSignIn(mock);
  writeConfig(path.join(cwd, "servers.json"), { servers: { repo: mock.http } });
  expect((await run("--mcp-config", "servers.json")).stderr).toMatch(/Only the editor can sign in.*servers\.json/);
});
