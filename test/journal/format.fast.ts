import { appendFileSync, cpSync, readFileSync } from "node:fs";
import path from "node:path";
import * as fc from "fast-check";
import { expect, test } from "vitest";
import * as z from "zod";
// `version-1` is a thread as the first release stores it. Users have such threads, so every later release must pass
// these tests with that folder as it is.
import { collectBlobs } from "../../src/journal/blob-collection.ts";
import { Blobs } from "../../src/journal/blobs.ts";
import { decodeLine, encodeLine } from "../../src/journal/lines.ts";
import { JOURNAL_VERSION, JournalHeader, JournalRecord, RESULT_TYPES } from "../../src/journal/records.ts";
import { sha256 } from "../../src/os/digest.ts";
import { ThreadEvent } from "../../src/protocol/app/events.ts";
import { Item } from "../../src/protocol/app/items.ts";
import type { ItemId } from "../../src/protocol/ids.ts";
import { startMemoryOwner } from "../support/memory-owner.ts";
import { scratchFolders } from "../support/owner.ts";

const FIXTURE = path.join(import.meta.dirname, "version-1");
const LINES = readFileSync(path.join(FIXTURE, "journal.jsonl"), "utf8").trim().split("\n");
const [HEADER, ...RECORDS] = LINES.map((line) => JSON.parse(line));
/** What an item's last event repeats, and what another record implies. */
const NEVER_STORED = /Delta$|^cell\/draft$|^model\/silent$|^store\/changed$|askedElsewhere$/;
/** The kinds of record that the first release did not have. */
const ADDED_SINCE = ["seen", "rewound", "commandStep", "stepsSplit", "redoDropped", ...RESULT_TYPES];

test("the fixture has every kind of record, event and item, and reading it drops no field", async () => {
  const kindsOf = (union, key: string) => new Set<string>(union.options.map(({ shape }) => shape[key].value));
  const events = RECORDS.flatMap(({ event }) => event ?? []);
  expect(new Set([...RECORDS.map(({ type }) => type), ...ADDED_SINCE])).toEqual(kindsOf(JournalRecord, "type"));
  expect(new Set(events.flatMap(({ params }) => params.item?.type ?? []))).toEqual(kindsOf(Item, "type"));
  expect(new Set(events.map(({ method }) => method))).toEqual(
    new Set([...kindsOf(ThreadEvent, "method")].filter((method) => !NEVER_STORED.test(method))),
  );
  for (const record of RECORDS.filter(({ apart }) => !apart))
    expect(await decodeLine(JSON.stringify(record), new Blobs(FIXTURE))).toEqual(record);
});

/** A line for each field of a JSON Schema. A member of a union goes by its first constant. */
function fieldsOf(schema, at: string): string[] {
  const { properties, required = [], items, additionalProperties, oneOf, anyOf, ...rest } = schema;
  const tagOf = (member) => Object.values<any>(member.properties ?? {}).find((field) => "const" in field)?.const;
  if (oneOf ?? anyOf)
    return (oneOf ?? anyOf).flatMap((each) => fieldsOf(each, tagOf(each) ? `${at}(${tagOf(each)})` : at));
  if (items ?? additionalProperties) return fieldsOf(items ?? additionalProperties, `${at}[]`);
  if (!properties) return [`${at} ${rest.const ?? rest.enum?.join("|") ?? rest.type ?? "any"}`];
  return Object.entries(properties).flatMap(([name, field]) =>
    fieldsOf(field, `${at}.${name}${required.includes(name) ? "" : "?"}`),
  );
}

// Records are made of the protocol's schemas, so a change to one of those changes what is stored. If this fails, read
// "Versions" in docs/formats.md before updating the list.
test("the stored format has the fields that its version promises, and any others are optional or of a new kind", () => {
  const fields = fieldsOf(z.toJSONSchema(z.union([JournalHeader, JournalRecord]), { io: "input" }), "");
  const shared = fields.map((field) => field.replace(/^.*\(item\/\w+\)\.params\.item(?=\()/, "item"));
  const promised = readFileSync(path.join(import.meta.dirname, `version-${JOURNAL_VERSION}.fields`), "utf8");
  const isAddition = (field: string) =>
    field.matchAll(/[?)]/g).some(({ index }) => !promised.includes(field.slice(0, index + 1)));
  expect(new Set(shared.filter((field) => !isAddition(field)))).toEqual(new Set(promised.trim().split(/\r?\n/)));
});

test("a thread of version 1 is listed, shown and continued", async () => {
  const owner = await startMemoryOwner();
  const [{ client }, threadId] = [owner, HEADER.id];
  cpSync(FIXTURE, path.join(owner.home, "threads", threadId), { recursive: true });
  expect((await client.request("thread/list", { searchTerm: "three" })).data).toMatchObject([
    { id: threadId, name: "Line count", preview: "Count the lines", cwd: "/project", updatedAt: 1_767_225_660 },
  ]);

  const thread = await owner.open(threadId);
  expect([...thread.state.entries.keys()].join(" ")).toBe("u1 r1 c1 k1 v1 k2 e1 u2 a1 n1 m1");
  expect(thread.items("userMessage")[0].content[1]).toEqual({ type: "image", url: expect.stringMatching(/^data:/) });
  expect(thread.state).toMatchObject({
    options: { instructions: "Be brief." },
    session: { generation: 2 },
    usage: { total: { inputTokens: 900 } },
    plan: { plan: [{ step: "Count" }] },
  });
  const [scope, file] = [{ type: "thread" } as const, "/project/a.txt"];
  expect((await client.request("changes/list", { threadId, scope })).files).toMatchObject([{ status: "undone" }]);
  expect(await client.request("changes/read", { threadId, scope, path: file })).toMatchObject({
    before: { text: "one\n" },
    after: { text: "two\n" },
  });
  expect((await client.request("output/read", { threadId, outputId: 1, form: "whole" })).text).toMatch(/^All of/);

  await thread.send("And now?");
  const request = await owner.model.next();
  expect(request.sent).toMatch(/Summary: the file has three lines.*undid an edit.*And now/);
  const next = await owner.step(request, 'text([load("lines"), load("names"), load("scratch")])');
  expect(next.lastOutput).toContain('[3,["a","b"],null]');

  // The first release refuses the thread from the version line on, and never meets a record that it cannot read.
  await owner.server.close();
  const lines = readFileSync(path.join(owner.home, "threads", threadId, "journal.jsonl"), "utf8").split("\n");
  expect(lines.slice(0, LINES.length + 1)).toEqual([...LINES, '{"version":2}']);
  const again = await startMemoryOwner({}, owner.folders);
  const reopened = await again.open(threadId);
  expect([(await reopened.run('text(load("lines"))')).text, reopened.notices().join()]).toEqual([
    "3",
    expect.not.stringContaining("damaged"),
  ]);
  expect(
    readFileSync(path.join(owner.home, "threads", threadId, "journal.jsonl"), "utf8").match(/^\{"version":2/gm),
  ).toHaveLength(1);
});

const eventLine = (method: string, params: object) => ({ type: "event", event: { method, params } });
const BLOB = Buffer.from("Kept for a later release");
const UNKNOWN_KINDS = [
  { type: "snapshot", hash: sha256(BLOB) },
  eventLine("budget/updated", { left: 1 }),
  eventLine("item/completed", { turnId: null, item: { type: "childAgent", id: "x1" } }),
  { type: "grant", grant: { access: { type: "device", path: "/dev/null" } } },
];

test("kinds that a later release adds are skipped without a word, and kept, also in a fork", async () => {
  const owner = await startMemoryOwner();
  const folderOf = (id: string) => path.join(owner.home, "threads", id);
  cpSync(FIXTURE, folderOf(HEADER.id), { recursive: true });
  const added = UNKNOWN_KINDS.map((record) => JSON.stringify(record));
  appendFileSync(path.join(folderOf(HEADER.id), "journal.jsonl"), `{"version":2}\n${added.join("\n")}\n`);
  await new Blobs(folderOf(HEADER.id)).keep(BLOB);

  const thread = await owner.open(HEADER.id);
  expect((await thread.run('text(load("lines"))')).text).toBe("3");
  expect([thread.state.entries.has("x1" as ItemId), thread.notices().join()]).toEqual([
    false,
    expect.not.stringContaining("damaged"),
  ]);
  const { thread: fork } = await owner.client.request("thread/fork", { threadId: HEADER.id });
  await owner.server.close();

  // A fork inherits no grant, of whatever kind.
  for (const [id, kept] of [
    [HEADER.id, added],
    [fork.id, added.slice(0, -1)],
  ]) {
    await collectBlobs(folderOf(id));
    const lines = readFileSync(path.join(folderOf(id), "journal.jsonl"), "utf8").split("\n");
    expect(added.filter((line) => lines.includes(line))).toEqual(kept);
    expect(await new Blobs(folderOf(id)).load(sha256(BLOB))).toEqual(BLOB);
  }
});

test.for([
  {},
  { type: 7 },
  { type: "mess\0ge" },
  { type: "note" },
  eventLine("item/completed", { turnId: null, item: { type: "notice" } }),
])("%j is damaged, not of a new kind", async (record) =>
  expect(await decodeLine(JSON.stringify(record), new Blobs(FIXTURE))).toBeUndefined(),
);

test("any text comes back from a line as it was, however long", async () => {
  const blobs = new Blobs(scratchFolders().root);
  const piece = fc.oneof(fc.string({ unit: "binary" }), fc.constantFrom("\uFEFF", "\uD800", "\n", '"hash":"'));
  const property = fc.asyncProperty(piece, piece, fc.constantFrom(1, 20_000), async (start, rest, times) => {
    const record = { type: "note", text: start + rest.repeat(times) } as const;
    const line = Buffer.from(encodeLine(record, blobs)).toString();
    expect([line.includes("\n"), await decodeLine(line, blobs)]).toEqual([false, record]);
  });
  await fc.assert(property, { seed: 1, numRuns: 60 });
});
