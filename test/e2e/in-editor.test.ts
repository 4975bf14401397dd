import { readFileSync } from "node:fs";
import path from "node:path";
import { runTests } from "@vscode/test-electron";
import { build } from "esbuild";
import { expect, onTestFinished, test } from "vitest";
import { downloadDesktop } from "../../scripts/editor/desktop.ts";
import { editorEnv, FAKE_MODEL, makeScratch, SETUP_TIMEOUT, startEditor } from "./support/editor.ts";

const SUITE = path.resolve("dist/build/suite.cjs");
/** An extension host that is killed also reports success, so the suite's last act is to write its results here. */
const RESULTS = "suite-results.json";

async function runOnDesktop(vscodeExecutablePath: string) {
  const scratch = makeScratch();
  onTestFinished(scratch.remove);
  await runTests({
    vscodeExecutablePath,
    extensionDevelopmentPath: [process.cwd(), FAKE_MODEL],
    extensionTestsPath: SUITE,
    extensionTestsEnv: editorEnv(scratch, ""),
    launchArgs: [scratch.folder, `--user-data-dir=${scratch.profile}`, `--extensions-dir=${scratch.root}/extensions`],
  });
  return scratch.folder;
}

async function runInBrowser() {
  const editor = await startEditor({ forSuite: true });
  onTestFinished(() => editor.close());
  const page = await editor.context.newPage();
  const exited = Promise.withResolvers();
  await page.exposeFunction("codeAutomationLog", (level, words) => level === "error" && console.error(...words));
  await page.exposeFunction("codeAutomationExit", exited.resolve);
  const remote = (file: string) => `vscode-remote://${new URL(editor.server.origin).host}${file}`;
  const payload = JSON.stringify([
    ["extensionDevelopmentPath", remote(process.cwd())],
    ["extensionTestsPath", remote(SUITE)],
  ]);
  await page.goto(editor.server.link({ folder: editor.folder, payload }));
  await exited.promise;
  return editor.folder;
}

test("the in-editor suite passes", { timeout: SETUP_TIMEOUT }, async () => {
  await build({
    entryPoints: ["test/e2e/suite/index.ts"],
    outfile: SUITE,
    bundle: true,
    platform: "node",
    target: "node22",
    packages: "external",
  });
  const desktop = await downloadDesktop();
  const folder = await (desktop ? runOnDesktop(desktop) : runInBrowser());
  const { passed, failures } = JSON.parse(readFileSync(path.join(folder, RESULTS), "utf8"));
  expect(failures).toEqual({});
  expect(passed).toBeGreaterThan(0);
});
