import { rmSync } from "node:fs";
import path from "node:path";
import { afterAll, beforeAll, beforeEach } from "vitest";
import { type Editor, SETUP_TIMEOUT, startEditor } from "./editor.ts";
import { Workbench } from "./workbench.ts";

/** One window for a file's tests, with a key for the mock model. Each test starts on a new thread and default settings, with no rules. */
export function shareWindow(opened: (workbench: Workbench) => void, fillFolder?: (folder: string) => unknown) {
  let editor: Editor;
  let workbench: Workbench;
  beforeAll(async () => {
    editor = await startEditor({ env: { OPENAI_API_KEY: "key-for-the-mock" } });
    await fillFolder?.(editor.folder);
    workbench = await Workbench.open(editor);
    opened(workbench);
  }, SETUP_TIMEOUT);

  beforeEach(async () => {
    rmSync(path.join(editor.home, "rules"), { recursive: true, force: true });
    await workbench.newThread();
    await workbench.configure();
    if ((await workbench.toasts.count()) > 0) await workbench.clearNotifications();
  });

  afterAll(() => editor?.close());
}
