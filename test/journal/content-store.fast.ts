import * as fc from "fast-check";
import { expect, test } from "vitest";
import { ContentStore } from "../../src/journal/content-store.ts";
import { openDatabase } from "../../src/journal/sqlite.ts";
import { sha256 } from "../../src/os/digest.ts";
import { noise } from "./support.ts";

function open() {
  const database = openDatabase(":memory:");
  const rows = () => database.prepare("SELECT count(*) AS count FROM contents").get()?.count;
  return { database, store: new ContentStore(database), rows };
}

test("what is put comes back, and collection keeps exactly what is needed", async () => {
  const piece = fc.oneof(
    fc.tuple(fc.nat(2), fc.nat(70_000)).map(([seed, length]) => noise(seed, length)),
    fc.constantFrom(0, 1, 32_768, 32_769, 65_536).map((length) => Buffer.alloc(length)),
  );
  const content = fc.array(piece, { maxLength: 3 }).map((pieces) => Buffer.concat(pieces));
  await fc.assert(
    fc.property(fc.array(content, { maxLength: 3 }), fc.array(content, { maxLength: 3 }), (needed, others) => {
      const { store, rows } = open();
      for (const bytes of [...others, ...needed]) expect(store.get(store.put(bytes))?.equals(bytes)).toBe(true);
      const collection = store.beginCollection();
      for (const bytes of needed) collection.keep(sha256(bytes));
      collection.sweep();
      const fresh = open();
      for (const bytes of needed) expect(store.get(fresh.store.put(bytes))?.equals(bytes)).toBe(true);
      expect(rows()).toBe(fresh.rows());
    }),
    { seed: 1, numRuns: 40 },
  );
});

test("a small file is one row", () => {
  const { store, rows } = open();
  store.put(noise(1, 20_000));
  expect(rows()).toBe(1);
});

test("100 one-line edits of a 500 KB file that compresses badly take under 1.5 MB", () => {
  const { store } = open();
  const lines = Array.from({ length: 7700 }, (_, line) => noise(line, 32).toString("hex"));
  for (let edit = 0; edit < 100; edit++) {
    lines[(edit * 997) % lines.length] = `edit ${edit}`;
    store.put(Buffer.from(lines.join("\n")));
  }
  expect(store.usedBytes()).toBeLessThan(1_500_000);
});

test.each([100, 200_000])("damaged content of %i bytes is missing, and putting it again repairs it", (length) => {
  const { database, store } = open();
  const bytes = noise(1, length);
  const hash = store.put(bytes);
  database.exec("UPDATE contents SET data = substr(data, 1, 50) WHERE rowid = (SELECT max(rowid) FROM contents)");
  expect(store.get(hash)).toBeUndefined();
  expect(store.get(store.put(bytes))?.equals(bytes)).toBe(true);
});

test("content that does not fit on the disk leaves nothing behind", () => {
  const { database, store, rows } = open();
  database.exec("PRAGMA max_page_count = 20");
  expect(() => store.put(noise(1, 500_000))).toThrow(/full/);
  expect([rows(), database.isTransaction]).toEqual([0, false]);
});

test("content is rolled back with the caller's transaction", () => {
  const { database, store } = open();
  database.exec("BEGIN");
  const hash = store.put(noise(1, 100_000));
  database.exec("ROLLBACK");
  expect(store.has(hash)).toBe(false);
});
