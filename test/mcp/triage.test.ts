import { expect, test } from "vitest";
import { startMock } from "./mock-server.ts";
import { startWith } from "./support.ts";

const GROUP = `const byTitle = new Map();
for (let page = 0; page !== null; ) {
  const { records, next } = (await tools.mcp__tracker__list_records({ page })).structuredContent;
  for (const { id, title } of records) byTitle.set(title, [...(byTitle.get(title) ?? []), id]);
  page = next;
}
const groups = [...byTitle.values()].filter((ids) => ids.length > 1);
store("groups", groups);
text(groups.length + " groups");`;

const LABEL = `const ids = load("groups").flatMap((group) => group.slice(1));
for (const id of ids.slice(0, 50)) await tools.mcp__tracker__add_label({ id, label: "duplicate" });
await Promise.all(ids.slice(50).map((id) => tools.mcp__tracker__add_label({ id, label: "duplicate" })));
text(ids.length + " labelled");`;

test("2,000 records are grouped, and after a reload 150 are labelled once each on one decision", async () => {
  const records = Array.from({ length: 2000 }, (_, id) => ({ id, title: `Crash number ${id % 1850}` }));
  const tracker = await startMock({
    list_records: ({ page }) => ({
      structuredContent: { records: records.slice(page * 100, page * 100 + 100), next: page < 19 ? page + 1 : null },
    }),
    add_label: () => ({ content: [] }),
  });
  const before = await startWith({ tracker: { ...tracker.stdio, tools: { list_records: "allow" } } });
  await before.reaches("tracker", "ready");
  const grouping = await before.thread.send("Find the duplicates");
  const grouped = await before.step(await before.model.next(), GROUP);
  expect(grouped.lastOutput).toContain("150 groups");
  grouped.say("There are 150 groups.");
  await grouping.outcome;
  await before.server.close();

  const after = await startWith(undefined, { folders: before.folders });
  await after.reaches("tracker", "ready");
  const thread = await after.open(before.thread.id);
  await thread.send("Label them");
  const labelling = after.step(await after.model.next(), LABEL);
  await (await thread.nextApproval()).answer("acceptForCell");
  expect((await labelling).lastOutput).toContain("150 labelled");

  const labelled = tracker.calls.filter(({ name }) => name === "add_label").map((call) => call.arguments.id);
  expect(labelled.sort((a, b) => a - b)).toEqual(records.slice(1850).map(({ id }) => id));
  const requests = [...before.model.requests, ...after.model.requests];
  expect(requests).toHaveLength(4);
  expect(JSON.stringify(requests.map(({ body }) => body))).not.toContain("Crash number");
});
