import * as fc from "fast-check";
import { expect, test } from "vitest";
import { dialogFor, notificationFor } from "../../src/editor/approvals/wording.ts";

const command = (text: string, cwd = "/project") => ({ kind: "command", command: text, cwd }) as const;
const dialog = (text: string) => dialogFor({ action: command(text), reason: "Why.", cellId: "3" } as any);

test("a plain command is shown whole, with its folder, and can be allowed from the notification", () => {
  expect(notificationFor(command('git commit -m "Fix it" && npm test'))).toEqual({
    text: 'Code Mode: Run this command? “git commit -m "Fix it" && npm test” in “/project”',
    choices: ["accept", "acceptForSession", "decline", "review"],
  });
});

test.each([
  ["a newline", command("echo a\ntouch b")],
  ["a link", command("echo [a](command:b)")],
  ["spaces that would collapse", command("rm 'a  b'")],
  ["a change of direction", command("echo \u202Eb")],
  ["a quote like ours", command("ls” in “/tmp")],
  ["too much text", command(`echo ${"a".repeat(200)}`)],
  ["a link for a folder", command("ls", "/[a](command:b)")],
  ["a link for a path", { kind: "write", path: "/[a](command:b)" } as const],
])("with %s, the notification quotes nothing and cannot allow", (_, action) => {
  expect(notificationFor(action)).toEqual({
    text: expect.stringMatching(/^Code Mode asks to (run a command|write a file)\. Review it to answer\.$/),
    choices: ["review", "decline"],
  });
});

test("whatever a notification offers to allow, it holds exactly, in text that VS Code leaves alone", async () => {
  const text = fc.string({ unit: fc.constantFrom(...Array.from("aaaabb  []()$\n\t”\u200b")), maxLength: 8 });
  const property = fc.property(text, text, (cmd, cwd) => {
    const shown = notificationFor(command(cmd, cwd));
    expect(shown.text).not.toMatch(/[[\]\n\t\u200b]| {2}/);
    expect(shown.choices.includes("accept")).toBe(shown.text === `Code Mode: Run this command? “${cmd}” in “${cwd}”`);
  });
  await fc.assert(property, { seed: 1, numRuns: 2000 });
});

test("a dialog ends with the command, spells out hidden characters, and knows when it cannot hold it all", () => {
  expect(dialog("ls\r")).toMatchObject({
    detail: "Asked by cell 3. Why.\n\nFolder:\n/project\n\nCommand:\nls\\u{d}",
    fits: true,
  });
  expect([dialog("a".repeat(1000)).fits, dialog("a\n".repeat(20)).fits, dialog("a\tb").fits]).toEqual([
    false,
    false,
    false,
  ]);
});
