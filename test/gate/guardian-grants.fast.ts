import { readFileSync } from "node:fs";
import path from "node:path";
import { expect, test } from "vitest";
import { patch } from "../changes/support.ts";
import { EDITS_ASK, startMemoryOwner } from "../support/memory-owner.ts";

test("Guardian cannot edit a file that the person allowed the model to edit", async () => {
  const owner = await startMemoryOwner(EDITS_ASK);
  const thread = await owner.newThread();
  const granted = thread.run('await tools.write_file({ path: "a", content: "mine\\n" })');
  await (await thread.nextApproval()).answer("acceptForSession");
  await granted;
  owner.configure({ "approvals.reviewer": "guardian" });
  await thread.send("Go");
  (await owner.model.next()).call("write_file", { path: "b", content: "" });

  const edit = patch("*** Update File: a\n-mine\n+Guardian's");
  (await owner.model.next()).call("exec_command", { cmd: `apply_patch <<'EOF'\n${edit}EOF\n` });

  const { lastOutput } = await owner.model.next();
  expect([readFileSync(path.join(owner.cwd, "a"), "utf8"), lastOutput]).toEqual([
    "mine\n",
    expect.stringMatching(/^Denied/),
  ]);
});
