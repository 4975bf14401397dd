import { writeFileSync } from "node:fs";
import path from "node:path";
import { expect, test } from "vitest";
import { startOwner } from "../support/owner.ts";

test("with no host binary the model gets direct tools and the person one notice, until it is back", async () => {
  const owner = await startOwner();
  owner.host.remove();
  writeFileSync(path.join(owner.cwd, "a.txt"), "direct");
  const thread = await owner.newThread();
  const turn = await thread.send("Read it");

  const first = await owner.model.next();
  expect(first.toolNames).toEqual([
    "apply_patch",
    "edit_file",
    "exec_command",
    "fetch_url",
    "list_files",
    "read_file",
    "read_output",
    "search",
    "update_plan",
    "view_image",
    "write_file",
    "write_stdin",
  ]);
  first.call("exec", { source: 'await tools.write_file({ path: "a.txt", content: "evaluated" })' });
  const second = await owner.model.next();
  expect(second.lastOutput).toMatch(/no tool named exec/);
  second.call("read_file", { path: "a.txt" });
  const third = await owner.model.next();
  expect(third.lastOutput).toBe("direct");
  third.say("Done.");
  await turn.outcome;
  expect(thread.notices()).toEqual([expect.stringMatching(/using direct tools.*code-mode-host/)]);
  expect(thread.state.session.host.state).toBe("unavailable");
  await expect(thread.run("text(1)")).rejects.toMatchObject({ code: "host_unavailable" });

  owner.host.install();
  await thread.send("Again");
  expect((await owner.model.next()).toolNames).toContain("exec");
  await thread.until(() => thread.state.session.host.state === "ready");
});

test.each([{ "host.whenUnavailable": "fail" }, { toolMode: "codeModeOnly" }] as const)(
  "with no host binary and %o the turn fails before any model request",
  async (settings) => {
    const owner = await startOwner(settings);
    owner.host.remove();
    const turn = await (await owner.newThread()).send("Go");
    const message = expect.stringContaining(Object.keys(settings)[0]);
    expect(await turn.outcome).toMatchObject({ status: "failed", error: { code: "host_unavailable", message } });
    expect(owner.model.requests).toEqual([]);
  },
);

test("codeModeOnly offers exec and wait alone", async () => {
  const owner = await startOwner({ toolMode: "codeModeOnly" });
  await (await owner.newThread()).send("Go");
  const request = await owner.model.next();
  expect(request.toolNames).toEqual(["exec", "wait"]);
  request.call("read_file", { path: "a.txt" });
  expect((await owner.model.next()).lastOutput).toMatch(/no tool named read_file/);
});

test("direct mode disables the host, and leaving it brings cells back", async () => {
  const owner = await startOwner({ toolMode: "direct" });
  const thread = await owner.newThread();
  await thread.send("Go");
  expect((await owner.model.next()).toolNames).not.toContain("exec");
  await expect(thread.run("text(1)")).rejects.toThrow(/toolMode is direct/);
  expect(() => owner.host.pid()).toThrow(/ENOENT/);
  expect(thread.notices()).toEqual([]);

  owner.configure({ toolMode: "codeMode" });
  expect((await thread.run("text(1)")).text).toBe("1");
});
