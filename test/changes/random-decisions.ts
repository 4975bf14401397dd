import * as fs from "node:fs";
import * as fc from "fast-check";
import { expect } from "vitest";
import { openFolder } from "./support.ts";

const FIRST = ["top", ...Array.from({ length: 9 }, (_, n) => `line ${n}`), ""];
const pick = fc.nat(9);

const action = fc.oneof(
  { weight: 4, arbitrary: fc.record({ type: fc.constantFrom("replace", "replace", "insert", "delete"), pick }) },
  { weight: 2, arbitrary: fc.record({ type: fc.constant("person") }) },
  {
    weight: 5,
    arbitrary: fc.record({
      type: fc.constantFrom("keep", "undo", "undo"),
      by: fc.constantFrom("hunk", "hunk", "cell", "thread"),
      pick,
    }),
  },
  { weight: 3, arbitrary: fc.record({ type: fc.constant("redo") }) },
  { weight: 1, arbitrary: fc.record({ type: fc.constantFrom("turn", "restore"), pick }) },
);

/**
 * Crowds edits and decisions into one short file, whose first line is the person's. A restore then has to give the first
 * file with that line, and so does Undo All if nothing was kept. Gives how many hunks were decided.
 */
export async function decideAtRandom(numRuns: number, seed: number) {
  const { owner, at, read, ask: askAbout } = await openFolder({});
  let decided = 0;

  async function play(actions: any[]) {
    const thread = await owner.newThread();
    const [name, path] = [thread.id, at(thread.id)];
    const ask = (method: string, params = {}) => askAbout(`changes/${method}`, { threadId: thread.id, ...params });
    async function turn() {
      const { outcome } = await thread.send("Go");
      (await owner.model.next()).say("Done");
      return (await outcome).id;
    }
    fs.writeFileSync(path, FIRST.join("\n"));
    const [turns, cells] = [[await turn()], [] as string[]];
    for (const [serial, { type, by, pick: n }] of actions.entries()) {
      const lines = read(name).split("\n");
      const any = <Item>(items: Item[]) => items[n % items.length];
      if (type === "person") fs.writeFileSync(path, lines.with(0, `top ${serial}`).join("\n"));
      else if (type === "turn") turns.push(await turn());
      else if (type === "restore") await ask("restore", { turnId: any(turns) });
      else if (type === "redo") await (thread.state.changes.redoable && ask("redo"));
      else if (by === "hunk") {
        const hunk = any<any>((await ask("preview", { path })).hunks)?.id;
        if (hunk && ++decided) await ask(type, { paths: [path], hunk });
      } else if (by)
        await ask(type, by === "cell" && cells.length > 0 ? { scope: { type: by, cellId: any(cells) } } : {});
      else {
        const old_string = `\n${any(lines.slice(2, -1))}\n`;
        const new_string = { replace: `\nedit ${serial}\n`, insert: `${old_string}new ${serial}\n`, delete: "\n" }[
          type
        ];
        cells.push(
          (await thread.run(`await tools.edit_file(${JSON.stringify({ path, old_string, new_string })})`)).cellId,
        );
      }
    }
    const top = actions.findLastIndex(({ type }) => type === "person");
    const first = FIRST.with(0, top < 0 ? "top" : `top ${top}`).join("\n");
    const method = actions.some(({ type }) => type === "keep") ? "restore" : "undo";
    expect([(await ask(method, { turnId: turns[0] })).conflicts, read(name)]).toEqual([[], first]);
  }

  await fc.assert(fc.asyncProperty(fc.array(action, { maxLength: 24, size: "max" }), play), { seed, numRuns });
  return decided;
}
