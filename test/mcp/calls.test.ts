import { createServer } from "node:http";
import { text } from "node:stream/consumers";
import { describe, expect, test } from "vitest";
import { serve } from "../support/servers.ts";
import { type Mock, never, said, startMock, TRANSPORTS } from "./mock-server.ts";
import { advanceClock, allowed, startWith, TOOL_NAMES } from "./support.ts";

const PIXEL = "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNk+M9QDwADhgGAWjR9awAAAABJRU5ErkJggg==";

describe.for(TRANSPORTS)("over %s", (transport) => {
  async function start(...args: Parameters<typeof startMock>) {
    const mock = await startMock(...args);
    const owner = await startWith({ mock: allowed(mock[transport]) });
    await owner.reaches("mock", "ready");
    return { mock, ...owner };
  }

  test("70 tools listed 30 a page can all be found and called", async () => {
    const numbers = Array.from({ length: 70 }, (_, at) => at + 1);
    const { evaluate } = await start(Object.fromEntries(numbers.map((n) => [`tool_${n}`, () => said(n)])), {
      pageSize: 30,
    });
    expect(await evaluate("tools.mcp__mock__tool_70()")).toMatchObject(said(70));
    const results = await evaluate(`Promise.all(${TOOL_NAMES}.map((name) => tools[name]({})))`);
    expect(results.map(({ content }) => Number(content[0].text)).sort((a, b) => a - b)).toEqual(numbers);
  });

  test("a cell gets the text, the structured content and the error flag of a result", async () => {
    const parts = { ...said("the body"), structuredContent: { pages: 3 } };
    const { evaluate, thread } = await start({ get: ({ fail }) => ({ ...parts, isError: fail }) });
    expect(await evaluate("tools.mcp__mock__get({})")).toEqual({ ...parts, isError: false });
    expect(await evaluate("tools.mcp__mock__get({ fail: true })")).toEqual({ ...parts, isError: true });
    expect(thread.items("toolCall")).toMatchObject([
      { status: "completed" },
      { status: "failed", error: { message: "the body" } },
    ]);
  });

  test("a result whose content is no list still reaches the cell", async () => {
    const { evaluate } = await start({ get: ({ content }) => ({ content, structuredContent: { id: 7 } }) });
    expect(await evaluate("tools.mcp__mock__get({ content: null })")).toEqual({
      content: [],
      structuredContent: { id: 7 },
      isError: false,
    });
    expect(await evaluate('tools.mcp__mock__get({ content: "bare" })')).toMatchObject(said("bare"));
  });

  test("an answer over 64 MiB fails its call, and the next call works", async () => {
    const { evaluate } = await start({ get: ({ size }) => said("a".repeat(size)) });
    expect((await evaluate("tools.mcp__mock__get({ size: 65 * 2 ** 20 })")).error).toContain("gave no answer");
    expect(await evaluate("tools.mcp__mock__get({ size: 1 })")).toMatchObject(said("a"));
  });

  test("the next cell has the tools of a list that changed, and a name stays with its tool", async () => {
    const { evaluate, mock } = await start({
      "get-it": () => said("with a dash"),
      grow(_input, { send }) {
        delete mock.tools.grow;
        mock.tools.get_it = () => said("with an underscore");
        send({ method: "notifications/tools/list_changed" });
        return said("grown");
      },
    });
    await evaluate("tools.mcp__mock__grow()");
    expect(await evaluate("tools.mcp__mock__get_it()")).toMatchObject(said("with a dash"));
    expect(await evaluate(TOOL_NAMES)).toEqual([
      "mcp__mock__get_it",
      expect.stringMatching(/^mcp__mock__get_it_\w{8}$/),
    ]);
  });

  test("a long call shows its latest progress, and terminating the cell cancels it at the server", async () => {
    const { thread, mock, client, evaluate } = await start({
      ping: () => said("pong"),
      work(_input, { progress }) {
        for (let step = 1; step <= 500; step++) progress(step, "indexing");
        return never();
      },
    });
    let updates = 0;
    client.listen((all) => (updates += all.filter(({ method }) => method === "item/updated").length));
    const cellId = await thread.start("await tools.mcp__mock__work()");
    await thread.until(() => thread.items("toolCall")[0]?.progress === "500 of 1000: indexing");
    expect(updates).toBeLessThan(250);

    await client.request("cell/terminate", { threadId: thread.id, cellId });
    expect(await mock.until(() => mock.cancelled.at(0))).toBe(mock.calls[0].id);
    expect(await evaluate("tools.mcp__mock__ping()")).toMatchObject(said("pong"));
  });

  test("a call that loses its server has an unknown outcome and is not repeated, and the next one works", async () => {
    const { evaluate, mock } = await start({ ping: () => said("pong"), pay: (_input, { drop }) => (drop(), never()) });
    expect((await evaluate("tools.mcp__mock__pay()")).error).toMatch(
      /outcome is unknown, and the call was not repeated/,
    );
    expect(await evaluate("tools.mcp__mock__ping()")).toMatchObject(said("pong"));
    expect(mock.calls.map(({ name }) => name)).toEqual(["pay", "ping"]);
  });

  test("a refusal rejects with the server's words, and a flawed result keeps its good parts", async () => {
    const { evaluate } = await start({
      refuse() {
        throw new Error("No such project");
      },
      nothing: () => null,
      odd: () => ({ content: ["bare", { type: "chart", points: [1] }], structuredContent: [1] }),
    });
    expect((await evaluate("tools.mcp__mock__refuse()")).error).toContain("mock failed the call: No such project");
    expect((await evaluate("tools.mcp__mock__nothing()")).error).toContain("outcome is unknown");
    expect((await evaluate('tools.mcp__mock__odd("text")')).error).toContain("Pass one object");
    expect(await evaluate("tools.mcp__mock__odd()")).toEqual({
      content: [
        { type: "text", text: "bare" },
        { type: "chart", points: [1] },
      ],
      structuredContent: [1],
      isError: false,
    });
  });
});

test("a call that stays silent past its entry's limit is cancelled at the server", async () => {
  const mock = await startMock({ work: never });
  const { evaluate } = await startWith({ mock: allowed({ ...mock.stdio, callTimeoutSeconds: 0.05 }) });
  expect((await evaluate("tools.mcp__mock__work()")).error).toMatch(/outcome is unknown.*"callTimeoutSeconds"/);
  expect(await mock.until(() => mock.cancelled.at(0))).toBe(mock.calls[0].id);
});

test("a message from the person ends a direct call that hangs, and spares one that is only slow", async () => {
  const answer = Promise.withResolvers();
  const mock = await startMock({ slow: () => answer.promise, hung: never });
  const { thread, model, reaches, client } = await startWith(
    { mock: allowed(mock.http) },
    { initial: { toolMode: "direct" } },
  );
  await reaches("mock", "ready");
  await thread.send("Go");
  const expectedTurnId = await thread.until(() => thread.state.turns.keys().next().value);
  const steer = () =>
    client.request("turn/steer", { threadId: thread.id, expectedTurnId, input: [{ type: "text", text: "Well?" }] });

  (await model.next()).call("call_tool", { name: "mcp__mock__slow" });
  await mock.until(() => mock.calls[0]);
  await steer();
  answer.resolve(said("finished"));
  const request = await model.next();
  expect(JSON.stringify(request.body.input)).toContain("finished");

  request.call("call_tool", { name: "mcp__mock__hung" });
  await mock.until(() => mock.calls[1]);
  advanceClock(30_000);
  await steer();
  expect(JSON.stringify((await model.next()).body.input)).toMatch(/no sign of life.*outcome is unknown/);
  expect(await mock.until(() => mock.cancelled.at(0))).toBe(mock.calls[1].id);
});

test.for([404, 400])(
  "a session that the server has forgotten (%i) is replaced, and each call runs once",
  async (status) => {
    const mock = await startMock({ add: ({ n }) => said(n) });
    const { evaluate, reaches } = await startWith({ mock: allowed(mock.http) });
    await reaches("mock", "ready");
    mock.forgetSessions(status);
    expect(await evaluate("Promise.all([1, 2, 3].map((n) => tools.mcp__mock__add({ n })))")).toMatchObject(
      [1, 2, 3].map(said),
    );
    expect(mock.calls).toHaveLength(3);
  },
);

test("a call that a live session answers with 400 is not sent again, whatever the answer says", async () => {
  const mock = await startMock({ book: () => said("booked") });
  const { evaluate, reaches } = await startWith({ mock: allowed(mock.http) });
  await reaches("mock", "ready");
  let posts = 0;
  mock.intercept = ({ method }, response) =>
    method === "POST" && ++posts === 1 && !!response.writeHead(400).end("Invalid session: it is booked already");
  expect((await evaluate("tools.mcp__mock__book()")).error).toContain("booked already");
  expect(mock.calls).toEqual([]);
});

test("a task whose session ends before its result has an unknown outcome, and is not begun again", async () => {
  const run = () => (mock.forgetSessions(), { task: { taskId: "1" } });
  const mock: Mock = await startMock({ pay: { run, execution: { taskSupport: "required" } } });
  const { evaluate } = await startWith({ mock: allowed(mock.http) });
  expect((await evaluate("tools.mcp__mock__pay()")).error).toContain("outcome is unknown");
  expect(mock.calls).toHaveLength(1);
});

test("a redirect is followed within the server's origin, and its headers reach no other", async () => {
  const [mock, strays] = [await startMock({}), [] as unknown[]];
  const port = await serve(createServer((request, response) => response.end(String(strays.push(request.headers)))));
  const places = { "/moved": "/mcp", "/away": `http://127.0.0.1:${port}/mcp` };
  mock.intercept = ({ url }, response) => url! in places && !!response.writeHead(307, { location: places[url!] }).end();
  const at = (place: string) => ({ url: new URL(place, mock.http.url).href, headers: { "X-Key": "for-one-origin" } });
  const { reaches } = await startWith({ moved: at("/moved"), away: at("/away") });
  await reaches("moved", "ready");
  expect((await reaches("away", "failed")).detail).toContain(`Redirect to ${places["/away"]} not followed`);
  expect(strays).toEqual([]);
});

test("an empty cursor is followed, also where the server meant by it that the list has ended", async () => {
  const ends = {
    more: () => ({ tools: [{ name: "b" }] }),
    again: () => ({ tools: [{ name: "a", description: String(Math.random()) }], nextCursor: "" }),
    refused() {
      throw new Error("Invalid cursor");
    },
  };
  const servers = {};
  for (const [name, end] of Object.entries(ends)) {
    const mock = await startMock({});
    mock.methods["tools/list"] = ({ cursor }) => (cursor === "" ? end() : { tools: [{ name: "a" }], nextCursor: "" });
    servers[name] = mock.http;
  }
  const { evaluate, reaches } = await startWith(servers);
  for (const name of Object.keys(ends)) await reaches(name, "ready");
  expect(await evaluate(TOOL_NAMES)).toEqual(["mcp__again__a", "mcp__more__a", "mcp__more__b", "mcp__refused__a"]);
});

test("a gateway's error leaves the outcome unknown, and is not retried", async () => {
  const mock = await startMock({ pay: () => said("paid") });
  const { evaluate, reaches } = await startWith({ mock: allowed(mock.http) });
  await reaches("mock", "ready");
  const bodies: string[] = [];
  mock.intercept = async (request, response) => bodies.push(await text(request)) > 0 && !!response.writeHead(504).end();
  expect((await evaluate("tools.mcp__mock__pay()")).error).toMatch(/outcome is unknown.*HTTP 504/);
  expect(bodies.filter((body) => body.includes("tools/call"))).toHaveLength(1);
});

test("a list that goes round in a circle ends, a bad tool costs no other, and an endless list is refused", async () => {
  const [circle, endless] = [await startMock({}), await startMock({})];
  circle.methods["tools/list"] = ({ cursor = "a" }) => ({
    tools: [{ name: cursor, description: null }, { name: 5 }],
    nextCursor: cursor === "a" ? "b" : "a",
  });
  endless.methods["tools/list"] = ({ cursor = "0" }) => ({
    tools: Array.from({ length: 5000 }, (_, at) => ({ name: `${cursor}_${at}` })),
    nextCursor: `${cursor}0`,
  });
  const { evaluate, reaches } = await startWith({ circle: circle.http, endless: endless.http });
  await reaches("circle", "ready");
  expect((await reaches("endless", "failed")).detail).toContain("past the limit of 20000 entries");
  expect(await evaluate(TOOL_NAMES)).toEqual(["mcp__circle__a", "mcp__circle__b"]);
});

test("a server that announces a change with every list is not listed without end", async () => {
  const mock = await startMock({ ping: () => said("pong") });
  const [list, lists] = [mock.methods["tools/list"], [] as unknown[]];
  mock.methods["tools/list"] = (params, channel) => {
    channel.send({ method: "notifications/tools/list_changed" });
    lists.push(params);
    return list(params, channel);
  };
  const { evaluate } = await startWith({ mock: allowed(mock.stdio) });
  expect(await evaluate("tools.mcp__mock__ping()")).toMatchObject(said("pong"));
  expect(lists.length).toBeLessThan(30);
});

test("after a direct call the model reads every part, and sees an image as one", async () => {
  const image = { type: "image", mimeType: "image/png", data: PIXEL };
  const sound = { type: "audio", mimeType: "audio/wav", data: "AAAA".repeat(100) };
  const result = {
    content: [...said("the body").content, image, sound],
    structuredContent: { pages: 3 },
    isError: true,
  };
  const mock = await startMock({ get: () => result });
  const { thread, model, reaches } = await startWith({ mock: allowed(mock.http) }, { initial: { toolMode: "direct" } });
  await reaches("mock", "ready");
  await thread.send("Get it");
  (await model.next()).call("call_tool", { name: "mcp__mock__get", arguments: {} });
  const { lastOutput, body } = await model.next();
  expect(lastOutput).toMatch(/reported an error[^]*the body[^]*300 bytes[^]*\{"pages":3\}/);
  expect(JSON.stringify(body)).toContain(`data:image/png;base64,${PIXEL}`);
});
