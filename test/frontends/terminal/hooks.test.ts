import { existsSync, mkdirSync, writeFileSync } from "node:fs";
import path from "node:path";
import { expect, test } from "vitest";
import { hookFile } from "../../gate/hooks/support.ts";
import { startMockModel } from "../../support/mock-model.ts";
import { scratchFolders } from "../../support/owner.ts";
import { codeMode, onTerminal } from "./support.ts";

function withHook() {
  const folders = scratchFolders();
  mkdirSync(path.join(folders.cwd, ".claude"));
  const hooks = hookFile(["PreToolUse", "Glob", 'echo "Sandbox: ${CODE_MODE_SANDBOX-none}" >&2; exit 2']);
  writeFileSync(path.join(folders.cwd, ".claude/settings.json"), hooks);
  writeFileSync(path.join(folders.cwd, "list.js"), 'await tools.list_files({}); text("listed")');
  const run = (...args: string[]) => codeMode(args, { folders }).result;
  return { folders, run };
}

test("with no terminal a hook is skipped until it is confirmed by its id, and the doctor says so", async () => {
  const { run } = withHook();
  expect(await run("run", "list.js")).toMatchObject({
    stdout: "listed\n",
    stderr: expect.stringMatching(/Skipped 1 hook of .*code-mode hooks/),
  });
  expect((await run("doctor")).stdout).toMatch(/A hook of .*settings.json is not confirmed/);
  const [, id] = /^(\w+) {2}not confirmed {2}.claude\/settings.json\n/.exec((await run("hooks")).stdout) ?? [];
  expect((await run("hooks", "sandbox", "0")).stderr).toContain("No hook has the id 0.");
  await run("hooks", "sandbox", id);
  expect((await run("run", "list.js")).stderr).toContain("blocked this call. Sandbox: 1");
  await run("hooks", "off", id);
  expect(await run("run", "list.js")).toEqual({ code: 0, stdout: "listed\n", stderr: "" });
});

test("on a terminal a new hook asks, and letting it out asks again, with a warning", async () => {
  const { folders, run } = withHook();
  const first = onTerminal(["run", "list.js"], { folders });
  await first.shows(/Run this hook from now on\?[^]*\[y\] Confirm[^]*> /);
  expect(existsSync(path.join(folders.home, "hooks-confirmed"))).toBe(false);
  first.type("y\r");
  await first.shows(/Sandbox: 1/);
  await first.exited;

  const [id] = (await run("hooks")).stdout.split(" ");
  const second = onTerminal(["hooks", "unconfined", id], { folders });
  await second.shows(/the agent can change what it runs[^]*> /);
  second.type("y\r");
  await second.exited;
  expect((await run("run", "list.js")).stderr).toContain("Sandbox: none");
});

test("exec prints its answer although a Stop hook runs after it", async () => {
  await using model = await startMockModel();
  const folders = scratchFolders();
  mkdirSync(folders.home, { recursive: true });
  writeFileSync(path.join(folders.home, "hooks.json"), hookFile(["Stop", "", "true"]));
  const { result } = codeMode(["exec", "--model", "openai/gpt-5.5", "--base-url", model.url, "Go"], { folders });
  (await model.next()).say("The answer");
  expect(await result).toMatchObject({ code: 0, stdout: "The answer\n" });
});
