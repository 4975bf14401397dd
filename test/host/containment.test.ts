import { afterAll, describe, expect, test } from "vitest";
import { HOST_LIMITS, MIB } from "../../src/protocol/host/limits.ts";
import { bystander, FINISHED, hastyHost, MEMORY, runBesideOthers, UNHARMED } from "./bystanders.ts";
import { IDLE, startHost } from "./harness.ts";
import { busyThreads, runnersOf } from "./processes.ts";

const host = await startHost();
afterAll(() => host.connection.close());

describe("a greedy cell fails alone, with the limit named", { timeout: 90_000 }, () => {
  test.each([
    ["a huge Array.fill", "new Array(1e9).fill(1)", MEMORY],
    ["a huge range to fill", "new Array(1e9).fill(1, 5, -5)", MEMORY],
    ["a growing Map", "const map = new Map(); for (let n = 0; ; n++) map.set(n, n)", /4,000,000 entries.*memory limit/],
    ["a giant split", '"a".repeat(5e8).split("")', MEMORY],
    ["Array.from", "Array.from({ length: 1e9 })", MEMORY],
    ["doubling strings", 'for (let s = "x"; ; ) s += s', MEMORY],
    [
      "resizable buffers",
      "for (const kept = []; ; ) { const b = new ArrayBuffer(0, { maxByteLength: 1e8 }); b.resize(1e8); kept.push(new Uint8Array(b).fill(1)) }",
      MEMORY,
    ],
    ["an allocation that aborts V8", '"a".repeat(3e8).match(/a/g)', MEMORY],
    ["endless recursion", "const f = () => f(); f()", /stack memory/],
    ["endless text", 'for (;;) text("x")', /output limit of 200,000 items/],
    ["endless large text", 'for (;;) text("\\0".repeat(1e6))', /output limit of 32 MiB/],
    ["endless notify", 'for (;;) notify("x")', /limit of 10,000 notifications/],
    ["endless calls", "for (;;) tools.never()", /limit of 200,000 waiting tool calls/],
    ["endless timers", "for (;;) setTimeout(() => {}, 1e6)", /limit of 100,000 pending timers/],
    ["endless keys", "for (let n = 0; ; n++) store(`k${n}`, n)", /100,000 keys/],
    ["a huge input", 'tools.never("é".repeat(32 * 2 ** 20))', /input of tools\.never is over the limit of 60 MiB/],
  ])("%s", async (_, source, message) => {
    expect(await runBesideOthers(host, source)).toEqual({ error: expect.stringMatching(message), others: UNHARMED });
  });

  test("cells that die with its runner are told that it was not their doing", async () => {
    await using crowded = await startHost();
    const others = await Promise.all(Array.from({ length: 10 }, () => bystander(crowded)));
    const source =
      'const text = "a".repeat(3e8); for (const began = Date.now(); Date.now() - began < 300; ); text.match(/a/g)';
    expect((await others[0].run(source)).error).toMatch(MEMORY);
    const errors = (await Promise.all(others.map((other) => other.release()))).flatMap(({ error }) => error ?? []);
    expect(errors.length).toBeGreaterThan(0);
    expect(errors.length).toBeLessThanOrEqual(3);
    for (const error of errors) expect(error).toMatch(/another cell in the same runner process ran out of memory/);
    for (const other of others) expect(await other.stored()).toBe("whole");
  });
});

describe("terminate always works, runs no handler and leaves no CPU burning", () => {
  test.each([
    ["a busy loop", "for (;;) {}"],
    ["an endless microtask chain", "await new Promise(function again() { Promise.resolve().then(again) })"],
    ["a catastrophic regular expression", '/^(a+)+$/.test("a".repeat(64) + "b")'],
    ["a built-in that cannot be interrupted", 'for (;;) new Array(2 ** 32 - 1).lastIndexOf("x")'],
    ["timers set and cleared without end", "for (;;) clearTimeout(setTimeout(() => {}, 1000))"],
    ["loads without end", "for (let n = 0; ; n++) load(`k${n}`)"],
  ])("%s", async (_, source) => {
    const [own, other] = [await bystander(host), await bystander(host)];
    const cell = own.start(`text("began"); try { ${source} } catch { notify("caught") } finally { notify("finally") }`);
    expect(await cell.first).toMatchObject({ state: "yielded", byCell: false });
    await own.wire.terminate(cell.cellId);
    expect(await cell.end()).toEqual({ state: "terminated", error: null, texts: ["began"] });
    expect([await own.release(), await other.release()]).toEqual([FINISHED, FINISHED]);
    await expect.poll(() => busyThreads(host.pid), { timeout: 15_000 }).toBe(0);
    expect([own.notifications, await own.stored()]).toEqual([[], "whole"]);
  });
});

describe("runners are disposable", () => {
  test("killing them loses no session, with more busy sessions than runners", async () => {
    await using crowded = await startHost();
    const sessions = await Promise.all(Array.from({ length: 10 }, () => bystander(crowded)));
    const cells = sessions.map((session) => session.start('text("began"); for (;;) {}'));
    await Promise.all(cells.map((cell) => cell.first));
    for (const runner of runnersOf(crowded.pid)) process.kill(runner, "SIGKILL");
    for (const cell of cells)
      expect((await cell.end()).error).toMatch(/runner process.* ended \(SIGKILL\).*not undone/);
    for (const session of sessions) expect([await session.stored(), session.losses]).toEqual(["whole", []]);
  });

  test("one that stops answering is replaced, and a cell that it never started runs elsewhere", async () => {
    await using frozen = await hastyHost("--wedge-timeout=2000");
    const session = await bystander(frozen);
    for (const runner of runnersOf(frozen.pid)) process.kill(runner, "SIGSTOP");
    const next = session.stored();
    expect((await session.release()).error).toMatch(/stopped answering/);
    expect(await next).toBe("whole");
  });

  test("one session's many cells leave a runner for another's, which outlives theirs", async () => {
    await using crowded = await startHost();
    const busy = await crowded.open({ never: () => new Promise(() => {}) });
    const cells = Array.from({ length: 20 }, () => busy.start('text("began"); await tools.never()'));
    await Promise.all(cells.map((cell) => cell.first));
    const theirs = runnersOf(crowded.pid);
    const other = await bystander(crowded);
    for (const runner of theirs) process.kill(runner, "SIGKILL");
    for (const cell of cells) expect((await cell.end()).error).toMatch(/SIGKILL/);
    expect([theirs.length, await other.release()]).toEqual([3, FINISHED]);
  });

  test("idle ones are released, down to one", async () => {
    await using idle = await hastyHost("--idle-timeout=200");
    const sessions = await Promise.all(Array.from({ length: 4 }, () => bystander(idle)));
    expect(runnersOf(idle.pid).length).toBeGreaterThanOrEqual(4);
    await Promise.all(sessions.map((session) => session.release()));
    await expect.poll(() => runnersOf(idle.pid).length, { timeout: 20_000 }).toBe(1);
    expect(await sessions[0].stored()).toBe("whole");
  });
});

describe("real use fits", { timeout: 90_000 }, () => {
  test("the calls of two cells share the session's budget of open ones", async () => {
    let [open, mostOpen] = [0, 0];
    const session = await host.open({
      async double(n) {
        mostOpen = Math.max(mostOpen, ++open);
        await new Promise((resolve) => setTimeout(resolve, 20));
        open--;
        return n * 2;
      },
    });
    const source =
      "text((await Promise.all(Array.from({ length: 3000 }, (_, n) => tools.double(n)))).every((d, n) => d === 2 * n))";
    expect(await Promise.all([session.texts(source), session.texts(source)])).toEqual([["true"], ["true"]]);
    // A cell that starts when the other has filled the session still gets its assured calls.
    expect(mostOpen).toBeLessThanOrEqual(HOST_LIMITS.openCalls + HOST_LIMITS.assuredCellCalls);
  });

  test("a value that travels in parts stays whole, and a commit past the limit changes nothing", async () => {
    const session = await host.open();
    await session.texts('store("one", "😀".repeat(1e6)); store("small", 1)');
    await session.wire.restore(["a", "b"].map((key) => ({ key, json: `"${"x".repeat(120 * MIB)}"` })));
    const refused = await session.run('store("small", 0); store("more", "x".repeat(2e7))');
    expect(refused.error).toMatch(/Nothing was stored.*store limit of 256 MiB/);
    const check = 'text([load("one") === "😀".repeat(1e6), load("small"), store.keys().length])';
    expect([await session.texts(check), session.commits.length]).toEqual([["[true,1,4]"], 1]);
    await session.wire.shutdown();
  });

  test("garbage does not count against a cell", async () => {
    const session = await host.open();
    const source = "let n = 0; for (; n < 80; n++) { new Array(1e6).fill(n); new Uint8Array(1e7).fill(n) } text(n)";
    expect(await session.texts(source)).toEqual(["80"]);
  });
});

describe("refusals name their limit", () => {
  test("source size", async () => {
    const session = await host.open();
    for (const filler of ["x".repeat(17 * MIB), "é".repeat(9 * MIB)]) {
      await expect(session.run(`// ${filler}`)).rejects.toMatchObject({
        code: "limit_exceeded",
        message: expect.stringMatching(/16 MiB/),
      });
    }
    expect(await session.texts("text(ALL_TOOLS)")).toEqual(["[]"]);
  });

  test("cells in a session", { timeout: 90_000 }, async () => {
    await using own = await startHost();
    const session = await own.open();
    const cells = Array.from({ length: HOST_LIMITS.sessionCells }, () => session.start(IDLE));
    await expect(session.run("")).rejects.toMatchObject({
      code: "overloaded",
      message: expect.stringMatching(/256 running cells/),
    });
    await session.wire.terminate(cells[0].cellId);
    expect(await session.texts("text(1)")).toEqual(["1"]);
    await session.wire.shutdown();
    for (const cell of cells) expect((await cell.first).state).toBe("terminated");
  });

  test("sessions on a host", async () => {
    await using own = await startHost();
    const [first] = await Promise.all(Array.from({ length: HOST_LIMITS.hostSessions }, () => own.open()));
    await expect(own.open()).rejects.toMatchObject({
      code: "overloaded",
      message: expect.stringMatching(/1,024 sessions/),
    });
    await first.wire.shutdown();
    expect(await (await own.open()).texts("text(1)")).toEqual(["1"]);
  });
});

describe("a cell has only its own globals", () => {
  test("none that reach memory, threads or the system", async () => {
    const names = ["WebAssembly", "SharedArrayBuffer", "Atomics", "process", "require", "Buffer", "fetch", "startCell"];
    const session = await host.open();
    expect(await session.texts(`text(${JSON.stringify(names)}.filter((name) => name in globalThis))`)).toEqual(["[]"]);
  });

  test("replacing built-ins breaks neither its calls, output and store, nor any later cell", async () => {
    const session = await host.open({ echo: (input) => input });
    const source = `const fail = () => { throw new Error("tampered") };
      for (const target of [Array.prototype, Map.prototype, Set.prototype, Function.prototype, JSON, Reflect])
        for (const name of Object.getOwnPropertyNames(target)) try { if (typeof target[name] === "function") target[name] = fail } catch {}
      Promise.prototype.then = Array.prototype[Symbol.iterator] = fail;
      Object.prototype.copy = Object.prototype.reference = Object.prototype.timeout = true;
      globalThis.Promise = globalThis.String = globalThis.leak = fail;
      store("k", await tools.echo({ a: 1 })); text(load("k")); text(load("missing"))`;
    expect(await session.texts(source)).toEqual(['{"a":1}', "undefined"]);
    for (let n = 0; n < 6; n++) {
      expect(await session.texts("text([typeof leak, {}.copy, [1].map(String), load('k')])")).toEqual([
        '["undefined",null,["1"],{"a":1}]',
      ]);
    }
  });

  test("work that it leaves queued never runs as a later cell of another session", async () => {
    const [own, other] = [await host.open(), await host.open()];
    await own.texts(`(function again() {
      const message = () => void Promise.resolve().then(() => (notify("left over"), again()));
      Promise.reject(Object.defineProperty(new Error(), "message", { get: message }));
    })()`);
    for (let n = 0; n < 10; n++) expect(await other.texts("text(1)")).toEqual(["1"]);
    expect(other.notifications).toEqual([]);
  });

  test("fooling a check in the cell does not get a bad item to the client", async () => {
    const session = await host.open();
    expect((await session.run('RegExp.prototype.test = () => true; image("a.png")')).error).toMatch(/data: URL/);
    expect([await session.texts("text(1)"), session.losses]).toEqual([["1"], []]);
  });
});
