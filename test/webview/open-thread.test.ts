import { writeFileSync } from "node:fs";
import path from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { OpenThread } from "../../webview/state/open-thread.ts";
import { startOwner } from "../support/owner.ts";

test("a thread that stays open lets go of old pages, keeps what was opened, and can go back to a row", async () => {
  const owner = await startOwner();
  writeFileSync(path.join(owner.cwd, "a"), "a");
  const source = await owner.newThread();
  const thread = new OpenThread(owner.client, source.id);
  onTestFinished(() => thread.close());
  const keys = () => thread.timeline.value.rows.value.map(({ key }) => key);
  const eventually = <Value>(read: () => Value) => expect.poll(read, { timeout: 20_000 });
  thread.fetch();
  await eventually(() => thread.summary.value).not.toBeNull();

  const first = await source.run("text(1)");
  thread.expanded(first.id).value = true;
  await source.run('await Promise.all(Array.from({ length: 2100 }, () => tools.read_file({ path: "a" })))');
  for (let n = 0; n < 20; n++) await source.run("text(2)");
  await eventually(keys).toHaveLength(22);
  const whole = keys();

  thread.dropOldPages();
  await eventually(keys).not.toContain(first.id);
  await thread.loadUpTo(first.id);
  expect([keys(), thread.expanded(first.id).value]).toEqual([whole, true]);
}, 120_000);
