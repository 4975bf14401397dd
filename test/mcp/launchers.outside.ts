// Real servers from the registries, each started in the sandbox by the launcher that its manual names.
import { execFile } from "node:child_process";
import { mkdtempSync, readdirSync, realpathSync, rmSync } from "node:fs";
import path from "node:path";
import { promisify } from "node:util";
import { afterAll, beforeAll, expect, onTestFinished, test, vi } from "vitest";
import { scratchFolders } from "../support/owner.ts";
import { allowed, startWith } from "./support.ts";

vi.setConfig({ testTimeout: 300_000, hookTimeout: 300_000 });

const FILESYSTEM = "@modelcontextprotocol/server-filesystem@2026.8.31";
const INSTALL = `python3 -m venv uv && uv/bin/pip install --no-cache-dir 'uv==0.14.*'
  npm install --global --prefix pnpm --cache spent pnpm@12`;
const PYTHON_SERVER = `# /// script
# dependencies = ["mcp==1.*"]
# ///
from mcp.server.fastmcp import Context, FastMCP
from pydantic import BaseModel

server = FastMCP("trips")

class Trip(BaseModel):
    seats: int
    note: str | None = None

@server.tool()
async def book(ctx: Context) -> str:
    return (await ctx.elicit("Book the trip", Trip)).data.model_dump_json()

server.run()
`;

const bash = (script: string, cwd: string) => promisify(execFile)("bash", ["-ec", script], { cwd });
// Not in /tmp, which the sandbox replaces.
const launchers = realpathSync(mkdtempSync("/var/tmp/code-mode-test-"));
beforeAll(async () => {
  await bash(INSTALL, launchers);
});
afterAll(() => rmSync(launchers, { recursive: true, force: true }));

async function start(own?: object) {
  const folders = scratchFolders();
  const home = mkdtempSync(path.join(launchers, "home-"));
  vi.stubEnv("HOME", home);
  vi.stubEnv("PATH", `${launchers}/uv/bin:${launchers}/pnpm/bin:${process.env.PATH}`);
  onTestFinished(() => void vi.unstubAllEnvs());
  const owner = await startWith(own && { tried: { ...own, startupTimeoutSeconds: 240 } }, { folders });
  const target = { cwd: owner.cwd, name: "tried" };
  const expectReady = async () =>
    expect(await owner.client.request("mcp/wait", target)).toMatchObject({ detail: null, sandbox: "inside" });
  return {
    ...owner,
    userHome: home,
    expectReady,
    /** Lists the server in the workspace, and says yes once. Gives the question. */
    listAndConfirm: async (entry: object) => {
      owner.write(".mcp.json", JSON.stringify({ mcpServers: { tried: { ...entry, startupTimeoutSeconds: 240 } } }));
      const { text } = await owner.client.request("mcp/review", target);
      await owner.confirm("tried");
      await expectReady();
      return text;
    },
    callApproved: async (call: string) => {
      const result = owner.evaluate(`tools.mcp__tried__${call}.then(({ content }) => content[0].text)`);
      await (await owner.thread.nextApproval()).answer("accept");
      return { result };
    },
  };
}

test("the person's own npx server starts with no question, and leaves nothing in their home", async () => {
  const entry = allowed({ command: "npx", args: ["-y", FILESYSTEM, "${workspaceFolder}"] });
  const { expectReady, evaluate, write, cwd, userHome } = await start(entry);
  write("a.txt", "Hello");
  await expectReady();
  const input = JSON.stringify({ path: path.join(cwd, "a.txt") });
  expect(await evaluate(`tools.mcp__tried__read_text_file(${input})`)).toMatchObject({ content: [{ text: "Hello" }] });
  expect(readdirSync(userHome)).toEqual([]);
});

test("a workspace's uvx server needs one question", async () => {
  const { listAndConfirm, callApproved, cwd, userHome } = await start();
  await bash("git init -q; touch new.txt", cwd);
  const question = await listAndConfirm({ command: "uvx", args: ["mcp-server-git", "--repository", "."] });
  expect(question).toContain("a yes lets it reach: uv's registry");
  expect(await (await callApproved('git_status({ repo_path: "." })')).result).toContain("new.txt");
  expect(readdirSync(userHome)).toEqual([]);
});

test("a workspace's Python script gets its packages, and asks the person for a form with an optional field", async () => {
  const { listAndConfirm, callApproved, write, thread } = await start();
  write("server.py", PYTHON_SERVER);
  await listAndConfirm({ command: "uv", args: ["run", "server.py"] });
  const { result } = await callApproved("book({})");
  await (await thread.nextApproval()).answer("accept", "2");
  await (await thread.nextApproval()).answer("decline");
  expect(await result).toBe('{"seats":2,"note":null}');
});

test("pnpm's store is shared with all projects, so the question names it", async () => {
  const { listAndConfirm } = await start();
  const question = await listAndConfirm({ command: "pnpm", args: ["dlx", FILESYSTEM, "."] });
  expect(question).toMatch(/a yes lets it write in: .*pnpm\/store/);
});
