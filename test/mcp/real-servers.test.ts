import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdirSync, readFileSync } from "node:fs";
import { createServer, type IncomingMessage, type ServerResponse } from "node:http";
import path from "node:path";
import { Readable } from "node:stream";
import { acceptedContent, createMcpHandler, inputRequired, McpServer } from "@modelcontextprotocol/server";
import { expect, onTestFinished, test } from "vitest";
import * as z from "zod";
import { scratchFolders } from "../support/owner.ts";
import { serve } from "../support/servers.ts";
import { said } from "./mock-server.ts";
import { allowed, startWith } from "./support.ts";

const scriptOf = (name: string) => path.resolve(`node_modules/@modelcontextprotocol/server-${name}/dist/index.js`);

/** The server would listen on every address, so this keeps it to a free port of loopback, and prints that. */
const ON_LOOPBACK = `import { Server } from "node:net";
const { listen } = Server.prototype;
Server.prototype.listen = function () { return listen.call(this, 0, "127.0.0.1", () => console.log(this.address().port)); };`;

async function everything(type: "stdio" | "http" | "sse") {
  if (type === "stdio") return { command: process.execPath, args: [scriptOf("everything"), "stdio"] };
  const preload = `--import=data:text/javascript,${encodeURIComponent(ON_LOOPBACK)}`;
  const child = spawn(process.execPath, [preload, scriptOf("everything"), type === "http" ? "streamableHttp" : "sse"], {
    env: {},
    stdio: ["ignore", "pipe", "ignore"],
  });
  onTestFinished(() => void child.kill("SIGKILL"));
  let printed = "";
  child.stdout.on("data", (text) => (printed += text));
  while (!/^\d+\n/m.test(printed)) await once(child.stdout, "data");
  return { type, url: `http://127.0.0.1:${/^\d+$/m.exec(printed)![0]}/${type === "http" ? "mcp" : "sse"}` };
}

test.for(["stdio", "http", "sse"] as const)("server-everything works from cells over %s", async (type) => {
  const { evaluate, thread, reaches } = await startWith({ everything: allowed(await everything(type)) });
  await reaches("everything", "ready");
  expect(await evaluate("tools.mcp__everything__get_sum({ a: 19, b: 23 })")).toEqual({
    ...said("The sum of 19 and 23 is 42."),
    isError: false,
  });
  expect(await evaluate('tools.mcp__everything__get_structured_content({ location: "Chicago" })')).toMatchObject({
    content: [{ type: "text" }],
    structuredContent: { temperature: expect.any(Number) },
  });
  expect(await evaluate('tools.mcp__everything__get_sum({ a: "x" })')).toMatchObject({ isError: true });

  const { output } = await thread.run("content((await tools.mcp__everything__get_tiny_image()).content)");
  expect(output).toContainEqual(expect.objectContaining({ url: expect.stringMatching(/^data:image\/png;base64,/) }));

  const { resources, resourceTemplates } = await evaluate("tools.list_mcp_resources()");
  expect(resourceTemplates.length).toBeGreaterThan(0);
  const { uri } = resources[0];
  expect(await evaluate(`tools.read_mcp_resource(${JSON.stringify({ server: "everything", uri })})`)).toMatchObject({
    contents: [{ uri, text: expect.stringContaining("Everything") }],
  });

  const cellId = await thread.start(
    "await tools.mcp__everything__trigger_long_running_operation({ duration: 600, steps: 6000 })",
  );
  await thread.until(() => thread.items("toolCall").some(({ progress }) => /^\d+ of 6000$/.test(progress ?? "")));
  expect(thread.cell(cellId)?.status).toBe("inProgress");
});

test("a server of the older transport is found with no type in its entry", async () => {
  const { evaluate } = await startWith({ old: allowed({ ...(await everything("sse")), type: undefined }) });
  expect(await evaluate('tools.mcp__old__echo({ message: "hello" })')).toMatchObject(said("Echo: hello"));
});

test("a tool of server-everything that runs only as a task gives its result", async () => {
  const { evaluate, reaches } = await startWith({ everything: allowed(await everything("stdio")) });
  await reaches("everything", "ready");
  expect(await evaluate('tools.mcp__everything__simulate_research_query({ topic: "tides" })')).toMatchObject({
    content: [{ text: expect.stringContaining("Research Report: tides") }],
  });
});

test("a prompt of server-everything takes what is typed after its command, and says what is missing", async () => {
  const { thread, model, reaches } = await startWith({ everything: await everything("stdio") });
  await reaches("everything", "ready");
  await expect(thread.send("/mcp__everything__args-prompt")).rejects.toThrow("needs a value for city");
  await thread.send('/mcp__everything__args-prompt state=Oregon "Lake Oswego"');
  expect(JSON.stringify((await model.next()).body.input)).toContain("weather in Lake Oswego, Oregon");
});

test("server-filesystem works from cells, in the folder that its entry gives it and no other", async () => {
  const folders = scratchFolders();
  const notes = path.join(folders.root, "my notes");
  mkdirSync(notes);
  const entry = { command: process.execPath, args: [scriptOf("filesystem"), notes] };
  const { evaluate, reaches } = await startWith({ files: allowed(entry) }, { folders });
  await reaches("files", "ready");
  const file = JSON.stringify(path.join(notes, "a.txt"));
  const long = '"né 🌊\\n".repeat(200_000)';

  await evaluate(`tools.mcp__files__write_file({ path: ${file}, content: ${long} })`);
  expect(readFileSync(JSON.parse(file), "utf8")).toBe("né 🌊\n".repeat(200_000));
  const read = `(await tools.mcp__files__read_text_file({ path: ${file} })).structuredContent.content === ${long}`;
  expect(await evaluate(read)).toBe(true);
  expect(await evaluate(`tools.mcp__files__list_directory({ path: ${JSON.stringify(folders.cwd)} })`)).toMatchObject({
    content: [{ text: expect.stringContaining("Access denied") }],
    isError: true,
  });
});

test("a server that speaks only the 2026 protocol works too", async () => {
  const handler = createMcpHandler(
    () => {
      const server = new McpServer({ name: "new", version: "1" });
      server.registerTool("double", { inputSchema: z.object({ n: z.number() }) }, ({ n }) => said(n * 2) as never);
      server.registerTool("greet", {}, ({ mcpReq }) => {
        const given = acceptedContent<{ name: string }>(mcpReq.inputResponses, "who");
        const requestedSchema = { type: "object", properties: { name: { type: "string" } } } as const;
        const who = inputRequired.elicit({ message: "Who is there?", requestedSchema });
        return given ? (said(`Hello, ${given.name}`) as never) : inputRequired({ inputRequests: { who } });
      });
      return server;
    },
    { legacy: "reject" },
  );
  async function answer(request: IncomingMessage, response: ServerResponse) {
    const { method, headers } = request;
    const body = method === "POST" ? Readable.toWeb(request) : undefined;
    const reply = await handler.fetch(new Request(url, { method, headers, body, duplex: "half" } as RequestInit));
    response.writeHead(reply.status, Object.fromEntries(reply.headers));
    Readable.from(reply.body ?? []).pipe(response);
  }
  const server = createServer((request, response) => void answer(request, response));
  const url = `http://127.0.0.1:${await serve(server)}/mcp`;
  onTestFinished(() => handler.close());
  const { evaluate, reaches, thread } = await startWith({ new: allowed({ url }) });
  await reaches("new", "ready");
  expect(await evaluate("tools.mcp__new__double({ n: 21 })")).toMatchObject(said(42));
  const greeting = evaluate("tools.mcp__new__greet()");
  await (await thread.nextApproval()).answer("accept", "Ada");
  expect(await greeting).toMatchObject(said("Hello, Ada"));

  server.close().closeAllConnections();
  await reaches("new", "failed");
});
