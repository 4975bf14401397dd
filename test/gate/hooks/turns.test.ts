import { once } from "node:events";
import { watch } from "node:fs";
import { expect, test } from "vitest";
import { answer, CLAUDE, hookFile, log, OWN, startHooked } from "./support.ts";

const sent = (request: { messages: unknown }) => JSON.stringify(request.messages);

test("a Stop hook that was written for Claude Code keeps the turn going until the work is done", async () => {
  const script = `#!/bin/bash
[ "$(jq -r .stop_hook_active)" = true ] && exit 0
[ -f CHANGELOG.md ] || echo '{"decision": "block", "reason": "Write the changelog."}'
`;
  const { thread, model, step } = await startHooked({
    [CLAUDE]: hookFile(["Stop", "", "./done.sh"]),
    "work space/done.sh": script,
  });
  const turn = await thread.send("Fix it");
  await (await thread.nextApproval()).answer("accept");
  (await model.next()).say("Fixed.");
  const request = await model.next();
  expect(sent(request)).toMatch(/Fixed\..*Write the changelog\./);
  (await step(request, 'await tools.write_file({ path: "CHANGELOG.md", content: "" })')).say("Done.");
  expect((await turn.outcome).status).toBe("completed");
  expect(thread.items("toolCall").map(({ tool, status }) => [tool, status])).toEqual([
    ["Stop hook", "completed"],
    ["Stop hook", "completed"],
  ]);
});

test("a Stop hook that is never content continues a turn eight times", async () => {
  const { thread, model } = await startHooked({ [OWN]: hookFile(["Stop", "", "echo More. >&2; exit 2"]) });
  const turn = await thread.send("Go");
  for (let replies = 0; replies < 9; replies++) (await model.next()).say("Done.");
  expect((await turn.outcome).status).toBe("completed");
  expect(thread.notices().at(-1)).toMatch(/has kept this turn going 8 times, which is the limit. It still says: More./);
});

test("the events come in order, a child agent has its own, and what a hook prints at a start is context", async () => {
  const events = ["SessionStart", "UserPromptSubmit", "PreCompact", "SubagentStart", "SubagentStop", "Stop"];
  const listed = events.map((event) => [event, "", `${log()}; echo Context of ${event}.`] as [string, string, string]);
  const { thread, model, step, client, logged } = await startHooked({ [OWN]: hookFile(...listed) });
  const turn = await thread.send("Delegate");
  const first = await model.next();
  expect(sent(first)).toMatch(/Context of SessionStart.*Context of UserPromptSubmit/);
  const child = await step(first, 'await tools.agent({ prompt: "Look" })');
  expect(sent(child).match(/Context of \w+/g)).toEqual(["Context of SubagentStart"]);
  child.say("Seen.");
  (await model.next()).say("Done.");
  await turn.outcome;
  const { turn: compaction } = await client.request("thread/compact/start", { threadId: thread.id });
  (await model.next()).say("A summary.");
  await thread.until(() => thread.state.turns.get(compaction.id)?.status === "completed");

  expect(logged()).toMatchObject([
    { hook_event_name: "SessionStart", source: "startup" },
    { hook_event_name: "UserPromptSubmit", prompt: "Delegate" },
    { hook_event_name: "SubagentStart", session_id: thread.id, agent_type: "general-purpose" },
    { hook_event_name: "SubagentStop", last_assistant_message: "Seen.", stop_hook_active: false },
    { hook_event_name: "Stop", last_assistant_message: "Done." },
    { hook_event_name: "PreCompact", trigger: "manual" },
    { hook_event_name: "SessionStart", source: "compact" },
  ]);
  expect(thread.items("userMessage")[0].steering).toBeUndefined();
});

test("a message that a hook blocks never reaches the model, at a turn's start, on a retry or during a turn", async () => {
  const blocks = `if grep -q hunter2; then ${answer({ decision: "block", reason: "No passwords." })}; fi`;
  const { thread, model, client } = await startHooked({ [OWN]: hookFile(["UserPromptSubmit", "", blocks]) });
  const failed = await (await thread.send("Use hunter2")).outcome;
  expect(failed.error?.message).toMatch(/blocked the message, so it was not sent. No passwords./);
  expect(thread.items("userMessage")[0].steering).toBe("returned");
  const { turn: retry } = await client.request("turn/retry", { threadId: thread.id, turnId: failed.id });
  await thread.until(() => thread.state.turns.get(retry.id)?.status === "failed");

  const turn = await thread.send("Go on");
  const request = await model.next();
  await expect(thread.send("It is hunter2")).rejects.toThrow(/No passwords/);
  request.say("Done.");
  expect((await turn.outcome).status).toBe("completed");
  expect(JSON.stringify(request.messages.filter(({ role }) => role === "user"))).not.toContain("Use hunter2");
});

test.for([
  ["Stop", {}],
  ["PreToolUse", {}],
  ["PreToolUse", { async: true }],
] as const)("Stop ends a running %s hook with %j", async ([event, more]) => {
  const holds = "exec 9> lock; flock 9; touch started; sleep 600";
  const { thread, model, place, cwd, has } = await startHooked({ [OWN]: hookFile([event, "", holds, more]) });
  const watcher = watch(cwd);
  const turn = await thread.send("Go");
  const request = await model.next();
  if (event === "Stop") request.say("Done.");
  else request.exec("await tools.list_files({})");
  while (!has("started")) await once(watcher, "change");
  watcher.close();
  await turn.interrupt();
  expect((await turn.outcome).status).toBe("interrupted");
  expect(place.sh("flock -w 20 lock echo free")).toBe("free\n");
});

test("no hook runs until the workspace is trusted", async () => {
  let isTrusted = false;
  const files = { [OWN]: hookFile(["Stop", "", "touch ran"]) };
  const { thread, model, has } = await startHooked(files, {}, { isTrusted: () => isTrusted });
  for (isTrusted of [false, true]) {
    const turn = await thread.send("Go");
    (await model.next()).say("Done.");
    await turn.outcome;
    expect(has("ran")).toBe(isTrusted);
  }
  expect(thread.notices()).toEqual([expect.stringContaining("the workspace is not trusted")]);
});

test("with nobody to ask, hooks that need confirming are skipped, and that is said once", async () => {
  const files = {
    [CLAUDE]: hookFile(["SessionStart", "", "touch theirs"]),
    [OWN]: hookFile(["Stop", "", "touch own"]),
  };
  const { thread, model, has } = await startHooked(files, {}, { unattended: true });
  for (const text of ["One", "Two"]) {
    const turn = await thread.send(text);
    (await model.next()).say("Done.");
    await turn.outcome;
  }
  expect([has("own"), has("theirs")]).toEqual([true, false]);
  expect(thread.notices()).toEqual([
    expect.stringMatching(/^Skipped 1 hook of .*nobody can be asked.*code-mode hooks/),
  ]);
});
