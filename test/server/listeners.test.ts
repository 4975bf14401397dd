import { once } from "node:events";
import { writeFileSync } from "node:fs";
import { get } from "node:http";
import path from "node:path";
import { expect, onTestFinished, test, vi } from "vitest";
import { scratchFolders, startOwner } from "../support/owner.ts";
import { appServer, listen, stdioClient, TOKEN, webSocketClient } from "./support.ts";

async function statusOf(url: string, headers = {}) {
  const [response] = await once(get(url.replace("ws:", "http:"), { headers }), "response");
  return response.resume().statusCode;
}

test("a WebSocket needs the token and no Origin, and the health checks need neither", async () => {
  const { url } = await listen((await startOwner()).server);
  for (const authorization of ["", `Bearer ${TOKEN}${TOKEN}`, `Bearer ${TOKEN.slice(1)}`, TOKEN])
    await expect(webSocketClient(url, { headers: { authorization } })).rejects.toThrow(/401/);
  await expect(webSocketClient(url, { origin: "http://127.0.0.1" })).rejects.toThrow(/403/);
  const statuses = await Promise.all(["/readyz", "/healthz", "/"].map((page) => statusOf(url + page)));
  expect([...statuses, await statusOf(`${url}/readyz`, { origin: "null" })]).toEqual([200, 200, 404, 403]);
});

test("a client that asks for cells gets our own shapes, and after a reconnect exactly what it missed", async () => {
  const owner = await startOwner();
  const { url } = await listen(owner.server);
  const thread = await owner.newThread();
  async function sync(cursor?) {
    const client = await webSocketClient(url);
    await client.initialize({ cells: true });
    return client.call("thread/sync", { threadId: thread.id, cursor }).finally(() => client.socket.terminate());
  }
  const { epoch, opened } = await sync();
  await thread.run("text(42)");
  const { missed } = await sync({ epoch, seq: opened.snapshot.seq });
  expect(missed.map(({ params }) => params.seq)).toEqual(missed.map((_, index) => opened.snapshot.seq + index + 1));
  expect(missed.findLast(({ params }) => params.item).params.item).toMatchObject({ type: "cell", status: "completed" });
  expect(await sync({ epoch: "another", seq: 0 })).toHaveProperty("opened.snapshot");
});

test("a frame that is too large, and a client that falls silent, end only their own connection", async () => {
  const { server } = await startOwner();
  const [{ url }, impatient] = [
    await listen(server),
    await listen(server, { heartbeat: { intervalMs: 10, timeoutMs: 50 } }),
  ];
  const [large, bystander] = [await webSocketClient(url), await webSocketClient(url)];
  large.socket.on("error", () => {}).send(Buffer.alloc(65 * 1024 * 1024), { binary: false });
  expect(await large.closed).toBe(1009);
  await (
    await webSocketClient(impatient.url, { autoPong: false })
  ).closed;
  expect(impatient.warnings).toEqual([expect.stringMatching(/silent/)]);
  expect(await bystander.initialize()).toHaveProperty("platformOs");
});

test("a sandboxed command is refused the server's port, and nobody is asked", async () => {
  const owner = await startOwner();
  const { url } = await listen(owner.server);
  writeFileSync(
    path.join(owner.cwd, "client.cjs"),
    `require("net").connect(${new URL(url).port}, "127.0.0.1").resume()`,
  );
  const cmd = `${process.execPath} client.cjs`;
  const { text } = await (await owner.newThread()).run(`text((await tools.exec_command({ cmd: "${cmd}" })).output)`);
  expect(text).toMatch(/Code Mode's own server/);
});

test("with no token given one is made and shown, and one that is given reaches no command", async () => {
  const made = appServer(["--listen", "ws://127.0.0.1:0"]);
  const [[url], [, token]] = await Promise.all([once(made.lines, "line"), made.said(/_TOKEN=(\w{64})\s/)]);
  await expect(webSocketClient(url)).rejects.toThrow(/401/);
  await webSocketClient(url, { headers: { authorization: `Bearer ${token}` } });
  expect(await appServer(["--listen", url]).result).toEqual({
    code: 1,
    stderr: expect.stringMatching(/port is in use/),
  });

  const folders = scratchFolders();
  writeFileSync(path.join(folders.cwd, "token"), `\uFEFF${TOKEN}\r\n`);
  const given = appServer(["--listen", "ws://127.0.0.1:0", "--ws-token-file", "token"], {
    folders,
    env: { CODE_MODE_SERVER_TOKEN: TOKEN },
  });
  const client = await webSocketClient((await once(given.lines, "line"))[0]);
  await client.initialize();
  const threadId = (await client.call("thread/start")).thread.id;
  await client.call("cell/run", { threadId, source: 'await tools.exec_command({ cmd: "env; cat token" })' });
  const { item } = await client.next("item/completed", (params) => params.item.type === "commandExecution");
  expect(item.aggregatedOutput).toContain("PATH=");
  expect(item.aggregatedOutput).not.toContain(TOKEN);
});

test("stdio takes lines as people save them, says what it ignores, and answers everything before it exits", async () => {
  const server = appServer([]);
  const client = stdioClient(server);
  const hello = { id: 1, method: "initialize", params: { clientInfo: { name: "test", version: "1" } } };
  server.child.stdin.end(`\uFEFF${JSON.stringify(hello)}\r\n\r\nnot json\n{"id":2}\n{"id":3,"method":"thread/list"}`);
  expect(await server.result).toEqual({ code: 0, stderr: "" });
  expect(client.got.toSorted((a, b) => (a.id ?? 0) - (b.id ?? 0))).toMatchObject([
    { method: "warning" },
    { id: 1, result: { userAgent: expect.any(String) } },
    { id: 2, error: { code: -32600 } },
    { id: 3, result: { data: [] } },
  ]);
});

test.each(["stdio", "WebSocket"])("a burst of 5,000 requests on %s gets 5,000 results", async (transport) => {
  const server = appServer(transport === "stdio" ? [] : ["--listen", "ws://127.0.0.1:0"], {
    env: { CODE_MODE_SERVER_TOKEN: TOKEN },
  });
  const client =
    transport === "stdio" ? stdioClient(server) : await webSocketClient((await once(server.lines, "line"))[0]);
  await client.initialize();
  const threadId = (await client.call("thread/start")).thread.id;
  const burst = Array.from({ length: 5000 }, (_, n) => client.ask(n % 2 ? "thread/list" : "thread/read", { threadId }));
  expect((await Promise.all(burst)).filter(({ result }) => result)).toHaveLength(5000);
});

test("a client that does not read its answers is given no more until it does, and then gets them all", async () => {
  const owner = await startOwner();
  const thread = await owner.newThread();
  await owner.client.request("thread/configure", {
    threadId: thread.id,
    options: { instructions: "x".repeat(100_000) },
  });
  let [written, reading] = [0, false];
  const [unread, all] = [[], Promise.withResolvers<void>()];
  const client = owner.server.accept({
    drop: all.reject,
    write(texts, done) {
      if ((written += texts.filter((each) => each.startsWith('{"id"')).length) === 601) all.resolve();
      if (reading) setImmediate(done);
      else unread.push(done);
    },
  });
  const send = (id, method, params) => client.receive(JSON.stringify({ id, method, params }));
  send("hello", "initialize", { clientInfo: { name: "test", version: "1" }, capabilities: { cells: true } });
  for (let id = 0; id < 600; id++) send(id, "thread/read", { threadId: thread.id });
  await thread.run("text(1)");
  expect(written).toBeLessThan(500);
  reading = true;
  for (const done of unread) done();
  await all.promise;
});

test("a client that has stopped reading its events is dropped, and another one is not", async () => {
  const owner = await startOwner({ toolMode: "direct" });
  vi.useFakeTimers({ toFake: ["Date"] });
  onTestFinished(() => void vi.useRealTimers());
  const dropped = [];
  const [stuck] = ["stuck", "reader"].map((name) => {
    const client = owner.server.accept({
      drop: (reason) => dropped.push(`${name}: ${reason}`),
      write: (_, written) => name === "reader" && written(),
    });
    const params = { clientInfo: { name, version: "1" }, capabilities: { cells: true, allThreads: true } };
    client.receive(JSON.stringify({ id: 1, method: "initialize", params }));
    return client;
  });
  await stuck.settled();
  const thread = await owner.newThread();
  const sendEvent = (instructions: string) =>
    owner.client.request("thread/configure", { threadId: thread.id, options: { instructions } });
  // JSON takes six characters for each of these, so the events come to 36 MB.
  for (let n = 0; n < 60; n++) await sendEvent("\0".repeat(100_000 - n));
  expect(dropped).toEqual([]);

  vi.setSystemTime(Date.now() + 5000);
  await sendEvent("One more");
  expect(dropped).toEqual(["stuck: it did not read what it was sent"]);
});
