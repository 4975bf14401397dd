import { expect, onTestFinished, test } from "vitest";
import { startCodeServer } from "../../scripts/editor/code-server.ts";
import { provideCodeServer } from "../../scripts/editor/install-code-server.ts";
import { FAKE_MODEL, makeScratch, packageHelper, SETUP_TIMEOUT } from "./support/editor.ts";

test("the editor that `npm start` serves lets in only the holder of its link", { timeout: SETUP_TIMEOUT }, async () => {
  const { root, profile, folder, remove } = makeScratch();
  onTestFinished(remove);
  const vsixFiles = [await packageHelper(FAKE_MODEL, root)];
  const env = { EXTENSIONS_GALLERY: "{}" };
  const server = await startCodeServer(provideCodeServer(), {
    profile,
    settings: {},
    vsixFiles,
    port: 0,
    flags: [],
    env,
  });
  onTestFinished(() => server.stop());

  const stranger = await fetch(server.origin, { redirect: "manual" });
  expect(stranger.headers.get("location")).toContain("login");
  const guess = await fetch(new URL("/guess", server.link({})), { redirect: "manual" });
  expect([guess.status, guess.headers.getSetCookie()]).toEqual([403, []]);

  const { headers } = await fetch(server.link({ folder }), { redirect: "manual" });
  const [cookie] = headers.getSetCookie()[0].split(";");
  const holder = await fetch(headers.get("location")!, { headers: { cookie }, redirect: "manual" });
  expect(holder.status).toBe(200);
});
