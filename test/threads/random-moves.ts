import { readFileSync } from "node:fs";
import path from "node:path";
import * as fc from "fast-check";
import { expect } from "vitest";
import { activeTurn, toSnapshot } from "../../src/protocol/app/reducer.ts";
import { ASK, IDLE, startOwner } from "../support/owner.ts";

const MOVES = [
  "send",
  "run",
  "allow",
  "deny",
  "stop",
  "interrupt",
  "terminate",
  "restart",
  "settle",
  "settle",
] as const;
const CELLS = [
  () => 'store("k", Math.random()); text(1)',
  () => `yield_control(); ${IDLE}`,
  () => "while (true) {}",
  (n) => `await tools.exec_command({ cmd: "echo ${n} >> log" })`,
  (n) =>
    `await Promise.all(["a", "b"].map((part) => tools.exec_command({ cmd: "echo ${n}" + part + " >> log" }))); ${IDLE}`,
];
/** What a person can be told when two things happen at once. Anything else is a fault. */
const EXPECTED = new Set(["conflict", "stale_generation"]);

/** The property that a thread comes to rest, with nothing open and no effect made twice, after any series of moves. */
export function comesToRest() {
  const step = fc.record({ move: fc.constantFrom(...MOVES), cell: fc.constantFrom(...CELLS), waitForIt: fc.boolean() });
  return fc.asyncProperty(fc.array(step, { minLength: 15, maxLength: 30 }), async (steps) => {
    const owner = await startOwner({ sandbox: "danger-full-access" });
    owner.writeRules(ASK);
    const { client } = owner;
    const thread = await owner.newThread();
    const threadId = thread.id;
    let serial = 0;
    let nextCell = CELLS[0];
    let finishing = false;
    void (async () => {
      for (;;) {
        const request = await owner.model.next();
        if (finishing || serial % 4 === 3) request.say(`Done ${serial++}.`);
        else request.exec(nextCell(serial++));
      }
    })();

    const answer = (decision) =>
      Promise.all(
        [...thread.state.approvals.keys()].map((requestId) =>
          client.request("approval/respond", { threadId, requestId, decision }),
        ),
      );
    const moves = {
      send: () => thread.send("Go"),
      run: () => thread.start(nextCell(serial++)),
      allow: () => answer("accept"),
      deny: () => answer("decline"),
      stop: () => answer("cancel"),
      interrupt: async () =>
        activeTurn(thread.state) && client.request("turn/interrupt", { threadId, turnId: activeTurn(thread.state).id }),
      terminate: async () => {
        const { data } = await client.request("cell/list", {});
        await Promise.all(data.map(({ cell }) => client.request("cell/terminate", { threadId, cellId: cell.cellId })));
      },
      restart: () => client.request("host/restart", {}),
      settle: () => thread.run("text(0)"),
    };
    const pending: Promise<unknown>[] = [];
    for (const { move, cell, waitForIt } of steps) {
      nextCell = cell;
      pending.push(moves[move]().catch((error) => (EXPECTED.has(error.code) ? undefined : error)));
      if (waitForIt) await pending.at(-1);
    }
    expect((await Promise.all(pending)).filter((result) => result instanceof Error)).toEqual([]);

    finishing = true;
    await moves.interrupt();
    await moves.terminate();
    expect(await (await thread.send("Last")).outcome).toMatchObject({ status: "completed" });
    await thread.until(
      () => thread.state.entries.values().every(({ done }) => done) && thread.state.approvals.size === 0,
    );

    const lines = readFileSync(path.join(owner.cwd, "log"), { encoding: "utf8", flag: "a+" }).split("\n");
    const cellIds = thread.items("cell").map(({ cellId }) => cellId);
    expect([new Set(lines).size, new Set(cellIds).size]).toEqual([lines.length, cellIds.length]);
    expect([...thread.state.turns.values()].filter(({ status }) => status === "failed")).toEqual([]);

    const { entries } = toSnapshot(thread.state);
    await owner.server.close();
    const reopened = await (await startOwner({}, owner.folders)).open(threadId);
    expect(toSnapshot(reopened.state).entries.slice(0, entries.length)).toEqual(entries);
  });
}
