import { writeFileSync } from "node:fs";
import path from "node:path";
import { expect, test } from "vitest";
import { startMockModel } from "../../support/mock-model.ts";
import { scratchFolders } from "../../support/owner.ts";
import { serveMock } from "../../threads/agents/mock.ts";
import { fanOut } from "../../threads/agents/support.ts";
import { codeMode, onTerminal } from "./support.ts";

test("a question takes an option's key, the person's own words, or an empty line", async () => {
  const folders = scratchFolders();
  const source = `const ask = (question, options) => tools.ask_user({ question, options }).catch(() => "skipped");
    text([await ask("Colour?", ["red", "blue"]), await ask("Workers?", ["4", "8"]), await ask("Name?")]);`;
  writeFileSync(path.join(folders.cwd, "cell.js"), source);
  const terminal = onTerminal(["run", "cell.js"], { folders });
  for (const [question, typed] of [
    [/Colour\?.*\[2\] blue.*> /s, "2"],
    [/Workers\?.*\[#2\] 8.*> /s, "2"],
    [/Name\?.*> /s, ""],
  ] as const) {
    await terminal.shows(question);
    terminal.type(`${typed}\r`);
  }
  await terminal.shows(/\["blue","2","skipped"\]/);
  expect(await terminal.exited).toBe(0);
});

test("with no terminal, run asks the cheaper model and cannot ask the person", async () => {
  await using model = await startMockModel();
  const stdin = `text(await tools.ask_model({ prompt: "Is it?", schema: { type: "boolean" } }));
    await tools.ask_user({ question: "Sure?" });`;
  const models = ["--model", "openai/large", "--agent-model", "openai/small", "--base-url", model.url];
  const { result } = codeMode(["run", ...models, "-"], { stdin });
  const request = await model.next();
  expect(request.body.model).toBe("small");
  request.say("true");
  expect(await result).toMatchObject({
    code: 1,
    stdout: "true\n",
    stderr: expect.stringContaining("Nobody can answer"),
  });
});

test("a run ends with the count of its agents, failures first", async () => {
  await using model = await startMockModel();
  serveMock(model, (request, prompt) =>
    prompt === "b" ? request.fail(403, "Not for this key") : request.say("Done."),
  );
  const args = ["run", "--model", "openai/large", "--base-url", model.url, "-"];
  const { stderr } = await codeMode(args, { stdin: fanOut(["a", "b", "c"]) }).result;
  expect(stderr).toContain("code-mode: 3 agents: 1 failed, 2 done.\n");
});
