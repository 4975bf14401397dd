import * as fs from "node:fs";
import path from "node:path";
import type { Decision } from "../../src/protocol/app/approvals.ts";
import type { ReviewScope } from "../../src/protocol/app/changes.ts";
import type { Buffers } from "../../src/tools/edits/buffers.ts";
import { startMemoryOwner } from "../support/memory-owner.ts";
import { scratchFolders, type startOwner } from "../support/owner.ts";

export const patch = (...lines: string[]) => ["*** Begin Patch", ...lines, "*** End Patch", ""].join("\n");
export const update = (file: string, from: string, to: string) => `*** Update File: ${file}\n@@\n-${from}\n+${to}`;

export function writeTree(cwd: string, files: Record<string, string | Buffer>) {
  for (const [name, content] of Object.entries(files)) {
    fs.mkdirSync(path.dirname(path.join(cwd, name)), { recursive: true });
    fs.writeFileSync(path.join(cwd, name), content);
  }
}

/** Every folder, link and file, with its mode and bytes. */
export function treeOf(cwd: string, folder = ""): Record<string, string> {
  const entries = fs.readdirSync(path.join(cwd, folder), { withFileTypes: true }).flatMap((entry) => {
    const [name, file] = [path.join(folder, entry.name), path.join(cwd, folder, entry.name)];
    if (entry.isDirectory()) return [[name, "folder"], ...Object.entries(treeOf(cwd, name))];
    if (entry.isSymbolicLink()) return [[name, `link ${fs.readlinkSync(file)}`]];
    return [[name, `${fs.statSync(file).mode.toString(8)} ${fs.readFileSync(file, "latin1")}`]];
  });
  return Object.fromEntries(entries);
}

/** An editor whose setting for other encodings is Latin-1. */
export function fakeEditor() {
  const unsaved = new Map<string, string>();
  const claims = new Set<Parameters<Buffers["watchSaves"]>[0]>();
  const editor = {
    unsaved,
    onSave: (text: string) => text,
    /** Runs once, between the reading of a buffer and its next edit. */
    beforeEdit: undefined as (() => void) | undefined,
    /** The person does something to these files in the editor or its Explorer. */
    async change(files: string[], act: () => void) {
      const releases = await Promise.all([...claims].map((claim) => claim(files)));
      act();
      for (const release of releases) release();
    },
    /** The person saves a file with this text. */
    async save(file: string, text: string) {
      await editor.change([file], () => {
        fs.writeFileSync(file, editor.onSave(text));
        unsaved.delete(file);
      });
    },
  };
  const buffers: Buffers = {
    unsavedText: (file) => unsaved.get(file),
    unsavedPaths: () => [...unsaved.keys()],
    textBeingTyped: () => undefined,
    async edit(file, before, after) {
      editor.beforeEdit?.();
      editor.beforeEdit = undefined;
      return unsaved.get(file) === before && Boolean(unsaved.set(file, after));
    },
    async save(files) {
      for (const file of files) fs.writeFileSync(file, editor.onSave(unsaved.get(file) ?? ""));
      for (const file of files) unsaved.delete(file);
    },
    watchSaves(claim) {
      claims.add(claim);
      return { dispose: () => claims.delete(claim) };
    },
    written() {},
    decode: async (_file, bytes) => Buffer.from(bytes).toString("latin1"),
    encode: async (_file, text) => Buffer.from(text, "latin1"),
  };
  return { editor, buffers };
}

const THREAD: ReviewScope = { type: "thread" };

/** A thread in a folder with these files. A test that runs programs passes `startOwner` as `start`. */
export async function openFolder(
  files: Record<string, string | Buffer>,
  {
    settings = {},
    options = {},
    folders = scratchFolders(),
    start = startMemoryOwner as typeof startMemoryOwner | typeof startOwner,
    threadId = undefined as any,
  } = {},
) {
  writeTree(folders.cwd, files);
  const owner = await start(settings, folders, options);
  const thread = await (threadId ? owner.open(threadId) : owner.newThread());
  const at = (name: string) => path.join(folders.cwd, name);
  const names = (paths: string[]) => paths.map((file) => path.relative(folders.cwd, file));
  const ask = (method: any, params = {}): Promise<any> =>
    owner.client.request(method, { threadId: thread.id, scope: THREAD, ...params });
  return {
    owner,
    thread,
    at,
    ask,
    read: (name: string) => fs.readFileSync(at(name), "utf8"),
    tree: () => treeOf(folders.cwd),
    review: async (scope = THREAD) =>
      (await ask("changes/list", { scope })).files.map(
        ({ path: file, kind, status, outOfDate }) =>
          `${names([file])[0]} ${kind} ${status}${outOfDate ? " stale" : ""}`,
      ),
    undo: async (params = {}, method = "changes/undo") => {
      const { undoId, done, conflicts } = await ask(method, params);
      return { undoId, done: names(done), conflicts: names(conflicts) };
    },
    /** What the model is sent with the next message. */
    told: async () => {
      const turn = await thread.send("Next");
      const request = await owner.model.next();
      request.say("Fine");
      await turn.outcome;
      return "sent" in request ? request.sent : JSON.stringify(request.body.input);
    },
    async reload() {
      await owner.server.close();
      return openFolder({}, { settings, options, folders, start, threadId: thread.id });
    },
  };
}

/** A folder whose file `a` has unsaved changes in the editor. */
export async function withUnsavedFile(start?: typeof startOwner) {
  const { editor, buffers } = fakeEditor();
  const folder = await openFolder(
    { a: "first\nlast\n", latin: Buffer.from("café\ntea\n", "latin1") },
    { options: { buffers }, start },
  );
  editor.unsaved.set(folder.at("a"), "mine\nlast\n");
  /** Runs a cell, and answers its one question. */
  async function runAnswering(source: string, decision: Decision) {
    const running = folder.thread.run(source);
    const question = await folder.thread.nextApproval();
    await question.answer(decision);
    return { ...(await running), action: question.action };
  }
  return { ...folder, editor, runAnswering, shown: () => editor.unsaved.get(folder.at("a")) };
}
