// A trivial cell with 14 tools and with 2,000, through the built host: node test/cells/outside/timings.ts
import assert from "node:assert/strict";
import { openSession, startHost } from "../../host/harness.ts";
import { manyTools } from "./support.ts";

await using host = await startHost();
const tools = manyTools(200).map(({ name }) => [name, () => null]);
const sides = await Promise.all(
  [14, 2000].map(async (count) => ({
    count,
    session: await openSession(host.connection, Object.fromEntries(tools.slice(0, count))),
    times: [] as number[],
  })),
);
for (let round = 0; round < 20; round++) {
  for (const { session, times } of sides) {
    for (let n = 0; n < 20; n++) {
      const [began, serial] = [performance.now(), times.length];
      assert.deepEqual(await session.texts(`text(${serial})`), [`${serial}`]);
      times.push(performance.now() - began);
    }
  }
}
for (const { count, times } of sides)
  console.log(`${count} tools: median ${times.sort((a, b) => a - b)[times.length >> 1].toFixed(2)} ms`);
