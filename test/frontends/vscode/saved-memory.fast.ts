import { readdirSync, writeFileSync } from "node:fs";
import path from "node:path";
import { expect, test } from "vitest";
import { DraftImages } from "../../../src/frontends/vscode/composer/draft-images.ts";
import { DraftStore } from "../../../src/frontends/vscode/composer/draft-store.ts";
import { SavedMemory } from "../../../src/frontends/vscode/composer/memory.ts";
import { scratchFolders } from "../../support/owner.ts";

const draft = (text: string) => ({ text, asCell: false, attachments: [] });

function workspace(saved?: object) {
  const folder = scratchFolders().cwd;
  const state = { get: (): any => saved, update: async (_key, value) => void (saved = value) };
  return { folder, openWindow: () => new SavedMemory(state, new DraftStore(folder), new DraftImages(folder)) };
}

test("a window saves only the drafts that it has changed, and a damaged file costs no other", async () => {
  const { folder, openWindow } = workspace();
  const [first, second] = [openWindow(), openWindow()];
  const [empty] = await Promise.all([first.load(), second.load()]);
  await first.save({ ...empty, drafts: { a: draft("One"), sent: draft("Gone") } });
  await second.save({ ...empty, drafts: { b: draft("Two") } });
  await first.save({ ...empty, drafts: { a: draft("One") } });
  expect(readdirSync(folder)).toHaveLength(2);
  writeFileSync(path.join(folder, "damaged.json"), "{");
  expect((await openWindow().load()).drafts).toEqual({ a: draft("One"), b: draft("Two") });
});

test("the drafts and history of version 0.1.0 are kept", async () => {
  const old = { drafts: { a: draft("One") }, history: [{ key: "a", text: "Sent", asCell: false }] };
  const { openWindow } = workspace(old);
  const window = openWindow();
  await window.save(await window.load());
  expect(await openWindow().load()).toMatchObject(old);
});
