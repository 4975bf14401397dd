// Counts the round trips that a cell costs on a host far away, through the real client.
import assert from "node:assert/strict";
import { connectTo, SCHEMES } from "../../cells/wires/support.ts";
import { openBadLink } from "../../support/bad-link.ts";
import { startRemoteHost } from "../../support/remote-host.ts";
import { type BenchOptions, print, sizesFor, takeTurns, time } from "../table.ts";

const ROUND_TRIP_MS = 50;

export async function benchRemote({ seed, quick }: BenchOptions) {
  await using cleanUp = new AsyncDisposableStack();
  const sessions = [];
  for (const scheme of SCHEMES) {
    const link = cleanUp.use(await openBadLink(cleanUp.use(await startRemoteHost(scheme)).url));
    link.plan = () => ({ delayMs: ROUND_TRIP_MS / 2 });
    sessions.push(await cleanUp.use(await connectTo(link.url)).open({ next: (n: number) => n + 1 }));
  }

  async function row(calls: number) {
    const source = `text((await Promise.all(Array.from({ length: ${calls} }, (_, n) => tools.next(n)))).length)`;
    const sample = (session) => time(async () => assert.deepEqual(await session.texts(source), [`${calls}`]));
    const trips = (await takeTurns(sessions, quick ? 3 : 7, sample)).map((each) => each / ROUND_TRIP_MS);
    print(`a cell with ${calls} parallel calls`, ...trips.map((each) => each.toFixed(1)));
  }
  const calls = sizesFor(seed)(1000);
  print(`Round trips of ${ROUND_TRIP_MS} ms`, "WebSocket", "gRPC");
  for (const count of [0, calls, 10 * calls]) await row(count);
}
