import * as fc from "fast-check";
import { expect, test } from "vitest";
import * as wording from "../../../src/frontends/vscode/approvals/wording.ts";

const { fitsDialog } = wording;

function withChoices<Shown extends { buttons: wording.Buttons }>({ buttons, ...rest }: Shown) {
  return { ...rest, choices: buttons.map(({ choice }) => choice) };
}
const notificationFor = (approval) => withChoices(wording.notificationFor(approval));
const dialogFor = (approval) => withChoices(wording.dialogFor(approval));

const asking = (...actions): any => ({
  calls: actions.map((action) => ({ action })),
  reason: "Why.",
  cellId: "3",
  always: [],
});
const run = (text: string, cwd = "/project") => ({ kind: "command", command: text, cwd, unconfined: false });
const command = (text: string, cwd?: string) => asking(run(text, cwd));
const dialog = (text: string) => dialogFor(command(text));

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
  ["a link for a path", asking({ kind: "write", paths: ["/[a](command:b)"] })],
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

test("a dialog marks each line of the command, spells out hidden characters, and knows when it cannot hold it all", () => {
  expect(dialog("ls\r\nin")).toMatchObject({
    detail: "Asked by cell 3. Why.\n\n│ ls\\u{d}\n│ in\nin\n│ /project",
  });
  const texts = ["ls\r\nin", "a".repeat(1100), "a\n".repeat(20), "a\tb"];
  expect(texts.map((text) => fitsDialog(dialog(text).detail))).toEqual([true, false, false, false]);
});

test("calls that ask together get one notification, and a dialog that lists each with its folder", () => {
  const approval = asking(run("ls"), run("pwd"), run("pwd"), run("ls", "/other"));
  expect(notificationFor(approval).text).toBe("Code Mode asks to run 4 commands. Review it to answer.");
  expect(dialogFor(approval)).toMatchObject({
    title: "Run these 4 commands?",
    detail: "Asked by cell 3. Why.\n\n│ ls\n\n│ pwd\n2 times\nin\n│ /project\n\n│ ls\nin\n│ /other",
  });
});

test("a rule for a command is offered only where its reach is shown; a grant is offered for good, but never first", () => {
  const rule = { ...command("npm test"), always: ["commands that start with npm test"] };
  expect(notificationFor(rule).choices).not.toContain("acceptAlways");
  expect(dialogFor(rule)).toMatchObject({
    detail: expect.stringContaining(rule.always[0]),
    choices: expect.arrayContaining(["acceptAlways"]),
  });

  const access = { kind: "access", access: { type: "network", host: "a.test" }, command: "one\ntwo" };
  expect(notificationFor({ ...asking(access), always: ["a.test"] })).toEqual({
    text: "Code Mode: Connect to this host? “a.test”",
    choices: ["acceptForSession", "acceptAlways", "decline", "review"],
  });
});

test("a notification does not offer to allow an edit of several files by naming one", () => {
  const calls = [{ itemId: "1", action: { kind: "write", paths: ["/project/a.txt", "/project/b.txt"] } }];
  const approval = { requestId: "1", cellId: "1", calls, reason: "", always: [], coversCell: true };
  expect(notificationFor(approval as never)).toEqual({
    text: "Code Mode asks to write 2 files. Review it to answer.",
    choices: ["review", "decline"],
  });
});

test("the question about unsaved files has its own two answers, and takes no reason", () => {
  const titles = ({ buttons }: { buttons: wording.Buttons }) =>
    buttons.map(({ choice, title }) => `${choice}: ${title}`);
  const [save, skip, review] = ["accept: Save and Run", "decline: Run Without Saving", "review: Review…"];
  const one = asking({ kind: "save", paths: ["/project/a.ts"] });
  expect(notificationFor(one).text).toBe("Code Mode: Save this file before a command runs? “/project/a.ts”");
  expect(titles(wording.notificationFor(one))).toEqual([save, skip, review]);

  const two = asking({ kind: "save", paths: ["/project/a.ts", "/project/b.ts"] });
  expect(notificationFor(two).text).toBe("Code Mode asks to save 2 files before a command runs. Review it to answer.");
  expect(titles(wording.notificationFor(two))).toEqual([review, skip]);
  expect(dialogFor(two)).toMatchObject({
    title: "Save these 2 files before a command runs?",
    detail: "Asked by cell 3. Why.\n\n│ /project/a.ts\n\n│ /project/b.ts",
  });
  expect(titles(wording.dialogFor(two))).toEqual([save, skip, "cancel: Stop"]);
});

test("a tool's long input has a line for each field, unless that could hide a part of it", () => {
  const asked = (input: string) => dialogFor(asking({ kind: "tool", server: "issues", tool: "file", input })).detail;
  const long = "a".repeat(120);
  expect(asked('{"n":1}')).toContain('│ file {"n":1}');
  expect(asked(`{"n":1,"body":"${long}"}`)).toContain(`│ file {\n│   "n": 1,\n│   "body": "${long}"\n│ }`);
  for (const input of [`{"key":"${long}","key":2}`, `{"body":"${long}`]) expect(asked(input)).toContain(input);
});
