// Times the built host through the real client, and checks every result: npm run bench
import assert from "node:assert/strict";
import { availableParallelism, loadavg } from "node:os";
import { setTimeout as sleep } from "node:timers/promises";
import { RawJson, startHost } from "../host/harness.ts";

const range = <Item>(length: number, make: (n: number) => Item) => Array.from({ length }, (_, n) => make(n));
const records = range(10_000, (n) => ({ id: 100_000 + n, text: `record ${n} `.padEnd(77, ".") }));
const recordsJson = new RawJson(JSON.stringify(records));
const tools = { next: (n: number) => n + 1, records: () => recordsJson };

type Session = Awaited<ReturnType<Awaited<ReturnType<typeof startHost>>["open"]>>;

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
    samples: 41,
    sample: (session) => sleep(50).then(() => time(() => trivial(session))),
  },
  {
    name: "200 trivial cells back to back",
    samples: 7,
    sample: (session) =>
      time(async () => {
        for (let n = 0; n < 200; n++) await trivial(session);
      }),
  },
  {
    name: "1,000 sequential calls",
    samples: 9,
    sample: timeCell("let n = 0; for (let i = 0; i < 1000; i++) n = await tools.next(n); text(n)", 1000),
  },
  {
    name: "1,000 parallel calls, as 10 x 100",
    samples: 15,
    sample: timeCell(
      `let sum = 0; for (let i = 0; i < 10; i++)
        for (const n of await Promise.all(Array.from({ length: 100 }, (_, n) => tools.next(n)))) sum += n; text(sum)`,
      50_500,
    ),
  },
  {
    name: "1 MB tool result",
    samples: 31,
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

const print = (name: string, ...columns: string[]) =>
  console.log(name.padEnd(36) + columns.map((column) => column.padStart(12)).join(""));

console.log(`${availableParallelism()} cores, load average ${loadavg()[0].toFixed(2)}\n`);
print("Host, through the real client", "median", "fastest", "slowest");
for (const row of ROWS) {
  // Each row has a new host, and one turn that is not measured.
  await using host = await startHost();
  const session = await host.open(tools);
  await row.sample(session);
  const times: number[] = [];
  while (times.length < row.samples) times.push(await row.sample(session));
  times.sort((one, other) => one - other);
  print(row.name, ...[times.length >> 1, 0, times.length - 1].map((at) => `${times[at].toFixed(2)} ms`));
}
