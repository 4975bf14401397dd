// What every HostProvider promises, whatever its wire.
import { afterAll, beforeAll, expect, test } from "vitest";
import type { HostConnection } from "../../../src/cells/host.ts";
import { CellId } from "../../../src/protocol/ids.ts";
import { gate, IDLE, openSession, RawJson, textsOf } from "../../host/harness.ts";

export type StartHost = () => Promise<AsyncDisposable & { connection: HostConnection; pid: number }>;

const PIXEL =
  "data:image/png;base64,iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNk+M9QDwADhgGAWjR9awAAAABJRU5ErkJggg==";
const LARGE = 120_000;

/** One host for all the tests of the enclosing suite. */
function shareHost(start: StartHost) {
  let host: Awaited<ReturnType<StartHost>>;
  beforeAll(async () => void (host = await start()));
  afterAll(() => host[Symbol.asyncDispose]());
  return (tools?: Parameters<typeof openSession>[1]) => openSession(host.connection, tools);
}

export function anyHostContract(start: StartHost) {
  const open = shareHost(start);

  test("a cell's text and media arrive as it gave them", async () => {
    const { first } = (await open()).start(`text("\\ufeffé 😀"); image("${PIXEL}", "low")`);
    expect(await first).toEqual({
      state: "completed",
      error: null,
      output: [
        { type: "text", text: "\ufeffé 😀" },
        { type: "image", url: PIXEL, detail: "low" },
      ],
    });
  });

  test("a throw ends the cell with its error and line, and keeps the earlier output", async () => {
    const ended = await (await open()).run('text("before");\n\nthrow new RangeError("too far")');
    expect(ended).toEqual({
      state: "completed",
      error: expect.stringMatching(/too far[^]*(line |:)3\b/i),
      texts: ["before"],
    });
  });

  test("a call names its cell and tool, and carries its input only if there is one", async () => {
    const session = await open({
      echo: (_, { cellId, tool, inputJson }) => [cellId, tool, inputJson ?? "none"].join(),
    });
    await session.texts("");
    expect(await session.texts("text(await tools.echo({ a: 1 })); text(await tools.echo())")).toEqual([
      '2,echo,{"a":1}',
      "2,echo,none",
    ]);
  });

  test("a failed call rejects with an Error", async () => {
    const session = await open({ read: () => Promise.reject(new Error("no such file")) });
    const source = "try { await tools.read({}) } catch (error) { text(error instanceof Error); text(error.message) }";
    expect(await session.texts(source)).toEqual(["true", expect.stringContaining("no such file")]);
  });

  test("long results that are answered together each arrive whole", async () => {
    const session = await open({ many: ({ piece, count }) => piece.repeat(count) });
    const source = `const asked = [["😀", 700_000], ["a", 1], ["b", 2_200_000]];
      const results = await Promise.all(asked.map(([piece, count]) => tools.many({ piece, count })));
      text(asked.map(([piece, count], at) => results[at] === piece.repeat(count)).join())`;
    expect(await session.texts(source)).toEqual(["true,true,true"]);
  });

  test("a result that is not JSON rejects its call and nothing else", async () => {
    const session = await open({ bad: () => new RawJson("{oops") });
    expect(await session.texts('await tools.bad({}).catch(() => text("rejected"))')).toEqual(["rejected"]);
  });

  test("cells that start together each get their own tools, however the catalog changes", async () => {
    const { wire } = await open();
    const catalogs = [["a"], ["b", "c"], []].map((names) => names.map((name) => ({ name, description: name })));
    for (const [round, order] of ["0", "0010", "1121", "2011"].entries()) {
      const picked = order.split("").map((index) => catalogs[Number(index)]);
      const outcomes = picked.map((tools, at) => {
        // The first is long, so that the others overtake it where they can.
        const source = `text(Object.keys(tools).join()); //${" ".repeat(at === 0 ? 2_000_000 : 0)}`;
        return wire.execute({ cellId: CellId.parse(`${round}-${at}`), source, tools });
      });
      expect((await Promise.all(outcomes)).map(textsOf)).toEqual(
        picked.map((tools) => [tools.map((t) => t.name).join()]),
      );
    }
  });

  test("yield_control is told apart from a flush, and no output comes twice", async () => {
    const held = gate();
    const session = await open({ held: held.tool });
    const { cellId, first } = session.start('text("one"); yield_control(); await tools.held({}); text("two")');
    expect(await first).toEqual({ state: "yielded", byCell: true, output: [{ type: "text", text: "one" }] });
    const flushed = session.wire.wait(cellId);
    session.wire.flush(cellId);
    expect(await flushed).toEqual({ state: "yielded", byCell: false, output: [] });
    held.open(null);
    expect(await session.wire.wait(cellId)).toMatchObject({ state: "completed", output: [{ text: "two" }] });
    await expect(session.wire.wait(cellId)).rejects.toMatchObject({ code: "not_found" });
  });

  test("a flush or a terminate right behind its execute still applies", async () => {
    const session = await open();
    const long = `${IDLE} //${" ".repeat(2_000_000)}`;
    const [flushed, stopped] = [session.start(long), session.start(long)];
    session.wire.flush(flushed.cellId);
    await session.wire.terminate(stopped.cellId);
    expect(await flushed.first).toMatchObject({ state: "yielded", byCell: false });
    expect(await stopped.first).toMatchObject({ state: "terminated" });
    await session.wire.shutdown();
  });

  test.each(["before", "after"])("a wait just %s a terminate gets the unread output, once", async (order) => {
    const held = gate();
    const session = await open({ held: held.tool });
    const { cellId, first } = session.start('yield_control(); text("unread"); await tools.held({})');
    const texts = textsOf(await first);
    await held.reached;
    const waiting = order === "before" ? session.wire.wait(cellId) : undefined;
    void session.wire.terminate(cellId);
    let outcome = await (waiting ?? session.wire.wait(cellId));
    for (; outcome.state === "yielded"; outcome = await session.wire.wait(cellId)) texts.push(...textsOf(outcome));
    expect([outcome.state, ...texts, ...textsOf(outcome)]).toEqual(["terminated", "unread"]);
  });

  test("every notification comes, in order, before the last outcome", async () => {
    const session = await open();
    await session.texts('for (let n = 0; n < 100; n++) notify(n + " ".repeat(20_000))');
    expect(session.notifications.map(Number)).toEqual(Array.from({ length: 100 }, (_, n) => n));
  });

  test("a store lasts across its session's cells, and no other session sees it", async () => {
    const [mine, other] = [await open(), await open()];
    await mine.texts('store("ids", [1, 2])');
    expect([await mine.texts('text(load("ids"))'), await other.texts('text(load("ids"))')]).toEqual([
      ["[1,2]"],
      ["undefined"],
    ]);
  });

  test("shutdown ends the session's cells, is not a loss, and leaves other sessions alone", async () => {
    const held = gate();
    const [closing, other] = [await open({ held: held.tool }), await open()];
    const cell = closing.start("await tools.held({})");
    await held.reached;
    await closing.wire.shutdown();
    expect(await cell.first).toMatchObject({ state: "terminated" });
    await expect(closing.run("")).rejects.toMatchObject({ code: "not_found" });
    expect([closing.losses, await other.texts("text(1)")]).toEqual([[], ["1"]]);
  });

  test("source past the limit is refused, and the session goes on", async () => {
    const session = await open();
    await expect(session.run(" ".repeat(17 << 20))).rejects.toMatchObject({ code: "limit_exceeded" });
    expect(await session.texts("text(1)")).toEqual(["1"]);
  });

  test.each(["the host dies", "it is closed"])("when %s, a connection loses each session once", async (how) => {
    await using host = await start();
    const held = gate();
    const sessions = [await openSession(host.connection, { held: held.tool }), await openSession(host.connection)];
    const lossesSeenFirst = sessions[0]
      .start("await tools.held({})")
      .first.catch((error) => [error.code, sessions[0].losses.length]);
    await held.reached;
    if (how === "the host dies") process.kill(host.pid, "SIGKILL");
    else await host.connection.close();

    expect(await lossesSeenFirst).toEqual(["host_lost", 1]);
    const cause = await host.connection.ended;
    await expect(sessions[1].run("")).rejects.toMatchObject({ code: "host_lost" });
    await expect(openSession(host.connection)).rejects.toMatchObject({ code: "host_lost" });
    expect(sessions.map(({ losses }) => losses)).toEqual([[cause], [cause]]);
  });
}

/** What needs our own host. */
export function ownHostContract(start: StartHost) {
  const open = shareHost(start);

  test("it reports its store", async () => {
    await using host = await start();
    expect(host.connection.reportsStore).toBe(true);
  });

  test("output is live: a running cell's watcher yields it unasked", async () => {
    const session = await open();
    const { first } = session.start(`text("early"); ${IDLE}`);
    expect(await first).toEqual({ state: "yielded", byCell: false, output: [{ type: "text", text: "early" }] });
    await session.wire.shutdown();
  });

  test("a yield_control between two watchers reaches the second", async () => {
    const [held, passed] = [gate(), gate()];
    const session = await open({ held: held.tool, passed: passed.tool });
    const { cellId, first } = session.start(
      "yield_control(); await tools.held(); yield_control(); await tools.passed()",
    );
    await first;
    held.open(null);
    await passed.reached;
    expect(await session.wire.wait(cellId)).toMatchObject({ state: "yielded", byCell: true });
    await session.wire.shutdown();
  });

  test("half a surrogate pair, wherever a cell puts it, harms nothing", async () => {
    const session = await open({ echo: (input) => input });
    const ended = await session.run(
      'const half = "a\\ud800"; text(half); notify(half); text(half === await tools.echo(half)); throw half',
    );
    const said = [...ended.texts, ...session.notifications, ended.error!].map((text) => text.toWellFormed());
    expect(said).toEqual(["a\ufffd", "true", "a\ufffd", expect.stringContaining("a\ufffd")]);
  });

  test("notifications come before the yield that follows them", async () => {
    const session = await open();
    await session.start(`for (let n = 0; n < 10; n++) notify("x".repeat(1e6)); yield_control(); ${IDLE}`).first;
    expect(session.notifications).toHaveLength(10);
    await session.wire.shutdown();
  });

  test("a commit names its cell, keeps any key, and comes before the last outcome", async () => {
    const session = await open();
    await session.texts('store("\\ud800", 1); store("large", "😀".repeat(2e6))');
    expect(
      session.commits.map(({ cellId, writes }) => [cellId, writes.map(({ key, json }) => [key, json?.length])]),
    ).toEqual([
      [
        "1",
        [
          ["\ud800", 1],
          ["large", 4_000_002],
        ],
      ],
    ]);
    await session.texts('store.delete("large")');
    expect(session.commits[1]).toEqual({ cellId: "2", writes: [{ key: "large", json: null }] });
  });

  test("a limit of the host refuses one cell, and the session goes on", { timeout: LARGE }, async () => {
    const session = await open();
    const cells = Array.from({ length: 257 }, () => session.start(IDLE).first.catch((error) => error.code));
    expect(await Promise.race(cells)).toBe("overloaded");
    await session.wire.shutdown();
    expect(session.losses).toEqual([]);
  });
}

/** Calls at the largest sizes, on any host. */
export function largeCallsContract(start: StartHost) {
  const open = shareHost(start);

  test("a 50 MB result arrives whole, and one past the limit fails only its call", { timeout: LARGE }, async () => {
    const session = await open({ fits: () => "x".repeat(50e6), over: () => "€".repeat(60e6) });
    const source = "text((await tools.fits({})).length); await tools.over({}).catch((error) => text(error.message))";
    expect(await session.texts(source)).toEqual(["50000000", expect.stringContaining("64 MiB")]);
  });

  test("50,000 parallel calls each get their own result", { timeout: LARGE }, async () => {
    const session = await open({ next: ({ n }) => n + 1 });
    const source = `const all = await Promise.all(Array.from({ length: 50_000 }, (_, n) => tools.next({ n })));
      text(all.filter((result, n) => result === n + 1).length)`;
    expect(await session.texts(source)).toEqual(["50000"]);
  });
}

/** A store at a large size, on our own host. */
export function largeStoreContract(start: StartHost) {
  const open = shareHost(start);

  test("a 100 MB store is committed and restored whole", { timeout: LARGE }, async () => {
    const [first, second] = [await open(), await open()];
    await first.texts('for (let n = 0; n < 10; n++) store("key" + n, String(n).repeat(1e7))');
    await second.wire.restore(first.commits[0].writes.map(({ key, json }) => ({ key, json: json! })));
    const source = 'for (let n = 0; n < 10; n++) text(load("key" + n) === String(n).repeat(1e7))';
    expect([await second.texts(source), second.commits]).toEqual([Array(10).fill("true"), []]);
    await Promise.all([first.wire.shutdown(), second.wire.shutdown()]);
  });
}
