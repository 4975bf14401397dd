import path from "node:path";
import { beforeAll, expect, test } from "vitest";
import { skill } from "../agent/customisations/support.ts";
import { shareWindow } from "./support/fixture.ts";
import { audit, auditFullMatrix, capture, captureWindow, learnThemes } from "./support/gallery.ts";
import { writeFiles } from "./support/project.ts";
import { shows, type Workbench } from "./support/workbench.ts";

beforeAll(auditFullMatrix);

let ui: Workbench;
shareWindow(
  (opened) => (ui = opened),
  (folder) =>
    writeFiles(folder, {
      "AGENTS.md": "Use tabs.",
      ".claude/commands/fix-issue.md":
        "---\ndescription: Fix an issue: reproduce it, mend it and add a test\nargument-hint: [number] [focus]\n---\nFix issue $0.",
      ".claude/agents/reviewer.md": skill("reviewer"),
      ".github/skills/broken/SKILL.md": "---\nname: broken",
      ".code-mode/tools/shout.ts":
        'export const description = "Shouts."; export default (words) => words.toUpperCase();',
    }),
);

test("/ offers every kind of command, and each is sent or run", async () => {
  writeFiles(path.join(ui.editor.userHome, ".agents/skills"), { "release-notes/SKILL.md": skill("release-notes") });
  await learnThemes(ui);
  const menu = ui.view.getByRole("listbox", { name: "Commands" });
  await ui.message.pressSequentially("/");
  for (const row of ["/compact", "/release-notes", "/fix-issue [number] [focus]", "/shout"]) await shows(menu, row);
  await audit(ui, "slash-menu");

  await ui.message.pressSequentially("fi");
  await ui.message.press("Enter");
  await expect.poll(() => ui.message.inputValue()).toBe("/fix-issue ");
  await capture(ui, "slash-hint");
  await ui.message.pressSequentially("12\n");
  const request = await ui.editor.model.next();
  expect(JSON.stringify(request.body)).toContain("Fix issue 12.");
  request.call("use_skill", { name: "release-notes" });
  (await ui.editor.model.next()).say("Fixed.");
  await shows(ui.answer, "Fixed.");

  await ui.message.pressSequentially("/shout hello\n");
  await shows(ui.output(1), "HELLO");
  await capture(ui, "slash-sent");
});

test("the palette lists what was loaded and why a file was not, and opens it", async () => {
  await ui.palette("Code Mode: Show Skills, Commands, Agents and Hooks");
  const list = ui.page.locator(".quick-input-list");
  for (const row of ["no closing --- line", "AGENTS.md", "fix-issue", "reviewer", "shout"]) await shows(list, row);
  await captureWindow(ui, "customisations");
  await ui.pick("broken");
  await expect.poll(() => ui.page.locator(".tabs-container").innerText()).toContain("SKILL.md");
});
