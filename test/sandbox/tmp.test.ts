import { randomUUID } from "node:crypto";
import { existsSync, mkdirSync, readdirSync, symlinkSync, utimesSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { prepareScratch, scratchIn, sweepScratch, trimScratch } from "../../src/sandbox/scratch.ts";
import { scratchFolders, startOwner } from "../support/owner.ts";

const call = (tool: string, args: object) => `await tools.${tool}(${JSON.stringify(args)})`;
const sh = (cmd: string, more = {}) => `text((${call("exec_command", { cmd, ...more })}).output);`;

test("commands and file tools have the same /tmp, with no question", async () => {
  const owner = await startOwner({ "approvals.policy": "never" });
  const thread = await owner.newThread();
  const folder = `/tmp/${randomUUID()}`;
  const value = async (source: string) => {
    const { text, error } = await thread.run(`text(JSON.stringify(${source}))`);
    return error ?? JSON.parse(text);
  };
  expect(await value(call("write_file", { path: `${folder}/a`, content: "one\n" }))).toEqual({ path: `${folder}/a` });
  const script = `cat a; pwd; echo two > $TMPDIR/log; ln -s /tmp/log link; ln -s ${folder}/a ${owner.cwd}/link`;
  expect((await thread.run(sh(script, { workdir: folder }))).text).toBe(`one\n${folder}\n`);
  for (const [path, text] of [
    ["/tmp/log", "two\n"],
    [`${folder}/link`, "two\n"],
    ["link", "one\n"],
  ])
    expect(await value(call("read_file", { path }))).toBe(text);
  await value(call("edit_file", { path: `${folder}/a`, old_string: "one", new_string: "three" }));
  expect(await value(call("list_files", { path: folder }))).toEqual([`${folder}/a`]);
  expect(JSON.stringify(await value(call("search", { pattern: "three", glob: `${folder}/*` })))).toContain(
    `"${folder}/a"`,
  );
  await value(call("apply_patch", `*** Begin Patch\n*** Delete File: ${folder}/link\n*** End Patch` as never));
  expect((await thread.run(sh(`cat /tmp/log ${folder}/*`))).text).toBe("two\nthree\n");
  const { files } = await owner.client.request("changes/list", { threadId: thread.id, scope: { type: "thread" } });
  expect([existsSync(folder), files.map(({ path }) => path)]).toEqual([false, [join(owner.cwd, "link")]]);
});

test("a link or a `..` in /tmp opens nothing else, and neither does another thread's folder", async () => {
  const owner = await startOwner({ "approvals.policy": "never" });
  const [one, other] = [await owner.newThread(), await owner.newThread()];
  writeFileSync(join(owner.root, "private"), "planted");
  await other.run(sh("echo planted > /tmp/theirs"));
  const [theirs] = readdirSync(join(owner.home, "tmp"));
  await one.run(sh(`ln -s "$(dirname "$PWD")/priv"ate /tmp/a; ln -s ../../../${theirs}/write/tmp/theirs /tmp/b`));
  for (const path of ["/tmp/a", "/tmp/b", "/tmp/theirs", `/tmp/x/..${owner.root.slice(4)}/private`])
    expect((await one.run(`text(${call("read_file", { path })})`)).error).toMatch(/Denied|does not exist/);
});

test("what a thread leaves in /tmp outlasts the process, and goes with the thread", async () => {
  const first = await startOwner();
  const before = await first.newThread();
  const { id } = before;
  await before.run(sh("echo kept > /tmp/note"));
  await first.server.close();
  const second = await startOwner({}, first.folders);
  const thread = await second.open(id);
  expect((await thread.run(`text(${call("read_file", { path: "/tmp/note" })}); ${sh("cat /tmp/note")}`)).text).toBe(
    "kept\n\nkept\n",
  );
  await second.client.request("thread/delete", { threadId: id });
  expect(readdirSync(join(first.home, "tmp"))).toEqual([]);
});

test("the largest entries go when a thread is over its quota, and the oldest threads when all are, or expire", async () => {
  const { root, cwd } = scratchFolders();
  const limits = { bytes: 300_000, allBytes: 300_000, days: 7 };
  const parent = join(root, "tmp");
  writeFileSync(join(cwd, "linked"), Buffer.alloc(500_000));
  for (const [name, days] of Object.entries({ expired: 8, old: 2, inUse: 3, recent: 1 })) {
    const scratch = scratchIn(join(parent, name), "write");
    prepareScratch(scratch);
    mkdirSync(join(scratch.temp, "-large one"));
    writeFileSync(join(scratch.temp, "-large one/a"), Buffer.alloc(400_000));
    writeFileSync(join(scratch.temp, "small"), Buffer.alloc(200_000));
    symlinkSync(cwd, join(scratch.temp, "link"));
    if (name !== "inUse") await trimScratch(join(parent, name), limits);
    expect(readdirSync(scratch.temp)).toEqual([...(name === "inUse" ? ["-large one"] : []), "link", "small"]);
    const then = Date.now() / 1000 - days * 86_400;
    utimesSync(join(parent, name), then, then);
  }
  await sweepScratch(parent, limits);
  expect([readdirSync(parent), readdirSync(cwd)]).toEqual([["inUse", "recent"], ["linked"]]);
});
