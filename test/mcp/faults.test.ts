import { createServer, type IncomingMessage, type ServerResponse } from "node:http";
import path from "node:path";
import { text } from "node:stream/consumers";
import { describe, expect, test } from "vitest";
import { rawJson } from "../../src/base/exact-json.ts";
import { serve } from "../support/servers.ts";
import { never, said, startMock, TRANSPORTS } from "./mock-server.ts";
import { allowed, startWith, TOOL_NAMES, writeConfig } from "./support.ts";

const ID = "1234567890123456789";

describe.for(TRANSPORTS)("over %s", (transport) => {
  test("a careless server works, and its long integers keep every digit both ways", async () => {
    const mock = await startMock({
      get: {
        inputSchema: { type: "object", properties: { id: { type: "integer" }, name: { type: "string" } } },
        run(_input, { send }) {
          send({ id: mock.calls[0].id, error: null, result: { structuredContent: { id: rawJson(ID) }, _meta: null } });
          return never();
        },
      },
    });
    mock.methods.initialize = () => ({
      instructions: null,
      capabilities: { tools: { listChanged: null }, logging: null },
      serverInfo: { name: "mock" },
    });
    const { evaluate } = await startWith({ mock: allowed(mock[transport]) });
    expect(await evaluate(`tools.mcp__mock__get({ id: "${ID}", name: "${ID}" })`)).toMatchObject({
      structuredContent: { id: ID },
    });
    expect(mock.received.at(-1)).toContain(`{"id":${ID},"name":"${ID}"}`);
  });

  test("an error with no id ends the call that it is about, and no other", async () => {
    const slow = Promise.withResolvers();
    const mock = await startMock({
      slow: () => slow.promise,
      bad(_input, { send }) {
        send({ id: null, error: { code: -32_700, message: "Cannot parse that" } });
        slow.resolve(said("finished"));
        return never();
      },
    });
    const { evaluate } = await startWith({ mock: allowed(mock[transport]) });
    const both = "Promise.all([tools.mcp__mock__slow(), tools.mcp__mock__bad().catch(({ message }) => message)])";
    expect(await evaluate(both)).toMatchObject([said("finished"), expect.stringContaining("Cannot parse that")]);
  });
});

test("noise on stdout costs no answer, and an answer that it has ruined ends its call", async () => {
  const mock = await startMock({
    noisy: (_input, { print }) => (print("Working… {"), said("done")),
    ruined: (_input, { print }) => (
      print(`{"jsonrpc":"2.0","id":${mock.calls[1].id},"result":{"conWorking\n`),
      never()
    ),
  });
  const { evaluate } = await startWith({ mock: allowed(mock.stdio) });
  expect(await evaluate("tools.mcp__mock__noisy()")).toMatchObject(said("done"));
  expect((await evaluate("tools.mcp__mock__ruined()")).error).toMatch(/outcome is unknown.*logs belong on stderr/);
});

test("a careless answer in a plain JSON body is read too", async () => {
  const results = {
    initialize: { instructions: null },
    "tools/list": { tools: [{ name: "get" }] },
    "tools/call": said("got"),
  };
  const answer = async (request: IncomingMessage, response: ServerResponse) => {
    const { id, method } = JSON.parse((await text(request)) || "{}");
    if (id === undefined) return void response.writeHead(request.method === "POST" ? 202 : 405).end();
    response.writeHead(200, { "content-type": "application/json", connection: "close" });
    response.end(`\uFEFF${JSON.stringify({ id: null, error: null, result: results[method] })}`);
  };
  const port = await serve(createServer((request, response) => void answer(request, response)));
  const { evaluate } = await startWith({ mock: allowed({ url: `http://127.0.0.1:${port}` }) });
  expect(await evaluate("tools.mcp__mock__get()")).toMatchObject(said("got"));
});

test("each client's list of the only tools holds, also for a cell that is already running", async () => {
  const mock = await startMock({ look: () => said("seen"), wipe: () => said("wiped"), hold: () => held.promise });
  const held = Promise.withResolvers();
  const keys = ["includeTools", "enabledTools", "enabled_tools"];
  const servers = Object.fromEntries(keys.map((key) => [key, allowed({ ...mock.http, [key]: ["look"] })]));
  const { evaluate, userFile, list } = await startWith({ ...servers, all: allowed(mock.http) });
  expect(await evaluate(`${TOOL_NAMES}.filter((name) => !name.includes("all"))`)).toEqual(
    keys.toSorted().map((key) => `mcp__${key}__look`),
  );
  expect((await evaluate("tools.mcp__includeTools__wipe()")).error).not.toContain("mcp__all__wipe");

  const running = evaluate("tools.mcp__all__hold().then(() => tools.mcp__all__wipe())");
  await mock.until(() => mock.calls[0]);
  writeConfig(userFile, { servers: { all: allowed({ ...mock.http, enabled_tools: [] }) } });
  await list();
  held.resolve(said(""));
  expect([await running, mock.calls.length]).toEqual([{ error: expect.stringContaining("does not list wipe") }, 1]);
});

test("a cell that names the tool of a server that is not there is told why, and offered no other's", async () => {
  const { http } = await startMock({ query: () => said("") });
  const { evaluate, cwd, reaches } = await startWith({
    db1: http,
    db2: { command: "no-such-program" },
    db3: { ...http, disabled: true },
  });
  writeConfig(path.join(cwd, ".mcp.json"), { servers: { db4: http } });
  await reaches("db1", "ready");
  const causes = { db2: "no-such-program was not found", db3: "switched off", db4: "new or has changed" };
  for (const [name, cause] of Object.entries(causes)) {
    const { error } = await evaluate(`tools.mcp__${name}__query()`);
    expect(error).toContain(cause);
    expect(error).not.toMatch(/There is no tool|db1/);
  }
});

test("an HTTP server that has died is not shown as ready, whether a call or a list finds that out", async () => {
  const [called, idle] = [await startMock({ ping: () => said("pong") }), await startMock({})];
  const { evaluate, reaches, announces } = await startWith({ called: allowed(called.http), idle: idle.http });
  await Promise.all([reaches("called", "ready"), reaches("idle", "ready")]);
  called.intercept = (_request, response) => !!response.writeHead(502).end();
  await evaluate("tools.mcp__called__ping()");
  expect((await announces("called", "failed")).detail).toContain("HTTP 502");
  idle.intercept = (_request, response) => !!response.destroy();
  await reaches("idle", "failed");
  called.intercept = () => false;
  expect(await evaluate("tools.mcp__called__ping()")).toMatchObject(said("pong"));
});

test("a restart that fails again can be waited for, and says why", async () => {
  const { client, cwd, reaches } = await startWith({
    crash: { command: "sh", args: ["-c", "echo No database >&2; exit 7"] },
  });
  await reaches("crash", "failed");
  await client.request("mcp/restart", { cwd, name: "crash" });
  expect(await client.request("mcp/wait", { cwd, name: "crash" })).toMatchObject({
    state: "failed",
    detail: expect.stringContaining("No database"),
  });
});

test("a prompt that its server never gives does not hold up the thread's messages", async () => {
  const mock = await startMock({});
  mock.methods.initialize = () => ({ capabilities: { prompts: {} } });
  mock.methods["prompts/list"] = () => ({ prompts: [{ name: "plan" }] });
  mock.methods["prompts/get"] = never;
  const { thread, reaches, userFile } = await startWith({ mock: mock.http });
  await reaches("mock", "ready");
  writeConfig(userFile, { servers: { mock: { ...mock.http, startupTimeoutSeconds: 0.2 } } });
  await expect(thread.send("/mcp__mock__plan")).rejects.toThrow("gave no prompt. It did not answer within 0.2 s");
  await thread.send("Hello");
});
