import { existsSync, mkdtempSync, readdirSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import path from "node:path";
import { afterAll, beforeAll, expect, test } from "vitest";
import { run } from "./support/cells.ts";
import { type Editor, SETUP_TIMEOUT, startEditor } from "./support/editor.ts";
import { capture, captureWindow } from "./support/gallery.ts";
import { shows, Workbench } from "./support/workbench.ts";

const stubs = mkdtempSync(path.join(tmpdir(), "code-mode-stub-"));
let editor: Editor;
let ui: Workbench;
beforeAll(async () => {
  const stub = path.join(stubs, "bwrap");
  writeFileSync(stub, "#!/bin/sh\necho 'the stub refuses' >&2\nexit 1\n", { mode: 0o755 });
  // Installing puts the real bubblewrap in the stub's place.
  const install = `#!/bin/sh\nPATH=/usr/bin:/bin\n[ "$*" != "install -y bubblewrap" ] || ln -sf "$(command -v bwrap)" '${stub}'\n`;
  writeFileSync(path.join(stubs, "apt-get"), install, { mode: 0o755 });
  writeFileSync(path.join(stubs, "sudo"), '#!/bin/sh\nexec "$@"\n', { mode: 0o755 });
  editor = await startEditor({ env: { CODE_MODE_SANDBOX_PROGRAM: stub }, trusted: false });
  writeFileSync(path.join(editor.folder, "notes.txt"), "readable");
  ui = await Workbench.open(editor);
}, SETUP_TIMEOUT);
afterAll(async () => {
  await editor?.close();
  rmSync(stubs, { recursive: true });
});

test("an untrusted workspace is read, but nothing is run or written until it is trusted", async () => {
  await shows(ui.statusBar, "Restricted Mode");
  await ui.runCell('text(await tools.read_file({ path: "notes.txt" }))');
  await shows(ui.output(1), "readable");
  await ui.runCell(run("touch ran"));
  await shows(ui.cell(2), "The workspace is not trusted");
  await ui.runCell('await tools.write_file({ path: "written", content: "" })');
  await shows(ui.cell(3), "The workspace is not trusted");
  expect(readdirSync(editor.folder)).toEqual(["notes.txt"]);
  await capture(ui, "untrusted");

  await ui.statusBar.getByText("Restricted Mode").click();
  await ui.page
    .locator(".workspace-trust-editor")
    .getByRole("button", { name: /^Trust/ })
    .first()
    .click();
  await ui.statusBar.getByText("Restricted Mode").waitFor({ state: "hidden" });
  await ui.palette("View: Close All Editors");
  await ui.runCell('await tools.write_file({ path: "written", content: "" })');
  await ui.cellIs(4, "Completed");
});

test("with no sandbox, five commands give one notice and ask, and one that only reads does not", async () => {
  await ui.newThread();
  await ui.runCell(
    `${run("cat notes.txt")}\nawait Promise.all([1, 2, 3, 4, 5].map((n) => tools.exec_command({ cmd: "touch " + n })));`,
  );
  await shows(ui.question(1), "with no sandbox?");
  await shows(ui.output(1), "readable");
  expect(await ui.view.getByRole("note").allInnerTexts()).toEqual([
    expect.stringMatching(/the stub refuses.*CODE_MODE_SANDBOX_PROGRAM/),
  ]);
  expect(existsSync(path.join(editor.folder, "1"))).toBe(false);
  await capture(ui, "no-sandbox");

  expect((await ui.allowAll(1, 5)).sort()).toEqual([1, 2, 3, 4, 5].map((n) => `touch ${n}`));
  await ui.cellIs(1, "Completed");
  expect(existsSync(path.join(editor.folder, "5"))).toBe(true);

  await ui.palette("Code Mode: Set Up Sandbox");
  await shows(ui.dialog, "the stub refuses");
  await captureWindow(ui, "set-up-sandbox");
  await ui.page.keyboard.press("Escape");
});

test("one click installs bubblewrap, and the command that was asking runs in the sandbox", async () => {
  // The terminal finds only the stubs, so the machine's own apt-get cannot run.
  await ui.changeSettings({ "terminal.integrated.env.linux": { PATH: stubs } });
  writeFileSync(path.join(stubs, "bwrap"), "#!/bin/sh\necho 'Unknown option --bind-fd' >&2\nexit 1\n");
  await ui.palette("Code Mode: Set Up Sandbox");
  await shows(ui.dialog, "apt-get install -y bubblewrap");
  await ui.page.keyboard.press("Escape");
  await ui.newThread();
  await ui.runCell(run("echo confined=$CODE_MODE_SANDBOX"));
  await shows(ui.question(1), "with no sandbox?");
  await captureWindow(ui, "install-sandbox");

  await ui.view.getByRole("button", { name: "Set Up Sandbox" }).click();
  await shows(ui.output(1), "confined=1");
  expect(await ui.question(1).count()).toBe(0);
  expect(await ui.view.getByRole("note").allInnerTexts()).toEqual([expect.stringMatching(/It works now\.$/)]);
  await captureWindow(ui, "sandbox-installed");
});
