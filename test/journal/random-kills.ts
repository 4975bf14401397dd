import { writeFileSync } from "node:fs";
import path from "node:path";
import { setTimeout } from "node:timers/promises";
import * as fc from "fast-check";
import { expect } from "vitest";
import type { AppClient } from "../../src/protocol/app/client.ts";
import type { Item } from "../../src/protocol/app/items.ts";
import type { ThreadId } from "../../src/protocol/ids.ts";
import { type MockModel, startMockModel } from "../support/mock-model.ts";
import { scratchFolders, viewThread } from "../support/owner.ts";
import { readWhole, spawnOwner } from "./support.ts";

/** Owners that share one home and are killed independently. */
const LANES = 2;
const KILLS_PER_THREAD = 10;

/** All that the client has been told of one thread. */
class Acknowledged {
  readonly messages: string[] = [];
  readonly items = new Map<string, Item>();
  readonly storedBytes = new Map<string, number>();
  readonly id: ThreadId;
  lostCells: Item[] = [];

  constructor(id: ThreadId) {
    this.id = id;
  }

  listenTo(client: AppClient) {
    client.listen((batch) => {
      for (const { method, params } of batch) {
        if (!("threadId" in params) || params.threadId !== this.id) continue;
        if (method === "item/completed") this.items.set(params.item.id, params.item);
        if (method === "store/changed") for (const { key, bytes } of params.written) this.storedBytes.set(key, bytes);
      }
    });
  }
}

/** Answers a message with a cell that stores, reads and edits, and the cell's result with a streamed reply. */
async function keepAnswering(model: MockModel, lane: number, refusals: unknown[]) {
  for (let serial = 0; ; serial++) {
    const request = await model.next().catch((error: unknown) => void refusals.push(error));
    const last = request?.body.input.at(-1);
    const keys = /Check (\[.*\])/.exec(last?.content?.[0]?.text ?? "")?.[1];
    if (keys) request.exec(`text(${keys}.map((key) => JSON.stringify(load(key))?.length))`);
    else if (last?.role !== "user") request?.say(`Reply ${serial}.`);
    else {
      request.exec(`store("k${serial}", "v".repeat(${serial % 3 === 0 ? 5000 + serial : serial}));
        await Promise.all(Array.from({ length: 20 }, () => tools.read_file({ path: "input" })));
        await tools.write_file({ path: "output${lane}", content: "${serial}" })`);
    }
  }
}

/** The thread has all that was acknowledged, has nothing open, and takes a turn in which the store is whole. */
async function check(client: AppClient, known: Acknowledged) {
  const expected = [...known.items.values()];
  const state = await readWhole(client, known.id);
  const entries = [...state.entries.values()];
  const said = entries.flatMap(({ item }) => (item.type === "userMessage" ? item.content : []));
  expect(said).toEqual(expect.arrayContaining(known.messages.map((text) => ({ type: "text", text }))));
  expect(expected.map(({ id }) => state.entries.get(id)?.item)).toEqual(expected);
  expect(entries.filter(({ done }) => !done)).toEqual([]);
  known.lostCells = entries.flatMap(({ item }) => (item.type === "cell" && item.status === "lost" ? item : []));
  expect([...state.turns.values()].filter(({ status }) => /inProgress|failed/.test(status))).toEqual([]);
  expect((await client.request("thread/list", {})).data.map(({ id }) => id)).toContain(known.id);

  const thread = await viewThread(client, known.id);
  const turn = await thread.send(`Check ${JSON.stringify([...known.storedBytes.keys()])}`);
  expect(await turn.outcome).toMatchObject({ status: "completed" });
  const text = JSON.stringify([...known.storedBytes.values()]);
  expect(thread.items("cell").at(-1).output).toEqual([{ type: "text", text }]);
}

/** A turn has about 60 events. Counting them spreads the kills over its whole course, however fast the machine is. */
function afterEvents(client: AppClient, count: number) {
  return new Promise<void>((resolve) => client.listen((batch) => (count -= batch.length) <= 0 && resolve()));
}

/** Turn after turn, some of them steered, until the owner dies. */
async function work(client: AppClient, known: Acknowledged) {
  const thread = await viewThread(client, known.id);
  for (;;) {
    let turn;
    for (let sends = known.messages.length % 3 === 0 ? 2 : 1; sends > 0; sends--) {
      const text = `Message ${known.messages.length}`;
      turn = await thread.send(text);
      known.messages.push(text);
    }
    await turn.outcome;
  }
}

/** Kills owners at random moments, and checks each thread afterwards. `faults` are requests that the model refused. */
export async function killAtRandom(kills: number) {
  const folders = scratchFolders();
  writeFileSync(path.join(folders.cwd, "input"), "text");
  const moment = fc.record({
    events: fc.integer({ min: 1, max: 140 }),
    delayMs: fc.nat(8),
    whileRecovering: fc.nat(5).map((roll) => roll === 0),
  });
  const moments = await fc.sample(fc.noBias(moment), { seed: 7, numRuns: kills });
  const faults: unknown[] = [];
  const threads: Acknowledged[] = [];

  async function runLane(lane: number) {
    await using model = await startMockModel();
    void keepAnswering(model, lane, faults);
    let known: Acknowledged | undefined;
    for (const [round, { events, delayMs, whileRecovering }] of moments
      .filter((_, n) => n % LANES === lane)
      .entries()) {
      const { client, kill, newThread } = await spawnOwner(folders, model.url);
      known?.listenTo(client);
      const startsThread = round % KILLS_PER_THREAD === 0;
      const killsEarly = whileRecovering && !startsThread;
      if (known && !killsEarly) await check(client, known);
      if (startsThread) {
        const thread = await newThread();
        threads.push((known = new Acknowledged(thread.id)));
        known.listenTo(client);
        await thread.start("0");
      }
      const working = work(client, known);
      await Promise.race([working, killsEarly ? setTimeout(events / 5) : afterEvents(client, events)]);
      await setTimeout(delayMs);
      await kill();
    }
    await check((await spawnOwner(folders, model.url)).client, known);
  }

  await Promise.all(Array.from({ length: LANES }, (_, lane) => runLane(lane)));
  return {
    faults,
    lostCells: threads.flatMap(({ lostCells }) => lostCells).length,
    commits: threads.flatMap(({ storedBytes }) => [...storedBytes.keys()]).length,
  };
}
