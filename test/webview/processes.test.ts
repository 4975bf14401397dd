import { expect, test } from "vitest";
import { startOwner } from "../support/owner.ts";
import { openScreen } from "./screen.ts";

const start = (cmd: string) => `text((await tools.exec_command({ cmd: "${cmd}", yield_time_ms: 1 })).session_id)`;
const UNTIL_TOLD = "until test -e go; do sleep 0.05; done";

test("a server is found from another thread, leads to its output, and its crash is told to the person and the model", async () => {
  const owner = await startOwner();
  const [serving, other] = [await owner.newThread(), await owner.newThread()];
  await serving.run(start(`echo port $((8000 + 80)); ${UNTIL_TOLD}; exit 3`));
  const screen = await openScreen(owner, other.id);
  await screen.shows(/Running in the background echo port .* in text\(/);

  screen.sidebar.show(serving.id);
  screen.sidebar.thread.value!.expanded(`process ${[...serving.state.processes.keys()][0]}`).value = true;
  await screen.shows(/Running in the background.*port 8080/);

  screen.sidebar.show(other.id);
  owner.write("go", "");
  await screen.loses("Running in the background");
  await serving.until(() => serving.notices().length > 0);
  expect(serving.notices()).toEqual([expect.stringMatching(/^The background process "echo.*exit code 3\.$/)]);
  await serving.send("What happened?");
  expect(JSON.stringify((await owner.model.next()).body)).toContain("ended with exit code 3");
});

test("a process is no news if it was stopped, succeeded or was waited for, and is if a shell left it behind", async () => {
  const owner = await startOwner();
  const thread = await owner.newThread();
  const sessionId = Number((await thread.run(start("sleep 600"))).text);
  await owner.client.request("process/stop", { threadId: thread.id, sessionId });
  await thread.run(start(UNTIL_TOLD));
  await thread.run(`await tools.exec_command({ cmd: "(${UNTIL_TOLD}) >/dev/null 2>&1 &" })`);
  const { text: awaited } = await thread.run(start(`${UNTIL_TOLD}; exit 1`));
  await thread.start(`await tools.write_stdin({ session_id: ${awaited}, yield_time_ms: 20000 })`);
  await thread.until(() => thread.items("toolCall").length > 0);
  owner.write("go", "");
  await thread.until(() => thread.state.processes.size === 0);
  expect(thread.notices()).toEqual([expect.stringMatching(/&" has ended\.$/)]);
});
