import { expect, test } from "vitest";
import { describeApproval } from "../../src/protocol/app/questions.ts";
import { startMemoryOwner, toolWithPlan } from "../support/memory-owner.ts";
import { scratchFolders } from "../support/owner.ts";
import { fanOut, serve } from "../threads/agents/support.ts";

const SECRET = "hunter2-9f8e7d6c5b4a39281706";

test("the person answers with an option or their own words, and Guardian is not asked", async () => {
  const owner = await startMemoryOwner({ "approvals.reviewer": "guardian" });
  owner.write(".env", `API_TOKEN=${SECRET}\n`);
  const thread = await owner.newThread();
  const cell = thread.run(`const options = ["keep ${SECRET}", "drop"];
    text(options.indexOf(await tools.ask_user({ question: "Which?", options })));
    text(await tools.ask_user({ question: "Why?" }));
    await tools.ask_user({ question: "Sure?" });`);

  const which: any = await thread.nextApproval();
  expect(JSON.stringify(which)).not.toContain(SECRET);
  expect(await which.answer("accept", which.action.options[0])).toBe(true);
  expect(await which.answer("accept", "drop")).toBe(false);
  const why = await thread.nextApproval();
  await expect(why.answer("accept", " ")).rejects.toThrow("The answer is empty.");
  await why.answer("accept", "It is old.");
  await (await thread.nextApproval()).answer("decline");

  expect(await cell).toMatchObject({ text: "0\nIt is old.", error: expect.stringContaining("got no answer") });
  expect(thread.items("toolCall")[1].answer).toBe("It is old.");
  expect(owner.model.requests).toEqual([]);
});

test("Stop withdraws a direct call's question", async () => {
  const owner = await startMemoryOwner();
  const thread = await owner.newThread();
  const turn = await thread.send("Go");
  (await owner.model.next()).call("ask_user", { question: "Which?" });
  const question = await thread.nextApproval();
  await turn.interrupt();
  expect([(await turn.outcome).status, await question.answer("accept", "This")]).toEqual(["interrupted", false]);
  expect(thread.items("toolCall")).toMatchObject([{ status: "declined", error: { code: "cancelled" } }]);
});

test("agents that ask the same get one answer, under their labels", async () => {
  const owner = await startMemoryOwner();
  const thread = await owner.newThread();
  serve(owner.model, (request, _, step) =>
    step === 0 ? request.call("ask_user", { question: "Tabs?" }) : request.say(request.lastOutput),
  );
  const cell = thread.run(fanOut(["a", "b"]));
  await thread.until(() => [...thread.state.approvals.values()].flatMap(({ calls }) => calls).length === 2);
  const question = await thread.nextApproval();
  expect(describeApproval(question).subjects[0].askedBy).toMatch(/“[ab]”/);
  await question.answer("accept", "Spaces");
  expect((await cell).text).toBe('["Spaces","Spaces"]');
});

test("a question with fixed options takes nothing else", async () => {
  const run = ({ ask }, signal) => ask({ question: "Go on?", options: ["Yes"], onlyOptions: true }, signal);
  const extraTools = [toolWithPlan("confirm", () => ({ kind: "question", subject: "", run }))];
  const thread = await (await startMemoryOwner({}, scratchFolders(), { extraTools })).newThread();
  const cell = thread.run("text(await tools.confirm())");
  const question = await thread.nextApproval();
  await expect(question.answer("accept", "Maybe")).rejects.toThrow("must be one of the options");
  await question.answer("accept", "Yes");
  expect((await cell).text).toBe("Yes");
});

test("where nobody can answer it is not declared, and throws", async () => {
  const owner = await startMemoryOwner({}, scratchFolders(), { unattended: true });
  await (await owner.newThread()).send("Go");
  const request = await owner.model.next();
  expect(request.toolNames).not.toContain("ask_user");
  const { lastOutput } = await owner.step(request, 'await tools.ask_user({ question: "Which?" })');
  expect(lastOutput).toContain("Nobody can answer here.");
});
