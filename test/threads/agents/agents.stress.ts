// Large fan-outs, with kills, stops and rate limits.
import { cpSync, globSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import path from "node:path";
import * as fc from "fast-check";
import { expect, test } from "vitest";
import { agentState } from "../../../src/protocol/app/agents.ts";
import type { AppClient } from "../../../src/protocol/app/client.ts";
import type { ThreadId } from "../../../src/protocol/ids.ts";
import { readWhole, spawnOwner } from "../../journal/support.ts";
import { type MockRequest, startMockModel } from "../../support/mock-model.ts";
import { scratchFolders, startOwner, viewThread } from "../../support/owner.ts";
import { eventually } from "../../tools/children.ts";
import { serveMock } from "./mock.ts";
import { fanOut, isOfAgent, rowsOf, serve, startFamily, type Thread } from "./support.ts";

const namesOf = (count: number, prefix: string) => Array.from({ length: count }, (_, at) => `${prefix}${at}`);
const labelsIn = (thread: Thread, ...states: string[]) =>
  rowsOf(thread).flatMap(({ label, state }) => (states.includes(state) ? label : []));

/** The state of every agent's row, and all else that is still open, in the thread and in every transcript under it. */
async function survey(
  client: AppClient,
  threadId: ThreadId,
  found = { states: [] as string[], open: [] as unknown[] },
) {
  const { entries, turns, approvals, processes } = await readWhole(client, threadId);
  found.open.push(
    ...turns.values().filter(({ status }) => status === "inProgress"),
    ...approvals.values(),
    ...processes.values(),
  );
  for (const { item, done } of entries.values()) {
    if (!done) found.open.push(item);
    if (item.type !== "toolCall" || !item.agent) continue;
    found.states.push(agentState(item, item.agent));
    if (item.agent.phase !== "queued") await survey(client, item.agent.id, found);
  }
  return found;
}

test("one program changes 200 files of a real source tree, with one question, one review and one undo", async () => {
  const { client, model, newThread, cwd } = await startOwner({ "approvals.policy": "untrusted" });
  cpSync(path.resolve(import.meta.dirname, "../../../src"), cwd, { recursive: true });
  const paths = globSync("**/*.ts", { cwd }).sort().slice(0, 200);
  const texts = () => paths.map((name) => readFileSync(path.join(cwd, name), "utf8"));
  for (const [at, text] of texts().entries()) writeFileSync(path.join(cwd, paths[at]), `${text}oldFetch();\n`);
  const before = texts();
  serveMock(model, (request, prompt, step) => {
    if (prompt === "Go" && step === 0)
      request.exec(`const paths = await tools.search({ pattern: "oldFetch(", literal: true, files_only: true });
        const schema = { type: "object", required: ["moved"] };
        const reports = await Promise.allSettled(paths.map((path) => tools.agent({ label: path, prompt: path, schema })));
        text(reports.filter((report) => report.value?.moved).length, "moved");`);
    else if (step > 0) request.say('{"moved": true}');
    else request.call("edit_file", { path: prompt, old_string: "oldFetch(", new_string: "client.fetch(" });
  });
  const thread = await newThread();
  const turn = await thread.send("Go");
  await (await thread.nextApproval()).answer("acceptForCell");
  expect(await turn.outcome).toMatchObject({ status: "completed" });
  expect(model.requests.at(-1)!.lastOutput).toContain("200 moved");
  expect(texts()).toEqual(before.map((text) => text.replace("oldFetch(", "client.fetch(")));

  const selection = { threadId: thread.id, scope: { type: "thread" } } as const;
  expect((await client.request("changes/list", selection)).files.flatMap(({ agents = [] }) => agents).sort()).toEqual(
    paths,
  );
  expect((await client.request("changes/undo", selection)).done).toHaveLength(200);
  expect(texts()).toEqual(before);
});

test("killed at 150 of 200 and resumed, a fan-out makes no request for a finished agent", async () => {
  const folders = scratchFolders();
  await using model = await startMockModel();
  const names = namesOf(200, "f");
  const [answered, asked] = [new Set<string>(), new Map<string, string>()];
  serveMock(model, (request, prompt, step) => {
    if (prompt.startsWith("Go")) return step === 0 ? request.exec(fanOut(names)) : request.say("Done.");
    if (!isFirstRun) asked.set(prompt, JSON.stringify(request.body.input));
    if (step === 0) return request.call("write_file", { path: prompt, content: "new\n" });
    if (!isFirstRun || answered.size < 150) return answered.add(prompt) && request.say("Done.");
    request.stream().text("Nearly");
  });
  let isFirstRun = true;
  const first = await spawnOwner(folders, model.url);
  const killed = await first.newThread();
  await killed.send("Go");
  await killed.until(() => labelsIn(killed, "completed").length === 150);
  await first.kill();
  const [finished, written] = [new Set(answered), readdirSync(folders.cwd)];
  isFirstRun = false;

  const { client } = await spawnOwner(folders, model.url);
  const { states, open } = await survey(client, killed.id);
  expect([Object.keys(Object.groupBy(states, String)).sort(), open]).toEqual([["completed", "stopped"], []]);
  const thread = await viewThread(client, killed.id);
  expect(await (await thread.send("Go on")).outcome).toMatchObject({ status: "completed" });
  expect([...asked.keys()].sort()).toEqual(names.filter((name) => !finished.has(name)).sort());
  expect(JSON.stringify(model.requests.at(-1)!.body.input)).toContain("Reused 150 finished results");
  const halfDone = written.filter((name) => /^f\d+$/.test(name) && !finished.has(name));
  expect(halfDone.length).toBeGreaterThan(0);
  for (const name of halfDone) expect(asked.get(name)).toContain(`go on from there: \\"${name}\\"`);
});

/** The processes whose command line has this text. */
const processesWith = (text: string) =>
  globSync("/proc/[0-9]*/cmdline").filter((file) => {
    try {
      return readFileSync(file, "utf8").includes(text);
    } catch {
      return false;
    }
  });

test("50 seeded kills, stops and rate limits leave no orphan, no hang and no row that says running", async () => {
  const folders = scratchFolders();
  await using model = await startMockModel();
  const round = fc.record({
    fault: fc.constantFrom("kill", "kill", "interrupt", "terminate", "stopOne", "none"),
    atRequest: fc.integer({ min: 2, max: 30 }),
    limitEvery: fc.constantFrom(5, 11, Infinity),
  });
  const rounds = await fc.sample(fc.noBias(round), { seed: 19, numRuns: 50 });
  // As the argument of `sleep`, it marks this test's processes.
  const mark = `600.${process.pid}`;
  let onRequest: (request: MockRequest) => boolean = () => false;
  const paidFor: string[] = [];
  serveMock(model, (request, prompt, step) => {
    if (onRequest(request)) return;
    paidFor.push(prompt);
    const [kind, id] = prompt.split(" ");
    if (step > 0) request.say(`${prompt} has ended`);
    else if (kind === "Go")
      request.exec(fanOut(["edit", "nest", "serve"].flatMap((each) => namesOf(3, `${each} ${id}-`))));
    else if (kind === "nest") request.exec(fanOut([`edit ${id}-a`, `serve ${id}-b`]));
    else if (kind === "serve") request.call("exec_command", { cmd: `sleep ${mark}`, yield_time_ms: 0 });
    else request.exec(`await tools.write_file({ path: "${id}", content: "new" })`);
  });

  let owner = await spawnOwner(folders, model.url);
  const seen = new Set<string>();
  for (const [at, { fault, atRequest, limitEvery }] of rounds.entries()) {
    let thread = await owner.newThread();
    const [threadId, due] = [thread.id, Promise.withResolvers<void>()];
    let requests = 0;
    onRequest = (request) => {
      if (++requests === atRequest) due.resolve();
      if (requests % limitEvery !== 0) return false;
      request.fail(429, "Rate limit reached.", { headers: { "retry-after-ms": "20" } });
      return true;
    };
    const turn = await thread.send(`Go ${at}`);
    await Promise.race([due.promise, turn.outcome]);
    const running = rowsOf(thread).find(({ state }) => state === "running");
    if (fault === "kill") await owner.kill();
    else if (fault === "interrupt") await turn.interrupt();
    else if (fault === "terminate") await owner.client.request("cell/terminate", { threadId, cellId: "1" as never });
    else if (fault === "stopOne" && running)
      await owner.client.request("agent/stop", { threadId, agentId: running.id });
    if (fault !== "kill") await turn.outcome;
    const finished = labelsIn(thread, "completed");
    if (fault === "kill") thread = await viewThread((owner = await spawnOwner(folders, model.url)).client, threadId);

    const { states, open } = await survey(owner.client, threadId);
    expect({ at, fault, open }).toEqual({ at, fault, open: [] });
    for (const state of states) seen.add(state);
    await eventually(() => processesWith(mark)).toEqual([]);
    if (thread.items("cell")[0]?.status === "completed") continue;
    [onRequest, paidFor.length] = [() => false, 0];
    expect(await (await thread.send(`Go ${at}`)).outcome).toMatchObject({ status: "completed" });
    expect({ at, fault, again: finished.filter((label) => paidFor.includes(label)) }).toEqual({ at, fault, again: [] });
    expect(labelsIn(thread, "completed", "reused").length).toBeGreaterThanOrEqual(finished.length + 9);
  }
  expect([...seen].filter((state) => state !== "failed").sort()).toEqual(["completed", "stopped"]);
}, 900_000);

test("a fan-out that recurses without end stops at depth 2 and at 2,000 agents", async () => {
  const { model, thread } = await startFamily();
  serve(model, (request, prompt, step) =>
    step === 0 ? request.exec(fanOut(namesOf(50, `${prompt}.`))) : request.say("Done."),
  );
  expect(await (await thread.send("Go")).outcome).toMatchObject({ status: "completed" });
  const agents = model.requests.filter(isOfAgent);
  expect(agents).toHaveLength(2 * 2000);
  expect(agents.some(({ lastOutput }) => lastOutput.includes("A turn may start 2,000 agents"))).toBe(true);
}, 600_000);

test("at the end of the budget all agents pause under one question, and a no ends them within it", async () => {
  const limit = 600_000;
  const { model, newThread } = await startOwner({ "budget.tokens": limit });
  serveMock(model, (request, prompt) => request.exec(fanOut(namesOf(20, `${prompt}.${crypto.randomUUID()}`))));
  const thread = await newThread();
  const turn = await thread.send("Go");
  const question = await thread.nextApproval();
  const requests = model.requests.length;
  expect([question.action.kind, thread.state.approvals.size]).toEqual(["spend", 1]);
  await question.answer("decline");
  const { error, usage } = await turn.outcome;
  expect([error?.code, model.requests.length]).toEqual(["over_budget", requests]);
  expect(usage!.requests).toBe(requests);
  expect(usage!.inputTokens + usage!.outputTokens).toBeLessThanOrEqual(limit);
  expect(labelsIn(thread, "failed")).toHaveLength(20);
});
