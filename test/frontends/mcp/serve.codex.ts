// Needs a build, a download, an editor and network namespaces, so it is not part of `npm test`: npm run test:codex
import { execFile } from "node:child_process";
import { existsSync, readFileSync } from "node:fs";
import path from "node:path";
import { promisify } from "node:util";
import { expect, onTestFinished, test } from "vitest";
import { provideCodex } from "../../../scripts/codex.ts";
import { SETUP_TIMEOUT, startEditor, WAIT_TIMEOUT } from "../../e2e/support/editor.ts";
import { captureWindow } from "../../e2e/support/gallery.ts";
import { press, shows, Workbench } from "../../e2e/support/workbench.ts";
import { isolated } from "../codex/schemas.ts";

test("Codex runs a cell through code-mode mcp, and the sidebar undoes it", { timeout: SETUP_TIMEOUT }, async () => {
  const editor = await startEditor();
  onTestFinished(() => editor.close());
  const session = [path.join(import.meta.dirname, "codex-session.ts"), provideCodex().cli];
  await promisify(execFile)(
    "unshare",
    isolated(process.execPath, ...session, editor.userHome, editor.folder, editor.home),
  );
  const file = path.join(editor.folder, "greeting.txt");
  expect(readFileSync(file, "utf8")).toBe("Hello\nagain\n");
  expect(existsSync(path.join(editor.root, "outside.txt"))).toBe(false);

  const ui = await Workbench.open(editor);
  await ui.openThread("Cells from Codex");
  await shows(ui.pendingChanges, "1 file");
  await captureWindow(ui, "cells-from-codex");
  await press(ui.pendingChanges, "Undo All");
  await expect.poll(() => existsSync(file), { timeout: WAIT_TIMEOUT }).toBe(false);
});
