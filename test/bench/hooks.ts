// What hooks add to a cell's calls: none, some that do not match, and some that do.
import { writeFileSync } from "node:fs";
import path from "node:path";
import { makeFolders, openThread } from "./owner-thread.ts";
import { type BenchOptions, ms, print, range, takeTurns, time, verdict } from "./table.ts";

/** Above the noise between two equal runs. */
const MOST_ADDED = 1.1;
const READS = 'let n = 0; for (; n < 2000; n++) await tools.read_file({ path: "a.txt" }); text(n)';

const entries = (matchers: string[]) =>
  matchers.map((matcher) => ({ matcher, hooks: [{ type: "command", command: "cat > /dev/null" }] }));

async function openWith(stack: AsyncDisposableStack, hooks?: object) {
  const folders = stack.use(makeFolders());
  writeFileSync(path.join(folders.cwd, "a.txt"), "a\n");
  if (hooks) writeFileSync(path.join(folders.home, "hooks.json"), JSON.stringify({ hooks }));
  return stack.use(await openThread(folders));
}

export async function benchHooks({ quick }: BenchOptions) {
  await using stack = new AsyncDisposableStack();
  const others = entries(["Bash", "Edit|Write", "mcp__.*"]);
  const none = await openWith(stack);
  const unmatched = await openWith(stack, { PreToolUse: others, PostToolUse: others, Stop: entries([""]) });
  const [bare, beside] = await takeTurns([none, unmatched], quick ? 5 : 21, (thread) =>
    time(() => thread.run(READS, 2000)),
  );
  print("Median", "no hooks", "no match");
  print("2,000 reads, one by one", ms(bare), ms(beside));

  const formatted = await openWith(stack, { PostToolUse: entries(["Edit|Write"]) });
  print("For each edit", "no hooks", "idle hook");
  for (const count of [50, 500]) {
    const names = JSON.stringify(range(count, (n) => `${count}/${n}.txt`));
    const source = `text((await Promise.all(${names}.map((path) => tools.write_file({ path, content: "a" })))).length)`;
    const times = [];
    for (const thread of [none, formatted]) times.push((await time(() => thread.run(source, count))) / count);
    print(`${count} edits at once`, ...times.map(ms));
  }
  verdict(
    "hooks that do not match add under a tenth",
    `${(beside / bare).toFixed(2)} times`,
    beside / bare < MOST_ADDED,
  );
}
