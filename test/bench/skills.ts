// What skills in the home folder add to a turn and to a command.
import { mkdirSync, writeFileSync } from "node:fs";
import path from "node:path";
import { monitorEventLoopDelay } from "node:perf_hooks";
import { makeFolders, openThread } from "./owner-thread.ts";
import { type BenchOptions, ms, print, takeTurns, time, verdict } from "./table.ts";

const MOST_HELD_MS = 200;

export async function benchSkills({ quick }: BenchOptions) {
  const realHome = process.env.HOME;
  let longest = 0;
  print("Skills", "first turn", "later turn", "command", "longest hold");
  for (const count of [0, 50, 500, 2000]) {
    using folders = makeFolders();
    process.env.HOME = path.join(folders.cwd, "../user");
    const root = path.join(process.env.HOME, ".claude/skills");
    mkdirSync(root, { recursive: true });
    writeFileSync(path.join(root, "notes.txt"), "");
    for (let n = 0; n < count; n++) {
      mkdirSync(path.join(root, `s${n}/scripts`), { recursive: true });
      const text = `---\nname: s${n}\ndescription: "Does job ${n}: use it when asked."\n---\n${"Do it well.\n".repeat(500)}`;
      writeFileSync(path.join(root, `s${n}/SKILL.md`), text);
    }
    await using thread = await openThread(folders);
    const command = () => thread.run('text((await tools.exec_command({ cmd: "true" })).exit_code)', 0);
    const delays = monitorEventLoopDelay({ resolution: 1 });
    delays.enable();
    const first = await time(() => thread.turn());
    await command();
    const [later, ran] = await takeTurns([() => thread.turn(), command], quick ? 5 : 21, time);
    delays.disable();
    if (count > 0) longest = Math.max(longest, delays.max / 1e6);
    print(String(count), ms(first), ms(later), ms(ran), ms(delays.max / 1e6));
  }
  process.env.HOME = realHome;
  verdict(`Skills hold the owner for at most ${MOST_HELD_MS} ms`, ms(longest), longest <= MOST_HELD_MS);
}
