import { afterAll, describe, expect, test } from "vitest";
import { bystander, FINISHED, hastyHost, MEMORY, runBesideOthers, UNHARMED } from "./bystanders.ts";
import { RawJson, startHost } from "./harness.ts";
import { runnersOf, stillAlive } from "./processes.ts";

const host = await startHost();
afterAll(() => host.connection.close());

describe("a greedy cell fails alone, with the limit named", { timeout: 90_000 }, () => {
  test.each([
    ["a growing Set", "const set = new Set(); for (let n = 0; ; n++) set.add(`${n}`)", /2,000,000 with string keys/],
    ["typed arrays", "for (const kept = []; ; ) kept.push(new Uint8Array(1e7).fill(1))", MEMORY],
  ])("%s", async (_, source, message) => {
    expect(await runBesideOthers(host, source)).toEqual({ error: expect.stringMatching(message), others: UNHARMED });
  });

  test("also where it shares a runner", async () => {
    await using crowded = await startHost();
    const others = await Promise.all(Array.from({ length: 10 }, () => bystander(crowded)));
    for (const source of ['"a".repeat(5e8).split("")', "for (const kept = []; ; ) kept.push(new Array(1e6).fill(1))"]) {
      expect((await others[0].run(source)).error).toMatch(MEMORY);
    }
    for (const other of others) expect(await other.release()).toEqual(FINISHED);
  });
});

test("a shared runner ends in time if a terminated cell cannot be interrupted, and its other cells are told", async () => {
  await using crowded = await hastyHost("--wedge-timeout=1000");
  const others: Awaited<ReturnType<typeof bystander>>[] = [];
  while (others.length < 8) others.push(await bystander(crowded));
  const cell = others[0].start('text("began"); for (;;) new Array(2 ** 32 - 1).lastIndexOf("x")');
  await cell.first;
  const before = runnersOf(crowded.pid);
  await others[0].wire.terminate(cell.cellId);
  await expect.poll(() => stillAlive(before).length, { timeout: 20_000 }).toBe(before.length - 1);
  const errors = (await Promise.all(others.map((other) => other.release()))).flatMap(({ error }) => error ?? []);
  expect([...new Set(errors)]).toEqual([expect.stringMatching(/another cell in it could not be stopped/)]);
});

describe("real use fits", { timeout: 90_000 }, () => {
  test("a 50 MB result, again and again", async () => {
    const rows = new RawJson(
      JSON.stringify(Array.from({ length: 500_000 }, (_, id) => ({ id, text: `é${id}`.padEnd(78) }))),
    );
    const session = await host.open({ rows: () => rows });
    expect(rows.json.length).toBeGreaterThan(50e6);
    expect(await session.texts("for (let n = 0; n < 3; n++) text((await tools.rows()).at(-1).id)")).toEqual(
      Array(3).fill("499999"),
    );
  });

  test("100 MB of records fit under one key", async () => {
    const session = await host.open();
    await session.texts(
      'store("rows", Array.from({ length: 1e6 }, (_, id) => ({ id, text: `row ${id}`.padEnd(78) })))',
    );
    expect(session.commits[0].writes[0].json?.length).toBeGreaterThan(1e8);
    expect(await session.texts('text(load("rows").at(-1).id)')).toEqual(["999999"]);
    await session.wire.shutdown();
  });
});
