// Runs inside the extension host, on desktop VS Code or code-server, and uses only the editor's API.
import assert from "node:assert/strict";
import { existsSync, mkdirSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import path from "node:path";
import { setTimeout as pause } from "node:timers/promises";
import * as vscode from "vscode";
import manifest from "../../../package.json" with { type: "json" };
import { COMMANDS } from "../../../src/frontends/vscode/commands.ts";
import { resolveEditorModel } from "../../../src/frontends/vscode/models/editor-model.ts";
import { readUserSetting } from "../../../src/frontends/vscode/settings.ts";
import { startMockModel } from "../../support/mock-model.ts";

const folder = vscode.workspace.workspaceFolders![0].uri.fsPath;
const extension = () => vscode.extensions.getExtension(`${manifest.publisher}.${manifest.name}`)!;

async function until(what: string, holds: () => unknown) {
  const deadline = Date.now() + 60_000;
  while (!(await holds())) {
    assert.ok(Date.now() < deadline, `Gave up waiting until ${what}.`);
    await pause(50);
  }
}

async function runSelection(content: string) {
  const editor = await vscode.window.showTextDocument(await vscode.workspace.openTextDocument({ content }));
  editor.selection = new vscode.Selection(0, 0, editor.document.lineCount, 0);
  await vscode.commands.executeCommand("codeMode.runSelection");
}

/** Runs a cell that writes the value of `expression` to a file, and gives that. */
async function evaluate(expression: string) {
  const file = path.join(folder, `${crypto.randomUUID()}.json`);
  await runSelection(
    `await tools.write_file({ path: ${JSON.stringify(file)}, content: JSON.stringify([${expression}]) })`,
  );
  await until(`a cell has evaluated ${expression}`, () => existsSync(file) && readFileSync(file).length > 0);
  return JSON.parse(readFileSync(file, "utf8"))[0];
}

const TESTS: Record<string, () => Promise<void>> = {
  async "the extension sleeps until it is used, then has every command that it declares"() {
    assert.equal(extension().isActive, false);
    // This one opens nothing, which could take the focus from the next test's editor.
    await vscode.commands.executeCommand("codeMode.terminateCell");
    const declared = manifest.contributes.commands.map(({ command }) => command.replace("codeMode.", ""));
    assert.deepEqual(Object.keys(COMMANDS).sort(), declared.sort());
  },

  async "a selection runs on the host, where there is no Node"() {
    assert.deepEqual(await evaluate("[6 * 7, typeof process, typeof require]"), [42, "undefined", "undefined"]);
  },

  async "a command that is clicked twice runs once"() {
    const twice = (command: string) => Promise.all([1, 2].map(async () => vscode.commands.executeCommand(command)));
    const content = 'await tools.write_file({ path: `clicks/${Math.random()}`, content: "" })';
    await vscode.window.showTextDocument(await vscode.workspace.openTextDocument({ content }));
    await twice("codeMode.runFile");
    await twice("codeMode.exportThread");
    const exports = vscode.workspace.textDocuments.filter(({ languageId }) => languageId === "markdown");
    assert.equal(exports.length, 1);
    assert.equal(await evaluate("'after'"), "after");
    assert.equal(readdirSync(path.join(folder, "clicks")).length, 1);
  },

  async "a workspace's settings are not read"() {
    mkdirSync(path.join(folder, ".vscode"));
    const settings = { "codeMode.sandbox": "danger-full-access", "editor.tabSize": 7 };
    writeFileSync(path.join(folder, ".vscode/settings.json"), JSON.stringify(settings));
    await until("the file is read", () => vscode.workspace.getConfiguration("editor").get("tabSize") === 7);
    assert.equal(readUserSetting("sandbox"), undefined);
  },

  async "a changed policy applies to the next call"() {
    await vscode.workspace.getConfiguration("codeMode").update("approvals.policy", "never", true);
    const outcome = await evaluate(
      'await tools.exec_command({ cmd: "echo ran", sandbox_permissions: "require_escalated" }).then(() => "ran", (error) => error.message)',
    );
    assert.match(outcome, /never/);
  },

  async "the vscode.lm adapter streams text and carries calls and results both ways"() {
    await using mock = await startMockModel();
    process.env.MOCK_MODEL_URL = mock.url;
    await until("the fake model is offered", async () => (await vscode.lm.selectChatModels({ vendor: "fake" })).length);
    const model = await resolveEditorModel("vscode/fake/relay");
    const messages: any[] = [
      { role: "user", content: [{ type: "text", text: "Look" }] },
      { role: "assistant", model: "other", content: [{ type: "toolCall", id: "a", name: "look", inputJson: "{" }] },
      { role: "tool", callId: "a", name: "look", content: [{ type: "text", text: "broken JSON" }], isError: true },
    ];
    const tools = [{ name: "look", description: "Looks.", inputSchema: { type: "object" } }];
    let streamed = "";
    const request = { instructions: "Be brief.", messages, tools, cacheKey: "" };
    const reply = model.respond(request, (progress: any) => (streamed += progress.delta), new AbortController().signal);

    const received = await mock.next();
    const stream = received.stream();
    stream.text("Once ");
    stream.text("more.");
    stream.call("look", { at: "this" });
    stream.end();
    assert.deepEqual(received.body.messages[0], { role: "user", content: "Be brief." });
    assert.equal(received.lastOutput, "broken JSON");
    assert.deepEqual((await reply).content, [
      { type: "text", text: "Once more." },
      { type: "toolCall", id: "call_1_1", name: "look", inputJson: '{"at":"this"}' },
    ]);
    assert.equal(streamed, "Once more.");
    await assert.rejects(resolveEditorModel("vscode/fake/gone"), { code: "no_model" });
  },
};

export async function run() {
  const results = { passed: 0, failures: {} };
  for (const [name, test] of Object.entries(TESTS)) {
    await test().then(
      () => results.passed++,
      (error) => Object.assign(results.failures, { [name]: error.stack }),
    );
  }
  writeFileSync(path.join(folder, "suite-results.json"), JSON.stringify(results));
}
