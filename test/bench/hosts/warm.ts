// Ten workloads on hosts that are running already. Each row gets new hosts, and one turn that is not measured.
import assert from "node:assert/strict";
import { setTimeout as sleep } from "node:timers/promises";
import { runInThisContext } from "node:vm";
import { RawJson } from "../../host/harness.ts";
import { type BenchOptions, ms, print, printMean, range, sizesFor, takeTurns, time } from "../table.ts";
import { check, checkAnew, codex, codexBare, ours, oursBare } from "./sides.ts";
import type { BenchHost, BenchSession, StartSide, Tools } from "./sides.ts";
import { cpuMs } from "./usage.ts";

interface Row {
  name: string;
  samples: [quick: number, full: number];
  tools?: Tools;
  setUp?(session: BenchSession): Promise<unknown>;
  /** In milliseconds. */
  sample(session: BenchSession, host: BenchHost): Promise<number>;
  verify?(host: BenchHost): Promise<void>;
}

function rowsFor(seed: number): Row[] {
  const sizes = [200, 500, 1000, 100, 1e6, 100, 50, 3e7].map(sizesFor(seed));
  const [cells, catalog, calls, batch, resultBytes, storeKeys, sessions, loops] = sizes;
  const records = range(Math.round(resultBytes / 100), (n) => ({ id: 1e5 + n, text: `record ${n} `.padEnd(77, ".") }));
  const recordsJson = new RawJson(JSON.stringify(records));
  const spin = `let x = 1; for (let n = 0; n < ${loops}; n++) x = (Math.imul(x, 31) + n) | 0;`;
  const spun = runInThisContext(`(() => { ${spin} return x })()`);
  const next = (n: number) => n + 1;
  const timeCell = (source: string, expected: number) => (session: BenchSession) =>
    time(() => check(session, source, expected));

  return [
    {
      name: "trivial cell, 50 ms apart",
      samples: [15, 45],
      sample: (session) => sleep(50).then(() => time(() => checkAnew(session))),
    },
    {
      name: `${cells} trivial cells back to back`,
      samples: [1, 5],
      sample: (session) =>
        time(async () => {
          for (let n = 0; n < cells; n++) await checkAnew(session);
        }),
    },
    {
      name: `trivial cell, ${catalog}-tool catalog`,
      samples: [9, 41],
      tools: Object.fromEntries(range(catalog, (n) => [`tool_${n}`, next])),
      sample: (session) => time(() => checkAnew(session, `typeof tools.tool_${catalog - 1}`, "function")),
    },
    {
      name: `${calls} sequential calls`,
      samples: [1, 7],
      tools: { next },
      sample: timeCell(`let n = 0; for (let i = 0; i < ${calls}; i++) n = await tools.next(n); text(n)`, calls),
    },
    {
      name: `10 x ${batch} parallel calls`,
      samples: [3, 9],
      tools: { next },
      sample: timeCell(
        `let sum = 0; for (let i = 0; i < 10; i++)
          for (const n of await Promise.all(Array.from({ length: ${batch} }, (_, n) => tools.next(n)))) sum += n; text(sum)`,
        5 * batch * (batch + 1),
      ),
    },
    {
      name: `${(resultBytes / 1e6).toFixed(2)} MB tool result`,
      samples: [7, 31],
      tools: { records: () => recordsJson },
      sample: timeCell(
        "text((await tools.records()).reduce((sum, { id }) => sum + id, 0))",
        records.reduce((sum, { id }) => sum + id, 0),
      ),
    },
    {
      name: `one small key from a ${storeKeys / 10} MB store`,
      samples: [9, 41],
      setUp: (session) =>
        session.texts(`store("small", 7); for (let key = 0; key < ${storeKeys}; key++)
          store("key" + key, Array.from({ length: 1000 }, (_, n) => ({ id: 1e5 + n, text: (key + " " + n).padEnd(77, ".") })))`),
      sample: (session) => time(() => checkAnew(session, 'load("small")', 7)),
    },
    {
      name: `${sessions} sessions at once`,
      samples: [3, 9],
      sample(_, host) {
        async function visit() {
          const session = await host.open();
          await checkAnew(session);
          await session.close();
        }
        return time(() => Promise.all(range(sessions, visit)));
      },
    },
    { name: "CPU-bound loop", samples: [3, 9], sample: (session) => time(() => checkAnew(session, "x", spun, spin)) },
    {
      name: "terminate while (true)",
      samples: [7, 31],
      async sample(session) {
        const terminate = await session.leaveRunning("yield_control(); while (true) {}");
        await sleep(20);
        return time(terminate);
      },
      async verify({ pid }) {
        await sleep(300);
        const before = cpuMs(pid);
        await sleep(300);
        assert.ok(cpuMs(pid) - before < 150, "A terminated cell still uses the CPU.");
      },
    },
  ];
}

async function measure(row: Row, starts: StartSide[], quick: boolean) {
  await using hosts = new AsyncDisposableStack();
  const sides: { host: BenchHost; session: BenchSession }[] = [];
  for (const start of starts) {
    const host = hosts.use(await start());
    const session = await host.open(row.tools);
    await row.setUp?.(session);
    await row.sample(session, host);
    sides.push({ host, session });
  }
  const medians = await takeTurns(sides, row.samples[quick ? 0 : 1], ({ session, host }) => row.sample(session, host));
  await Promise.all(sides.map(async ({ host }) => row.verify?.(host)));
  return medians;
}

/** Prints the rows, and gives each rival's ratios to our side. */
async function compare(ourSide: StartSide, rivals: Record<string, StartSide>, { seed, quick }: BenchOptions) {
  const ratios = Object.keys(rivals).map((): number[] => []);
  print("Median", "ours", ...Object.keys(rivals).flatMap((name) => [name, "ratio"]));
  for (const row of rowsFor(seed)) {
    const [own, ...theirs] = await measure(row, [ourSide, ...Object.values(rivals)], quick);
    theirs.forEach((each, at) => ratios[at].push(each / own));
    print(row.name, ms(own), ...theirs.flatMap((each) => [ms(each), (each / own).toFixed(2)]));
  }
  return ratios;
}

export async function benchDefaultWires(options: BenchOptions) {
  console.log("Ours on JSON-RPC through our real client. Codex on gRPC, through that client and through a bare one.");
  const [real, bare] = await compare(ours, { "Codex, real": codex, "Codex, bare": codexBare }, options);
  printMean("through the real client", real, 2);
  printMean("against the bare client", bare);
}

export async function benchGrpc(options: BenchOptions) {
  console.log("Both on gRPC, through one bare client.");
  const [ratios] = await compare(oursBare, { Codex: codexBare }, options);
  printMean("on gRPC", ratios);
}
