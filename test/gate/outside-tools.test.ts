import { readdirSync } from "node:fs";
import { createServer } from "node:http";
import { expect, test } from "vitest";
import * as z from "zod";
import type { ToolPermission } from "../../src/policy/policy.ts";
import type { Tool } from "../../src/tools/tool.ts";
import { scratchFolders, startOwner } from "../support/owner.ts";
import { serve } from "../support/servers.ts";

async function withTracker(settings = {}) {
  const ran: string[] = [];
  const standing: ToolPermission = { approval: "ask", why: "Its entry asks.", readOnly: false, identity: "first" };
  const tool = (name: string, own: Partial<ToolPermission> = {}): Tool => ({
    name,
    description: "",
    input: z.unknown(),
    output: z.unknown(),
    plan: async (input) => ({
 kind: "tool",
      action: { kind: "tool", server: "tracker", tool: name, input: JSON.stringify(input) },
      subject: name,
      permission: { ...standing, ...own },
      run: async () => ran.push(name),
    }),
    format: String,
  });
  const extraTools = [tool("label"), tool("close"), tool("look", { approval: "allow", readOnly: true })];
  const owner = await startOwner(settings, scratchFolders(), { extraTools });
  return { owner, thread: await owner.newThread(), ran, standing };
}

test("an answer for the cell covers that tool in that cell, and nothing else", async () => {
  const { thread, ran } = await withTracker();
  const running = thread.run("for (const id of [1, 2, 3]) await tools.label({ id }); await tools.close({ id: 1 })");
  await (await thread.nextApproval()).answer("acceptForCell");
  const second = await thread.nextApproval();
  expect([second.action, ran]).toMatchObject([{ tool: "close" }, ["label", "label", "label"]]);
  await second.answer("decline");
  expect((await running).error).toMatch(/Denied[^]*Finished, and not undone \(3\)/);
  await thread.start("await tools.label({ id: 4 })");
  expect((await thread.nextApproval()).action).toMatchObject({ tool: "label", input: '{"id":4}' });
});

test("an answer for the thread ends when another program takes the server's name", async () => {
  const { thread, ran, standing } = await withTracker();
  const running = thread.run("await tools.label({ id: 1 })");
  await (await thread.nextApproval()).answer("acceptForSession");
  await running;
  await thread.run("await tools.label({ id: 2 })");
  standing.identity = "second";
  await thread.start("await tools.label({ id: 3 })");
  await thread.nextApproval();
  expect(ran).toEqual(["label", "label"]);
});

test("plan mode reads, and changes nothing whatever the settings and rules allow", async () => {
  const { owner, thread, ran, standing } = await withTracker({ sandbox: "danger-full-access" });
  const methods: string[] = [];
  const port = await serve(createServer((request, response) => response.end(String(methods.push(request.method!)))));
  standing.approval = "allow";
  owner.write("a.txt", "as it was");
  owner.writeRules('prefix_rule(pattern=["touch"], decision="allow")');
  const earlier = JSON.parse(
    (await thread.run('text(await tools.exec_command({ cmd: "sh", tty: true, yield_time_ms: 1 }))')).text,
  );
  await owner.client.request("thread/configure", { threadId: thread.id, options: { plan: true } });

  const refused = [
    'write_file({ path: "b.txt", content: "" })',
    'apply_patch("*** Begin Patch\\n*** Delete File: a.txt\\n*** End Patch")',
    'exec_command({ cmd: "touch b.txt", sandbox_permissions: "require_escalated" })',
    `write_stdin({ session_id: ${earlier.session_id}, chars: "touch b.txt\\n" })`,
    "label({ id: 1 })",
  ];
  for (const call of refused) expect((await thread.run(`await tools.${call}`)).error).toContain("plan mode");
  const commands = `cat a.txt; touch b.txt; curl -s -d x http://127.0.0.1:${port}/`;
  const { text } = await thread.run(
    `text((await tools.exec_command({ cmd: "${commands}" })).output); await tools.look({})`,
  );
  expect(text).toMatch(/as it was[^]*(Read-only file system|Operation not permitted)/);
  expect([readdirSync(owner.cwd).filter((name) => name.endsWith(".txt")), ran, methods]).toEqual([
    ["a.txt"],
    ["look"],
    [],
  ]);

  const fetched = thread.run(`await tools.fetch_url({ url: "http://127.0.0.1:${port}/" })`);
  await (await thread.nextApproval()).answer("acceptForSession");
  expect([(await fetched).error, methods]).toEqual([null, ["GET"]]);

  await owner.client.request("thread/configure", { threadId: thread.id, options: {} });
  expect((await thread.run(`await tools.${refused[0]}`)).error).toBeNull();
});
