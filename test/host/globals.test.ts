import { runInThisContext } from "node:vm";
import * as fc from "fast-check";
import { afterAll, describe, expect, test } from "vitest";
import { gate, IDLE, RawJson, startHost } from "./harness.ts";

const host = await startHost();
afterAll(() => host.connection.close());
const session = await host.open({
  echo: (input, call) => (call.inputJson === undefined ? "absent" : input),
  "read-file": () => "content",
  garbled: () => new RawJson("{oops"),
  never: () => new Promise(() => {}),
  broken() {
    throw new Error("no such file");
  },
});
const SLEEP = "await new Promise((resolve) => setTimeout(resolve, 20));";

describe("output", () => {
  test("text prints primitives as they are and objects as JSON", async () => {
    const source =
      'for (const value of ["é 😀\\n", "", 1.5, null, undefined, 10n, { a: [2] }, new Error("e")]) text(value)';
    expect(await session.texts(source)).toEqual([
      "é 😀\n",
      "",
      "1.5",
      "null",
      "undefined",
      "10",
      '{"a":[2]}',
      "Error: e",
    ]);
  });

  test.each([
    ['text("count:", 62, undefined, [1])', "count: 62 undefined [1]"],
    ['text({ m: new Map([["k", new Set([1])]]) })', '{"m":[["k",[1]]]}'],
    [
      'text(await Promise.allSettled([Promise.reject(new TypeError("no"))]))',
      '[{"status":"rejected","reason":"TypeError: no"}]',
    ],
    [
      'text([Object.assign(new Error("a", { cause: new Error("b") }), { code: 2 })])',
      '[{"error":"Error: a","code":2,"cause":"Error: b"}]',
    ],
    ['text(new AggregateError([new Error("b")], "a"))', 'AggregateError: a {"errors":["Error: b"]}'],
    ['const e = new Error("a"); e.cause = e; text([e])', '[{"error":"Error: a","cause":"[Circular]"}]'],
    ["const m = new Map(), twice = []; text(m.set(twice, twice).set(1, m))", '[[[],[]],[1,"[Circular]"]]'],
    [
      'text([2n ** 64n, NaN, /a/g, Symbol("s"), function f() {}])',
      '["18446744073709551616","NaN","/a/g","Symbol(s)","[Function f]"]',
    ],
    [
      "const bytes = new Uint8Array([1, 2]); text(bytes, bytes.buffer, new DataView(bytes.buffer, 1))",
      "[1,2] [1,2] [2]",
    ],
    ["text(/a/, new Map().keys(), new WeakMap())", "/a/ [Map Iterator: spread it into an array] [WeakMap]"],
    ["text(new Date(0), { absent: undefined })", '"1970-01-01T00:00:00.000Z" {}'],
  ])("%s loses nothing", async (source, printed) => {
    expect(await session.texts(source)).toEqual([printed]);
  });

  test("text prints JSON data exactly as JSON does", async () => {
    const values = await fc.sample(fc.array(fc.jsonValue()), { seed: 15, numRuns: 300 });
    const source = `for (const value of JSON.parse(${JSON.stringify(JSON.stringify(values))})) text(value)`;
    expect(await session.texts(source)).toEqual(values.map((value) => JSON.stringify(value)));
  });

  test("forEach(text) prints only the values", async () => {
    const source = 'for (const all of [["a", "b"], new Set("c"), new Map([[1, "d"]])]) all.forEach(text)';
    expect(await session.texts(source)).toEqual(["a", "b", "c", "d"]);
  });

  test("media keeps its order, and must be inline", async () => {
    const url = "data:image/png;base64,AA";
    const { output } = await session.start(`image("${url}"); audio({ audio_url: "data:audio/wav;base64,AA" });
      content([{ type: "image", mimeType: "image/png", data: "AA", _meta: { "codex/imageDetail": "low" } }]);
      generatedImage({ image_url: "${url}", output_hint: "hint" });
      for (const bad of [() => image("a.png"), () => image("${url}", "huge"), () => content({}), () => notify(" ")])
        try { bad() } catch (error) { text(error.name) }`).first;
    expect(output).toEqual([
      { type: "image", url, detail: "high" },
      { type: "audio", url: "data:audio/wav;base64,AA" },
      { type: "image", url, detail: "low" },
      { type: "image", url, detail: "high" },
      { type: "text", text: "hint" },
      ...Array.from({ length: 4 }, () => ({ type: "text", text: "TypeError" })),
    ]);
  });

  test("console shows what JSON would drop", async () => {
    expect(
      await session.texts(`const shared = {}, loop = { shared, again: shared }; loop.self = loop;
        console.log("a", 1, loop); console.error(new Map([["k", new Set([1n])]])); console.info("%s is %d%%", "x", "4", "!");
        console.log({ result: tools.echo(1) }); console.log(new URLSearchParams("a=1"), [NaN]); await tools.echo(1)`),
    ).toEqual([
      'a 1 {"shared":{},"again":{},"self":"[Circular]"}',
      '[["k",["1"]]]',
      "x is 4% !",
      '{"result":"[Promise: await it]"}',
      'a=1 ["NaN"]',
    ]);
  });
});

describe("tools", () => {
  test("are listed as identifiers, and take their input as it was at the call", async () => {
    expect(
      await session.texts(`text(ALL_TOOLS[1]); text(await tools.read_file()); text(await tools.echo());
        const input = [1]; const call = tools.echo(input); input.push(2); text(await call)`),
    ).toEqual(['{"name":"read_file","description":"About read-file."}', "content", "absent", "[1]"]);
  });

  test("fail with Error objects, whose message survives JSON", async () => {
    expect(
      await session.texts(`const [failed, garbled] = await Promise.allSettled([tools.broken(), tools.garbled()]);
        text(failed.reason instanceof Error); text(failed); text(garbled.reason.message)`),
    ).toEqual([
      "true",
      '{"status":"rejected","reason":"no such file"}',
      "tools.garbled gave a result that is not JSON.",
    ]);
  });

  test("as_settled and stream_settled follow the order of settling", async () => {
    expect(
      await session.texts(`const slow = new Promise((resolve) => setTimeout(resolve, 20, "slow"));
        await stream_settled(new Map([["a", slow], ["b", Promise.reject("no")]]), text)`),
    ).toEqual(['{"index":"b","status":"rejected","reason":"no"}', '{"index":"a","status":"fulfilled","value":"slow"}']);
  });
});

describe("what a cell leaves unfinished", () => {
  test("a call that is never awaited is reported with its line", async () => {
    const [note] = await session.texts("\n[1, 2].forEach(async () => { await tools.never() })");
    expect(note).toMatch(/^Warning: 2 tool calls, starting with tools\.never, were not awaited.*\n {2}at line 2/);
  });

  test("an unhandled rejection is reported with its line, also in the last turn", async () => {
    expect(
      await session.texts(`tools.broken(); await tools.echo(1); ${SLEEP}\nPromise.reject(new TypeError("late"))`),
    ).toEqual([
      expect.stringMatching(/^Warning: unhandled rejection: Error: no such file\n {2}at line 1/),
      expect.stringMatching(/^Warning: unhandled rejection: TypeError: late\n {2}at line 2/),
    ]);
  });

  test("a rejection that is handled later is not", async () => {
    expect(
      await session.texts(`const own = Promise.reject({ a: 1 }); ${SLEEP} await own.catch(() => text("caught"));
        const calls = [1, 2].map(async () => await tools.broken()); await tools.echo(1); ${SLEEP}
        for (const call of calls) try { await call } catch { text("caught") }`),
    ).toEqual(["caught", "caught", "caught"]);
  });

  test.each(["await new Promise(() => {})", `${SLEEP} await tools.echo(1); await new Promise(() => {})`])(
    "%j ends and says why",
    async (source) => expect((await session.run(source)).error).toMatch(/can never go on/),
  );

  test("the cell ends with its top level, whatever else is pending", async () => {
    const source = 'setInterval(() => text("tick"), 60_000); (async () => { for (;;) await 0 })(); text("done")';
    expect(await session.texts(source)).toEqual(["done"]);
  });

  test("exit cannot be caught, and commits", async () => {
    const source = 'store("exited", 1); try { exit() } catch { text("caught") } finally { text("finally") }';
    expect(await session.texts(source)).toEqual([]);
    expect(await session.texts('text(load("exited"))')).toEqual(["1"]);
  });

  test("an interval repeats until it is cleared", async () => {
    expect(
      await session.texts(`let n = 0; await new Promise((resolve) => {
        const id = setInterval(() => { text(++n); if (n === 3) { clearInterval(id); setTimeout(resolve, 20) } }, 1) })`),
    ).toEqual(["1", "2", "3"]);
  });
});

describe("the store", () => {
  test("a key gives its latest value, whether that travels with the cell or is asked for", async () => {
    const { texts } = await host.open();
    const evict = "for (let n = 0; n < 20; n++) store(n, n)";
    const steps = ['store("k", "a")', 'store("k", "b".repeat(5000))', 'store("k", "c")', 'store.delete("k")'];
    const seen = [];
    for (const step of [...steps, 'store("k", "d")', evict]) {
      await texts(step);
      seen.push(...(await texts('text(load("k")?.[0])')));
    }
    expect(seen).toEqual(["a", "b", "c", "undefined", "d", "d"]);
  });

  test("refuses a Map or a Set, of which JSON would keep nothing", async () => {
    const { texts } = await host.open();
    const source = `for (const value of [new Set([1]), { in: [new Map([[1, 2]])] }, { empty: {} }])
      try { store("k", value); text(load("k")) } catch (error) { text(error.message) }`;
    expect(await texts(source)).toEqual([
      expect.stringMatching(/cannot hold a Set.*Spread it/),
      expect.stringMatching(/cannot hold a Map.*Spread it/),
      '{"empty":{}}',
    ]);
  });

  test("lists and deletes keys, and reports each commit with its cell", async () => {
    const { texts, commits } = await host.open();
    await texts('store("b", [1]); store("a", null); store("__proto__", 2)');
    expect(
      await texts('text([store.delete("b"), store.delete("z"), load("b")]); store("c", 3); text(store.keys())'),
    ).toEqual(["[true,false,null]", '["__proto__","a","c"]']);
    expect(await texts('text(store.keys()); text(load("__proto__"))')).toEqual(['["__proto__","a","c"]', "2"]);
    expect(commits.slice(1)).toEqual([
      {
        cellId: "2",
        writes: [
          { key: "b", json: null },
          { key: "c", json: "3" },
        ],
      },
    ]);
  });

  test("a cell sees it as it was at its start, and the last cell to end wins a key", async () => {
    const held = gate();
    const { texts } = await host.open({ held: held.tool });
    // The later keys keep these two from travelling with the cell, which then has to ask for them.
    await texts('store("kept", "old"); store("gone", 1)');
    await texts("for (let n = 0; n < 20; n++) store(n, n)");
    await texts("for (let n = 0; n < 20; n++) store.delete(n)");
    const reader = texts(
      'await tools.held(); text([load("kept"), load("gone"), load("new"), store.keys()]); store("new", 2)',
    );
    await held.reached;
    await texts('store("kept", "new"); store.delete("gone"); store("new", 1)');
    held.open(null);
    expect(await reader).toEqual(['["old",1,null,["gone","kept"]]']);
    expect(await texts('text([load("kept"), load("new")])')).toEqual(['["new",2]']);
  });

  test("a throw commits, a termination does not, and no other session sees either", async () => {
    const { run, start, texts, wire } = await host.open();
    await run(
      'store("thrown", 1); for (const bad of [undefined, 1n, () => {}]) try { store("thrown", bad) } catch {}; throw 1',
    );
    const cell = start(`store("terminated", 1); yield_control(); ${IDLE}`);
    await cell.first;
    await wire.terminate(cell.cellId);
    expect(await texts('text([store.keys(), load("thrown")])')).toEqual(['[["thrown"],1]']);
    expect(await (await host.open()).texts("text(store.keys())")).toEqual(["[]"]);
  });
});

describe("web globals agree with Node's", () => {
  test.each([
    'const u = new URL("../b c?x=1&y=é#h", "https://ü:p@ExAmple.test:443/a/d/"); return [u, u.origin, u.pathname, `${u}`]',
    "const a = { get n() { return [1, , new Date(0)] }, m: new Map([[1, { get k() { return 2 } }]]) }; a.a = a; const c = structuredClone(a); return [c.n, 1 in c.n, c.m.get(1), c.a === c]",
    'const u = new URL("a://h/"); for (const n of "ab") u.searchParams.append(n, 1); u.hash = "x"; u.searchParams.delete("a"); return [u.href, u.toJSON()]',
    'const u = new URL("a://h/?q=1"); u.searchParams.append("r", "a b&"); const s = u.search; u.search = "z=2"; u.port = "x"; return [s, [...u.searchParams], u.href]',
    'const p = new URLSearchParams("??b=2&a=1&b=3&c"); p.set("b", 4); p.delete("c", "x"); p.sort(); return [`${p}`, p.size, p.getAll("b"), p.has("a", "1"), [...p.keys()]]',
    'return [`${new URLSearchParams({ a: "\\ud800" })}`, `${new URLSearchParams(new Map([[1, 2]]))}`, URL.canParse("x"), URL.parse("x")]',
    'new URL("nope")',
    "new URLSearchParams([[1]])",
    'const into = new Uint8Array(5); return [[...new TextEncoder().encode("é😀\\ud800")], new TextEncoder().encodeInto("aé😀", into), [...into]]',
    "const d = new TextDecoder(), b = new Uint8Array([239, 187, 191, 240, 159, 152, 128]); return [d.decode(b.subarray(0, 5), { stream: true }), d.decode(b.subarray(5)), d.decode(), d.decode(b.buffer)]",
    'const d = new TextDecoder("Latin1"); return [d.encoding, d.decode(new Uint8Array([233]))]',
    'new TextDecoder("utf-8", { fatal: true }).decode(new Uint8Array([255]))',
    'new TextDecoder("klingon")',
    'return [btoa("é\\0"), atob(" 6Q A= "), atob("YQ")]',
    'btoa("😀")',
    'atob("*")',
    "const a = { d: new Date(5), m: new Map([[1, new Set([/x/g])]]), e: new RangeError('r') }; a.a = a; const b = structuredClone(a); return [b !== a, b.a === b, b.d, `${[...b.m.get(1)]}`, b.e instanceof RangeError, structuredClone(null)]",
    "const b = new ArrayBuffer(2); return [structuredClone(b, { transfer: [b] }).byteLength, b.detached]",
    "structuredClone({ f() {} })",
  ])("%s", async (body) => {
    const probe = `(() => { try { return JSON.stringify((() => { ${body} })()) } catch (error) { return error.name } })()`;
    expect(await session.texts(`text(${probe})`)).toEqual([runInThisContext(probe)]);
  });
});
