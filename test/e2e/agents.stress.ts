import { beforeAll, expect, test } from "vitest";
import type { MockRequest } from "../support/mock-model.ts";
import { shareWindow } from "./support/fixture.ts";
import { audit, auditFullMatrix, capture, captureWindow } from "./support/gallery.ts";
import { readTree, tabs, writeFiles } from "./support/project.ts";
import { activeTab } from "./support/review.ts";
import { press, shows, type Workbench } from "./support/workbench.ts";

beforeAll(auditFullMatrix);

const OLD_CALL = 'export const status = legacyFetch("/status");';
const NEW_CALL = 'export const status = client.get("/status");';
const SOURCES = Object.entries(readTree("src"))
  .filter(([name]) => name.endsWith(".ts"))
  .slice(0, 240)
  .map(([name, text], index) => [`src/${name}`, index % 6 === 5 ? text : `${text}\n${OLD_CALL}\n`]);
const FILES = {
  ...Object.fromEntries(SOURCES),
  "package.json": JSON.stringify({ scripts: { test: "! grep -rq legacyFetch src" } }),
};
const PROGRAM = `const Report = { type: "object", properties: { moved: { type: "boolean" } }, required: ["moved"] };
const paths = await tools.search({ pattern: "legacyFetch(", literal: true, files_only: true });
const reports = await Promise.allSettled(paths.map((path) =>
  tools.agent({ label: path, prompt: \`Move \${path} to the new client.\`, schema: Report })));
const { exit_code } = await tools.exec_command({ cmd: "npm test" });
text({ moved: reports.filter(({ value }) => value?.moved).length, exit_code });`;

let ui: Workbench;
shareWindow(
  (opened) => (ui = opened),
  (folder) => writeFiles(folder, FILES),
);

const isOfAgent = ({ body }: MockRequest) => JSON.stringify(body).includes("You are a child agent");
const taskOf = ({ body }: MockRequest) => /Move (\S+) to the new client/.exec(JSON.stringify(body.input))![1];

/** Answers the agents' requests, and gives the parent's next one. */
async function serveAgents(reply: (request: MockRequest) => void) {
  for (;;) {
    const request = await ui.editor.model.next();
    if (!isOfAgent(request)) return request;
    reply(request);
  }
}

test("agents change 200 files, with one question, one review and one undo", { timeout: 240_000 }, async () => {
  await ui.configure({ "codeMode.model": "openai/gpt-5.5" });
  (await ui.ask("Move everything to the new client")).exec(PROGRAM);
  const asker = SOURCES[60][0];
  const steps = new Map<string, number>();
  const parent = serveAgents((request) => {
    const path = taskOf(request);
    const step = steps.get(path) ?? (path === asker ? -1 : 0);
    steps.set(path, step + 1);
    if (step < 0) request.call("ask_user", { question: "Keep its retries?", options: ["Keep them", "Drop them"] });
    else if (step === 0) request.call("edit_file", { path, old_string: OLD_CALL, new_string: NEW_CALL });
    else request.say('{"moved": true}');
  });

  const agents = ui.cell(1).getByRole("group", { name: "Agents" });
  const question = ui.cell(1).getByRole("group", { name: "Question" });
  await shows(agents, "200 agents");
  await shows(question, `Asked by the agent “${asker}”`);
  await captureWindow(ui, "agents-running");
  await agents.filter({ hasText: /1 asking\s+199 done/ }).waitFor({ timeout: 120_000 });
  await audit(ui, "agents-question");
  await press(question, "Drop them");
  const request = await parent;
  expect(request.lastOutput).toContain('{"moved":200,"exit_code":0}');
  request.say("All 200 are moved.");
  const moved = Object.entries<string>(FILES).map(([name, text]) => [name, text.replace(OLD_CALL, NEW_CALL)]);
  expect(readTree(ui.editor.folder)).toEqual(Object.fromEntries(moved));

  await shows(ui.pendingChanges, "200 files");
  await shows(ui.cell(1).getByRole("group", { name: "Changes" }), "200 files changed");
  await ui.pendingChanges.getByRole("button", { name: /^200 files/ }).click();
  await ui.pendingChanges
    .getByRole("img", { name: /^Changed by the agent “src\// })
    .first()
    .waitFor();
  await press(ui.pendingChanges, "Review");
  await shows(activeTab(ui), "200 files");
  await shows(ui.page.locator(".multiDiffEntry"), "client.get");
  await captureWindow(ui, "agents-review");
  await press(ui.pendingChanges, "Undo All");
  await ui.toast("Undid the changes to 200 files").waitFor();
  expect(readTree(ui.editor.folder)).toEqual(FILES);
});

test("failures come first, and an agent opens as a transcript and is stopped alone", async () => {
  await ui.runCell(`const all = await Promise.allSettled(["slow", "fine", "broken"].map((label) =>
  tools.agent({ label, prompt: \`Move \${label} to the new client.\` })));
text(all.map(({ status }) => status));`);
  const requests: Record<string, MockRequest> = {};
  const next = async () => {
    const request = await ui.editor.model.next();
    return (requests[taskOf(request)] = request);
  };
  // The first goes alone, until its reply begins.
  const answers = {
    slow: (request) =>
      request.exec('for (const path of ["plan.txt", "notes.txt"]) await tools.write_file({ path, content: "Begun" })'),
    fine: (request) => request.say("Nothing to move."),
    broken: (request) => request.fail(403, "Not for this key"),
  };
  for (let seen = 0; seen < 4; seen++) {
    const request = await next();
    if (!request.lastOutput) answers[taskOf(request)](request);
  }
  const rows = ui.cell(1).getByRole("group", { name: "Agents" }).getByRole("listitem");
  await ui.page.mouse.move(0, 0);
  await expect
    .poll(() => rows.allInnerTexts())
    .toEqual(
      [/^broken.*failed · .*Not for this key/s, /^slow.*running · write_file notes.txt.*\dK/s, /^fine.*done/s].map(
        (pattern) => expect.stringMatching(pattern),
      ),
    );
  await audit(ui, "agents-failure");

  const opener = rows.getByRole("button", { name: /^slow/ });
  await opener.click();
  const transcript = ui.view.getByRole("region", { name: "Agent slow" });
  await shows(transcript, "Move slow to the new client.");
  requests.slow.stream().text("Still at it");
  await shows(transcript, "Still at it");
  const changes = transcript.getByRole("group", { name: "Changes" });
  await shows(changes, "2 files changed");
  await audit(ui, "agents-transcript");
  await press(changes, "Review");
  await shows(activeTab(ui), "Agent Changes");
  await changes.getByRole("button", { name: /^2 files changed/ }).click();
  await press(changes, "Undo All");
  await tabs(ui).waitFor({ state: "detached" });
  await press(transcript, "Back");
  await expect.poll(() => opener.evaluate((button) => button.matches(":focus"))).toBe(true);
  await press(rows, "Stop slow");
  await shows(ui.output(1), '["rejected","fulfilled","rejected"]');
  await shows(rows, /slow.*stopped/);
});

test("a direct agent's question is answered in a native picker, in the person's own words", async () => {
  (await ui.ask("Delegate it")).call("agent", { label: "namer", prompt: "Find a name." });
  (await ui.editor.model.next()).call("ask_user", { question: "What should it be called?", options: ["api", "http"] });
  const card = ui.view.getByRole("article", { name: "Agent", exact: true });
  await shows(card.getByRole("group", { name: "Question" }), "What should it be called?");
  await capture(ui, "agents-direct");
  await press(ui.toast("What should it be called?"), "Answer…");
  await shows(ui.page.locator(".quick-input-title"), "What should it be called? (the agent “namer”)");
  await ui.page.locator(".quick-input-box input").fill("ht");
  await shows(ui.page.locator(".quick-input-list"), "your own answer");
  await captureWindow(ui, "question-picker");
  await ui.page.keyboard.press("Enter");
  const answered = await ui.editor.model.next();
  expect(answered.lastOutput).toBe("ht");
  answered.say("It is ht.");
  (await ui.editor.model.next()).say("Named.");
  await card.getByRole("button", { name: /^namer.*done/ }).click();
  await shows(ui.view.getByRole("region", { name: "Agent namer" }), "You answered: ht");
  await ui.page.keyboard.press("Escape");
  await shows(ui.answer, "Named.");
});

test("ask_model and agent work on the editor's own models", async () => {
  await ui.configure({ "codeMode.model": "vscode/fake/relay" });
  await ui.runCell('text(await tools.ask_model({ prompt: "Which are even?", schema: { type: "array" } }))');
  const request = await ui.editor.model.next();
  expect(JSON.stringify(request.body.messages)).toMatch(/JSON Schema.*Which are even/);
  request.say("These:\n```json\n[2, 4]\n```");
  await shows(ui.output(1), "[2,4]");

  await ui.runCell('text(await tools.agent({ prompt: "Name the script.", schema: { type: "string" } }))');
  (await ui.editor.model.next()).exec('text(await tools.read_file({ path: "package.json" }))');
  const second = await ui.editor.model.next();
  expect(second.lastOutput).toContain("grep -rq");
  second.say('"test"');
  await shows(ui.cell(2).getByRole("group", { name: "Agents" }), "done");
  await shows(ui.output(2), "test");
});
