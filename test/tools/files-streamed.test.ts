import { expect, test } from "vitest";
import { openFolder } from "../changes/support.ts";
import { startOwner } from "../support/owner.ts";

test("long texts read together reach the cell exactly, also after a cell that left one half read", async () => {
  // After one odd character, a surrogate pair lies across every boundary between parts.
  const files = { pairs: `x${"😀".repeat(600_000)}`, escapes: '"\\\r\n\u0001'.repeat(250_000), small: "1" };
  const { thread } = await openFolder(files, { start: startOwner });
  await thread.run('await Promise.race(["pairs", "escapes"].map((path) => tools.read_file({ path })))');

  const { text } = await thread.run(String.raw`const read = (path) => tools.read_file({ path });
const [pairs, escapes, small] = await Promise.all(["pairs", "escapes", "small"].map(read));
text([pairs === "x" + "😀".repeat(600_000), escapes === '"\\\r\n\u0001'.repeat(250_000), small]);`);

  expect(JSON.parse(text)).toEqual([true, true, "1"]);
});
