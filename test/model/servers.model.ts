// The built `code-mode` against real servers. How well the model works is printed; only a fault on the wire fails.
import { spawn } from "node:child_process";
import { once } from "node:events";
import path from "node:path";
import { text } from "node:stream/consumers";
import { afterAll, beforeAll, describe, expect, onTestFinished, test } from "vitest";
import { WindowExceeded } from "../../src/models/faults.ts";
import { ask, connect, user } from "../models/support.ts";
import { BIN, scratchFolders } from "../support/owner.ts";
import { ABLE_MODEL, SMALLEST_MODEL } from "./downloads.ts";
import { startRelay } from "./relay.ts";
import { type RealServer, SERVERS } from "./servers.ts";

/** The smallest models make no call by themselves. These fields show them two, and hold them to that form. */
function coaxCall(name: string, { messages, tools: [exec] }): object {
  const example = (a: number, b: number) => {
    const [id, input] = [`call${a}`, { source: `text(${a} * ${b})` }];
    const call = { name: "exec", arguments: name === "ollama" ? input : JSON.stringify(input) };
    return [
      { role: "user", content: `What is ${a} times ${b}?` },
      { role: "assistant", content: "", tool_calls: [{ id, type: "function", function: call }] },
      { role: "tool", tool_call_id: id, content: `${a * b}` },
      { role: "assistant", content: `It is ${a * b}.` },
    ];
  };
  const properties = { name: { enum: ["exec"] }, arguments: exec.function.parameters };
  const format = { type: "object", properties, required: ["name", "arguments"] };
  return {
    messages: [messages[0], ...example(12, 34), ...example(567, 89), messages.at(-1)],
    ...(name === "ollama" ? { format } : { tool_choice: "required", parallel_tool_calls: false }),
  };
}

/** Runs one turn, and checks what must hold whatever the model says. */
async function exec(
  server: RealServer,
  relay: Awaited<ReturnType<typeof startRelay>>,
  { root, home, cwd },
  ...args: string[]
) {
  const before = relay.chats.length;
  const flags = ["exec", "--json", "--model", server.model, "--base-url", relay.url, ...args];
  const env = { PATH: "/usr/bin:/bin", HOME: root, CODE_MODE_HOME: home };
  const child = spawn(path.join(BIN, "code-mode"), flags, { cwd, env, stdio: ["ignore", "pipe", "pipe"] });
  onTestFinished(() => void child.kill());
  const [stdout, stderr] = await Promise.all([text(child.stdout), text(child.stderr), once(child, "close")]);
  const events = (stdout.match(/.+/g) ?? []).map((line) => JSON.parse(line));
  const items = events.flatMap(({ method, params }) => (method === "item/completed" ? params.item : []));
  const said = items.flatMap((item) => (item.type === "agentMessage" ? item.text : [])).join("\n");
  const cells = items.filter(({ type }) => type === "cell").map(({ source, status }) => `Cell ${status}: ${source}`);
  console.log([`> ${args.at(-1)}`, ...cells, said, stderr].join("\n"));

  const chats = relay.chats.slice(before);
  expect(chats.filter(({ status }) => status !== 200).map(({ reply }) => reply)).toEqual([]);
  // A reply that could not be read is asked for again, and is not counted.
  const { usage } = events.find(({ method }) => method === "turn/completed").params.turn;
  expect(usage).toMatchObject({ requests: chats.length });
  expect(usage.estimated).toBeFalsy();
  return { items, said, usage, threadId: /Thread (\S+)/.exec(stderr)[1] };
}

describe.for(Object.keys(SERVERS))(`${SMALLEST_MODEL} on %s`, (name) => {
  let server: RealServer;
  beforeAll(async () => void (server = await SERVERS[name](SMALLEST_MODEL, true)));
  afterAll(() => server?.[Symbol.asyncDispose]());

  test("a turn is answered with the whole prompt read, and the next turn builds on it", async () => {
    const [relay, folders] = [await startRelay(server.origin), scratchFolders()];
    const first = await exec(server, relay, folders, "What is the capital of France?");
    expect(first.said).toMatch(/\S/);
    expect(first.usage.inputTokens).toBeGreaterThan(2000);

    const { usage } = await exec(
      server,
      relay,
      folders,
      "--resume",
      first.threadId,
      "Use exec to run text(1234 * 5678)",
    );
    expect(usage.inputTokens).toBeGreaterThan(first.usage.inputTokens);
    // Ollama does not say how much it had cached.
    expect(usage.cachedInputTokens).toBeGreaterThanOrEqual(name === "ollama" ? 0 : 2000);
  });

  test("the model's call runs as a cell, and the server takes the call and its result back", async () => {
    // The second request goes as it is. After it the model, which may copy its call for ever, is asked only to stop.
    const goodbye = { messages: [{ role: "user", content: "Say goodbye in one word." }], tools: undefined };
    const relay = await startRelay(server.origin, (body, n) => (n === 0 ? coaxCall(name, body) : n > 1 ? goodbye : {}));
    const { items } = await exec(server, relay, scratchFolders(), "What is 1234 times 5678?");
    const { source, status } = items.find(({ type }) => type === "cell");
    const [{ tool_calls: calls }, result] = relay.chats[1].body.messages.slice(2);
    const input = calls[0].function.arguments;
    expect(name === "ollama" ? input : JSON.parse(input)).toEqual({ source });
    expect(result).toMatchObject({ role: "tool", content: expect.stringContaining(`Script ${status}`) });
  });

  test("ask_model gives a value that fits its schema, through the server's structured output", async () => {
    const [relay, { root, home, cwd }] = [await startRelay(server.origin), scratchFolders()];
    const properties = { mood: { enum: ["happy", "angry"] }, stars: { type: "integer", minimum: 1, maximum: 5 } };
    const schema = { type: "object", properties, required: ["mood", "stars"], additionalProperties: false };
    const source = `text(await Promise.all(["I love it, thank you!", "It broke at once. Awful."].map((review) =>
      tools.ask_model({ prompt: "Rate this review: " + review, schema: ${JSON.stringify(schema)} }))));`;
    const flags = ["run", "--model", server.model, "--base-url", relay.url, "-"];
    const env = { PATH: "/usr/bin:/bin", HOME: root, CODE_MODE_HOME: home };
    const child = spawn(path.join(BIN, "code-mode"), flags, { cwd, env });
    onTestFinished(() => void child.kill());
    child.stdin.end(source);
    const [stdout, stderr, [code]] = await Promise.all([text(child.stdout), text(child.stderr), once(child, "close")]);
    console.log(stdout + stderr);

    const rating = { mood: expect.toBeOneOf(properties.mood.enum), stars: expect.toBeOneOf([1, 2, 3, 4, 5]) };
    expect([code, JSON.parse(stdout)]).toEqual([0, [rating, rating]]);
    for (const { status, body } of relay.chats)
      expect([status, body.format ?? body.response_format.json_schema.schema]).toEqual([200, schema]);
  });

  test("a request past the window is refused as too long, and never cut", async () => {
    const model = await connect(server.model, `${server.origin}/v1`);
    const window = await model.window(Infinity, new AbortController().signal);
    expect(window).toBeLessThanOrEqual(32_768);
    const history = [
      user("word ".repeat(window)),
      { role: "assistant", model: "", content: [{ type: "text", text: "Yes" }] },
      user("Go on"),
    ];
    expect(await ask(model, history).failure).toBeInstanceOf(WindowExceeded);
  });
});

test("Ollama runs the model with a larger window than its own 4,096", async () => {
  await using server = await SERVERS.ollama(SMALLEST_MODEL);
  const model = await connect(server.model, server.origin);
  await ask(model).reply;
  const { models }: any = await (await fetch(`${server.origin}/api/ps`)).json();
  expect(models[0].context_length).toBe(await model.window(1, new AbortController().signal));
  expect(models[0].context_length).toBeGreaterThan(4096);
});

// Only on Ollama, since conda-forge builds llama.cpp for the oldest processors, where this model takes minutes a request.
test(`${ABLE_MODEL} is given a task that needs a cell, with no help`, { timeout: 1_800_000 }, async () => {
  await using server = await SERVERS.ollama(ABLE_MODEL);
  const relay = await startRelay(server.origin);
  const args = ["--max-tokens", "30000", "Use exec to compute 1234 * 5678."];
  const { items, said, usage } = await exec(server, relay, scratchFolders(), ...args);
  expect(usage.outputTokens).toBeGreaterThan(0);
  const isDone = items.some(({ type }) => type === "cell") && /7,?006,?652/.test(said);
  console.log(isDone ? "It completed the task through a cell." : "It did not complete the task.");
});
