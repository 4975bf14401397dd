import * as fs from "node:fs";
import path from "node:path";
import { DatabaseSync } from "node:sqlite";
import * as fc from "fast-check";
import { expect } from "vitest";
import { ContentStore } from "../../src/journal/content-store.ts";
import { sha256 } from "../../src/os/digest.ts";
import { workspaceFolderIn } from "../../src/os/home.ts";
import { spawnOwner } from "../journal/support.ts";
import { startMockModel } from "../support/mock-model.ts";
import { scratchFolders, viewThread } from "../support/owner.ts";
import { exec, killAfterSignOfLife } from "./shell.ts";
import { treeOf, writeTree } from "./support.ts";

const FIRST = ["a", "b", "d/c", "d/e/f"];
const name = fc.constantFrom(...FIRST, ...FIRST, "n", "d/n", "m/n");
const line = fc.integer({ min: 2, max: 7 });
const pick = fc.nat(20);

/** Each `#` becomes a number that no other action has. The agent leaves a file's first line alone, or takes the whole. */
const command = fc.oneof(
  { weight: 3, arbitrary: fc.tuple(line, name).map(([at, file]) => `sed -i '${at}s/.*/sed #/' ${file}`) },
  fc.tuple(line, name).map(([at, file]) => `sed -i ${at}d ${file}`),
  name.map((file) => `echo 'appended #' >> ${file}`),
  name.map((file) => `mkdir -p $(dirname ${file}); echo 'whole #' > ${file}`),
  name.map((file) => `unlink ${file}`),
  name.map((file) => `chmod 755 ${file}`),
  fc.tuple(name, name).map(([file, to]) => `mv ${file} ${to}`),
  fc.constantFrom("ln -s a link#", "mkdir empty#", "mv d ../moved#", "sed -i '2,$s/$/;/' a b"),
);

const action = fc.oneof(
  { weight: 5, arbitrary: fc.record({ type: fc.constant("command"), command }) },
  { weight: 4, arbitrary: fc.record({ type: fc.constant("edit"), name, line }) },
  { weight: 4, arbitrary: fc.record({ type: fc.constant("person"), name, line }) },
  { weight: 3, arbitrary: fc.record({ type: fc.constantFrom("keep", "undo"), by: fc.constant("hunk"), pick }) },
  {
    weight: 3,
    arbitrary: fc.record({ type: fc.constantFrom("keep", "undo"), by: fc.constantFrom("file", "cell", "all"), pick }),
  },
  { weight: 2, arbitrary: fc.record({ type: fc.constant("redo") }) },
  {
    weight: 1,
    arbitrary: fc.oneof(fc.record({ type: fc.constant("reload") }), fc.record({ type: fc.constant("kill"), command })),
  },
);

/**
 * Plays one history against the built owner. A `polite` person changes only first lines, and forces nothing. Any other
 * writes over the agent's lines, and forces every undo.
 */
async function play(actions: any[], isPolite: boolean, model: Awaited<ReturnType<typeof startMockModel>>) {
  const folders = scratchFolders();
  const { cwd, home } = folders;
  const textOf = (file: string) => `${file} top\n${[2, 3, 4, 5, 6, 7].map((n) => `${file} line ${n}\n`).join("")}`;
  writeTree(cwd, Object.fromEntries(FIRST.map((file) => [file, textOf(file)])));
  const expected = treeOf(cwd);
  let owner = await spawnOwner(folders, model.url);
  let thread = await owner.newThread();
  const { outcome } = await thread.send("Begin");
  (await model.next()).say("Begun");
  const turnId = (await outcome).id;

  const ask = (method: any, params = {}): Promise<any> =>
    owner.client.request(method, { threadId: thread.id, scope: { type: "thread" }, force: !isPolite, ...params });
  const read = (file: string) =>
    fs.existsSync(path.join(cwd, file)) ? fs.readFileSync(path.join(cwd, file), "utf8") : undefined;
  /** What the person last saved in each file, until something else changes it. */
  const theirs = new Map(FIRST.map((file) => [file, textOf(file)]));
  const replaced: string[] = [];
  function noteReplaced() {
    for (const [file, text] of theirs) if (read(file) !== text && theirs.delete(file)) replaced.push(text);
  }

  async function decide({ type, by, pick: n }) {
    const rows = (await ask("changes/list")).files.filter(({ status }) => status === "pending");
    const cells = thread.items("cell");
    if (rows.length === 0) return;
    const paths = [rows[n % rows.length].path];
    const { hunks } = await ask("changes/preview", { path: paths[0] });
    const selection = {
      hunk: { paths, hunk: hunks[n % hunks.length]?.id },
      file: { paths },
      cell: { scope: { type: "cell", cellId: cells[n % cells.length].cellId } },
      all: {},
    }[by];
    await ask(`changes/${type}`, selection);
  }

  for (const [serial, each] of actions.entries()) {
    const cmd = each.command?.replaceAll("#", serial);
    const lines = each.name ? read(each.name)?.split("\n") : undefined;
    if (each.type === "command") await thread.run(exec(cmd));
    else if (each.type === "edit" && lines?.[each.line - 1]) {
      const old_string = `\n${lines[each.line - 1]}\n`;
      await thread.run(
        `await tools.edit_file(${JSON.stringify({ path: each.name, old_string, new_string: `\nedit ${serial}\n` })})`,
      );
    } else if (each.type === "person") {
      const isFirstFile = lines?.[0].startsWith(`${each.name} top`);
      const file = lines && (isFirstFile || !isPolite) ? each.name : `own${serial}`;
      const at = isPolite ? 0 : Math.min(each.line, lines?.length ?? 1) - 1;
      const text = file === each.name ? lines.with(at, `${file} top, mine ${serial}`).join("\n") : `mine ${serial}\n`;
      writeTree(cwd, { [file]: text });
      theirs.set(file, text);
      expected[file] = `100644 ${file === each.name ? textOf(file).replace("top", `top, mine ${serial}`) : text}`;
    } else if (each.by) await decide(each);
    else if (each.type === "redo" && thread.state.changes.redoable) await ask("changes/redo");
    else if (each.type === "reload" || each.type === "kill") {
      if (cmd) {
        await thread.start(exec(`${cmd}; echo began ${serial}; exec sleep 600`));
        await thread.until(() => thread.items("commandExecution").at(-1)?.aggregatedOutput.includes(`began ${serial}`));
        await killAfterSignOfLife(home, owner.kill);
      } else await owner.kill();
      owner = await spawnOwner(folders, model.url);
      thread = await viewThread(owner.client, thread.id);
    }
    noteReplaced();
  }

  const last = treeOf(cwd);
  const { conflicts, undoId } = await ask("changes/restore", { turnId });
  noteReplaced();
  expect(conflicts).toEqual([]);
  if (isPolite) expect(treeOf(cwd)).toEqual(expected);
  const filesOf = (tree) => Object.entries(tree).filter(([, entry]) => entry !== "folder");
  if (undoId) expect([(await ask("changes/redo")).conflicts, filesOf(treeOf(cwd))]).toEqual([[], filesOf(last)]);
  await owner.kill();

  // Each version of theirs that was replaced is the earlier side of a step or an undo, and its content is there.
  const journal = fs.readFileSync(path.join(home, "threads", thread.id, "journal.jsonl"), "utf8");
  using database = new DatabaseSync(path.join(workspaceFolderIn(home, cwd), "files.db"));
  const store = new ContentStore(database);
  const isReachable = (text: string) =>
    journal.includes(`"before":{"type":"file","hash":"${sha256(text)}"`) &&
    store.get(sha256(text))?.toString() === text;
  expect(replaced.filter((text) => !isReachable(text))).toEqual([]);
  return replaced.length;
}

/** Gives how many of the person's versions were replaced in all, each of which was found again. */
export async function playRandomHistories(numRuns: number, seed: number) {
  await using model = await startMockModel();
  let replaced = 0;
  const history = fc.array(action, { minLength: 25, maxLength: 40 });
  const property = fc.asyncProperty(history, fc.boolean(), async (actions, isPolite) => {
    replaced += await play(actions, isPolite, model);
  });
  await fc.assert(property, { seed, numRuns, endOnFailure: true, unbiased: true });
  return replaced;
}
