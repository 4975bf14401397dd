// Times the built host and the Codex host through the real client, taking turns, and checks every result: npm run bench
import assert from "node:assert/strict";
import { availableParallelism, loadavg } from "node:os";
import { setTimeout as sleep } from "node:timers/promises";
import { provideCodex } from "../../scripts/codex.ts";
import { messageOf } from "../../src/protocol/errors.ts";
import { onPort } from "../cells/wires/hosts.ts";
import { openSession, RawJson, startHost } from "../host/harness.ts";
import { benchOwner } from "./owner.ts";
import { benchTasks } from "./tasks/tasks.ts";

const range = <Item>(length: number, make: (n: number) => Item) => Array.from({ length }, (_, n) => make(n));
const records = range(10_000, (n) => ({ id: 100_000 + n, text: `record ${n} `.padEnd(77, ".") }));
const recordsJson = new RawJson(JSON.stringify(records));
const tools = { next: (n: number) => n + 1, records: () => recordsJson };

type Session = Awaited<ReturnType<typeof openSession>>;

async function time(work: () => Promise<unknown>) {
  const began = performance.now();
  await work();
  return performance.now() - began;
}

async function check(session: Session, source: string, expected: number) {
  assert.deepEqual(await session.texts(source), [String(expected)]);
}

// Each short cell has a number of its own, so that the host never sees the same source twice.
let serial = 1_000_000;
const trivial = (session: Session) => check(session, `text(${++serial} + 1)`, serial + 1);

const timeCell = (source: string, expected: number) => (session: Session) =>
  time(() => check(session, source, expected));

const ROWS: { name: string; samples: number; sample(session: Session): Promise<number> }[] = [
  {
    name: "trivial cell, 50 ms apart",
    samples: 31,
    sample: (session) => sleep(50).then(() => time(() => trivial(session))),
  },
  {
    name: "200 trivial cells back to back",
    samples: 5,
    sample: (session) =>
      time(async () => {
        for (let n = 0; n < 200; n++) await trivial(session);
      }),
  },
  {
    name: "1,000 sequential calls",
    samples: 7,
    sample: timeCell("let n = 0; for (let i = 0; i < 1000; i++) n = await tools.next(n); text(n)", 1000),
  },
  {
    name: "1,000 parallel calls, as 10 x 100",
    samples: 9,
    sample: timeCell(
      `let sum = 0; for (let i = 0; i < 10; i++)
        for (const n of await Promise.all(Array.from({ length: 100 }, (_, n) => tools.next(n)))) sum += n; text(sum)`,
      50_500,
    ),
  },
  {
    name: "1 MB tool result",
    samples: 21,
    sample: timeCell(
      "text((await tools.records()).reduce((sum, { id }) => sum + id, 0))",
      records.reduce((sum, { id }) => sum + id, 0),
    ),
  },
  {
    name: "terminate while (true)",
    samples: 31,
    async sample(session) {
      const { cellId, first } = session.start("yield_control(); while (true) {}");
      await first;
      const last = session.wire.wait(cellId);
      await sleep(20);
      return time(async () => {
        await session.wire.terminate(cellId);
        assert.equal((await last).state, "terminated");
      });
    },
  },
];

function findCodex() {
  try {
    return onPort("grpc", { binary: provideCodex().host });
  } catch (error) {
    console.log(`The Codex host could not be installed, so ours is timed alone. ${messageOf(error).split("\n")[0]}\n`);
    return undefined;
  }
}
const startCodex = findCodex();

/** Each side's median. Each row has new hosts, and one turn that is not measured. */
async function measure(row: (typeof ROWS)[number]) {
  await using ours = await startHost();
  await using codex = await startCodex?.();
  const sides = await Promise.all(
    (codex ? [ours, codex] : [ours]).map(async ({ connection }) => ({
      session: await openSession(connection, tools),
      times: [] as number[],
    })),
  );
  for (let turn = 0; turn <= row.samples; turn++) {
    for (const { session, times } of turn % 2 ? sides.toReversed() : sides) times.push(await row.sample(session));
  }
  await codex?.connection.close();
  return sides.map(({ times }) => times.slice(1).sort((one, other) => one - other)[row.samples >> 1]);
}

const print = (name: string, ...columns: string[]) =>
  console.log(name.padEnd(36) + columns.map((column) => column.padStart(14)).join(""));

console.log(`${availableParallelism()} cores, load average ${loadavg()[0].toFixed(2)}\n`);
print("Median, through the real client", "ours", ...(startCodex ? ["Codex", "Codex / ours"] : []));
for (const row of ROWS) {
  const medians = await measure(row);
  const ratios = medians.slice(1).map((codex) => (codex / medians[0]).toFixed(2));
  print(row.name, ...medians.map((median) => `${median.toFixed(2)} ms`), ...ratios);
}
if (startCodex) {
  console.log(
    "\nOurs is on stdio, and Codex is on gRPC, where the client's own work counts too. See docs/performance.md.",
  );
}
await benchOwner(print);
await benchTasks();
