import { existsSync, readFileSync } from "node:fs";
import path from "node:path";
import { PassThrough } from "node:stream";
import { Client, type ElicitRequest, type ElicitResult } from "@modelcontextprotocol/client";
import { StdioClientTransport } from "@modelcontextprotocol/client/stdio";
import { StdioServerTransport } from "@modelcontextprotocol/server/stdio";
import { describe, expect, onTestFinished, test, vi } from "vitest";
import { serveMcp } from "../../../src/frontends/mcp/serve.ts";
import { moduleWith, saveFile } from "../../cells/saved/support.ts";
import { makeSleeper } from "../../e2e/support/editor.ts";
import { BIN, IDLE, scratchFolders, startOwner } from "../../support/owner.ts";
import { codeMode } from "../terminal/support.ts";

const WRITE = 'await tools.write_file({ path: "a.txt", content: "a" }); text("written");';
const MODERN = { versionNegotiation: { mode: { pin: "2026-07-28" } } };

type Elicit = (request: ElicitRequest) => Promise<ElicitResult> | ElicitResult;

function newClient(name: string, options = {}, elicit?: Elicit) {
  const client = new Client({ name, version: "1" }, { ...options, capabilities: elicit ? { elicitation: {} } : {} });
  if (elicit) client.setRequestHandler("elicitation/create", elicit);
  onTestFinished(() => client.close());
  const call = async (name: string, input: Record<string, unknown>, signal?: AbortSignal) => {
    const { content, isError } = await client.callTool({ name, arguments: input }, { signal });
    return { content, isError, text: content.flatMap((piece) => (piece.type === "text" ? piece.text : [])).join("\n") };
  };
  return { client, call, exec: (source: string, signal?: AbortSignal) => call("exec", { source }, signal) };
}

/** The server in this process, where every edit asks. The SDK's server transport is only lines, so it fits a client. */
async function connect(options: object, elicit?: Elicit, handBackMs?: number) {
  const owner = await startOwner({ "approvals.policy": "untrusted" });
  const [input, output] = [new PassThrough(), new PassThrough()];
  void serveMcp(owner.server, { input, output, cwd: owner.cwd, handBackMs });
  const agent = newClient("other-agent", options, elicit);
  await agent.client.connect(new StdioServerTransport(output, input));
  const listed = async () => (await owner.client.request("thread/list", {})).data;
  return { ...agent, owner, listed, thread: async () => owner.open((await listed())[0].id) };
}

describe.each([
  ["2025", {}],
  ["2026", MODERN],
])("with a client on the protocol of %s", (_, options) => {
  test("a question is elicited, and only an offered yes lets the call run", async () => {
    const replies: ElicitResult[] = [
      { action: "cancel" },
      { action: "accept", content: {} },
      { action: "accept", content: { answer: "Allow Once" } },
    ];
    const elicit = vi.fn<Elicit>(() => replies.shift()!);
    const { exec, owner } = await connect(options, elicit);

    for (const _denied of [1, 2])
      expect(await exec(WRITE)).toMatchObject({ isError: true, text: expect.stringContaining("Denied") });
    expect(existsSync(path.join(owner.cwd, "a.txt"))).toBe(false);
    expect((await exec(WRITE)).text).toMatch(/^Script completed[^]*written$/);
    expect(elicit.mock.calls[0][0].params.message).toMatch(/^Write this file\?[^]*a\.txt[^]*\+a/);
  });

  test("ask_user is answered in words", async () => {
    const { exec } = await connect(options, ({ params }) => ({
      action: "accept",
      content: { answer: params.message },
    }));
    expect((await exec('text(await tools.ask_user({ question: "Which?", options: ["a", "b"] }))')).text).toMatch(
      /^Script completed[^]*Which\?$/,
    );
  });

  test("a client that cannot ask is denied, and cancelling a call terminates its cell", async () => {
    const { exec, thread } = await connect(options);
    expect((await exec(WRITE)).text).toMatch(/Denied.*This MCP client could not ask the user/);

    const [view, cancel] = [await thread(), new AbortController()];
    const cancelled = exec(IDLE, cancel.signal).catch(() => "cancelled");
    await view.until(() => view.cell("2"));
    cancel.abort();
    expect([await cancelled, (await view.ended("2")).error]).toEqual([
      "cancelled",
      expect.stringContaining("cancelled it"),
    ]);
  });
});

test("a cell hands back while its question is open, and wait gives the rest", async () => {
  const reply = Promise.withResolvers<ElicitResult>();
  const { exec, call } = await connect({}, () => reply.promise, 200);
  const wait = () => call("wait", { cell_id: "1" });

  let result = await exec(WRITE);
  while (!result.text.includes("waiting for the user")) result = await wait();
  expect(result.text).toMatch(/^Script running with cell ID 1/);
  expect((await Promise.all([wait(), wait()]))[1].text).toContain("Another call is already waiting");
  reply.resolve({ action: "accept", content: { answer: "Allow Once" } });
  while (result.text.startsWith("Script running")) result = await wait();
  expect(result.text).toMatch(/written$/);
});

test("the tools are declared, images come through, and a deleted thread is replaced", async () => {
  const { client, exec, owner, listed } = await connect({});
  const { tools } = await client.listTools();
  expect(tools.map(({ name }) => name)).toEqual(["exec", "wait"]);
  expect(tools[0].description).toMatch(/^Runs JavaScript in Code Mode[^]*read_file\(args: \{ path: string/);
  saveFile(owner.cwd, "later.js", moduleWith(""));
  expect((await exec("")).text).toContain("later(args?");
  expect(await listed()).toEqual([]);

  const data = readFileSync("media/icon.png", "base64");
  expect((await exec(`image("data:image/png;base64,${data}")`)).content[1]).toEqual({
    type: "image",
    mimeType: "image/png",
    data,
  });
  const [first] = await listed();
  expect(first.name).toBe("Cells from other-agent");
  await owner.client.request("thread/delete", { threadId: first.id });
  expect((await exec("text(1)")).isError).toBe(false);
  expect(await listed()).toHaveLength(1);
});

describe("the command", () => {
  async function start(name: string, folders = scratchFolders(), cwd = folders.cwd, ...operands: string[]) {
    const env = { PATH: "/usr/bin:/bin", HOME: folders.root, CODE_MODE_HOME: folders.home };
    const transport = new StdioClientTransport({
      command: path.join(BIN, "code-mode"),
      args: ["mcp", ...operands],
      cwd,
      env,
    });
    const agent = newClient(name);
    await agent.client.connect(transport);
    return { ...agent, folders };
  }

  test("shares its thread with a window, which undoes its edit, and leaves no process behind", async () => {
    const [{ client, exec, folders }, sleeper] = [await start("other-agent"), makeSleeper()];
    expect((await exec("")).text, "it has no model").not.toMatch(/ask_model\(|agent\(/);
    await exec(`${WRITE} store("kept", 1)`);
    const window = await startOwner({}, folders);
    const [{ id: threadId }] = (await window.client.request("thread/list", {})).data;
    await window.client.request("changes/undo", { threadId, scope: { type: "thread" } });
    expect(existsSync(path.join(folders.cwd, "a.txt"))).toBe(false);
    expect((await exec('text(load("kept"))')).text).toMatch(/\n1$/);

    void exec(`await tools.exec_command({ cmd: "${sleeper.command}" })`).catch(() => {});
    await expect.poll(sleeper.pids, { timeout: 20_000 }).toHaveLength(1);
    await client.close();
    await expect.poll(sleeper.pids, { timeout: 20_000 }).toEqual([]);
  });

  test("started in the home folder, it serves only a folder that is named", async () => {
    const folders = scratchFolders();
    expect(await codeMode(["mcp"], { folders: { ...folders, cwd: folders.root } }).result).toMatchObject({
      code: 1,
      stderr: expect.stringContaining("Name one: code-mode mcp FOLDER."),
    });
    await (await start("other-agent", folders, folders.root, `~/${path.basename(folders.cwd)}`)).exec(WRITE);
    expect(readFileSync(path.join(folders.cwd, "a.txt"), "utf8")).toBe("a");
  });

  test("gives Code Mode itself no tools, so that it cannot start itself without end", async () => {
    expect((await (await start("code-mode")).client.listTools()).tools).toEqual([]);
  });
});
