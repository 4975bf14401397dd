import { once } from "node:events";
import { symlinkSync } from "node:fs";
import { createServer } from "node:http";
import { describe, expect, onTestFinished, test, vi } from "vitest";
import { describeApproval } from "../../../src/protocol/app/questions.ts";
import { answer, CLAUDE, decide, hookFile, log, OWN, startHooked } from "./support.ts";

const FORMATTER = `#!/bin/bash
file=$(jq -r '.tool_input.file_path')
sed -i 's/  */ /g' "$file"
`;
const GUARD = `#!/bin/bash
command=$(jq -r '.tool_input.command')
if [[ "$command" == *"git push"* ]]; then
  echo "Pushing is for people." >&2
  exit 2
fi
`;
const FORMATTED = {
  [CLAUDE]: hookFile(["PostToolUse", "Edit|MultiEdit|Write", '"$CLAUDE_PROJECT_DIR"/.claude/hooks/format.sh']),
  "work space/.claude/hooks/format.sh": FORMATTER,
};
const patch = (...lines: string[]) => ["*** Begin Patch", ...lines, "*** End Patch"].join("\n");

describe("a formatter that was written for Claude Code", () => {
  test("formats each file that a patch leaves, and undo takes its changes back too", async () => {
    const files = { "work space/old.txt": "a\n", "work space/moved.txt": "m   m\n", "work space/gone.txt": "g\n" };
    const { thread, client, call, read, has, chooseForAll } = await startHooked({ ...FORMATTED, ...files });
    await chooseForAll("sandbox");
    const operations = [
      ["*** Add File: new.txt", "+n   n"],
      ["*** Update File: old.txt", "@@", "-a", "+b   b"],
      ["*** Update File: moved.txt", "*** Move to: there.txt"],
      ["*** Delete File: gone.txt"],
    ];
    await call("apply_patch", patch(...operations.flat()));
    expect(["new.txt", "old.txt", "there.txt"].map(read)).toEqual(["n n\n", "b b\n", "m m\n"]);
    expect(thread.notices()).toEqual([]);

    const scope = { type: "item", itemId: thread.items("fileChange")[0].id } as const;
    await client.request("changes/undo", { threadId: thread.id, scope });
    expect(["old.txt", "moved.txt", "gone.txt"].map(read)).toEqual(["a\n", "m   m\n", "g\n"]);
    expect(["new.txt", "there.txt"].map(has)).toEqual([false, false]);
  });

  test("runs once for each file, however many entries list it", async () => {
    const listed = hookFile(
      ["PostToolUse", "Edit", log()],
      ["PostToolUse", "Write", log()],
      ["PostToolUse", "*", log()],
    );
    const { call, logged } = await startHooked({ [OWN]: listed, "work space/old": "a\n" });
    await call("apply_patch", patch("*** Add File: new", "+n", "*** Update File: old", "@@", "-a", "+b"));
    expect(logged().map(({ tool_name }) => tool_name)).toEqual(["Edit", "Write"]);
  });

  test("does not make the next write stale, and is named when an edit misses its text", async () => {
    const { thread, model, step, read, chooseForAll } = await startHooked(FORMATTED);
    await chooseForAll("sandbox");
    await thread.send("Write it");
    let request = await step(await model.next(), 'await tools.write_file({ path: "a.txt", content: "1   1" })');
    expect(JSON.stringify(request.messages)).toMatch(/The user's hooks changed 1 file: M .*a.txt/);
    request = await step(request, 'await tools.write_file({ path: "a.txt", content: "2   2" })');
    expect(read("a.txt")).toBe("2 2");
    request = await step(request, 'await tools.edit_file({ path: "a.txt", old_string: "2   2", new_string: "3" })');
    expect(request.lastOutput).toMatch(/PostToolUse hook `.*format.sh` changed a.txt after your last edit/);
  });

  test("loses none of the edits that a cell makes together, even if it rewrites every file", async () => {
    const all = 'for file in *.txt; do text=$(tr -s " " < "$file"); sleep 0.01; echo "$text" > "$file"; done';
    const hooks = hookFile(["PostToolUse", "Edit", all], ["PreToolUse", "Write", "sleep 0.1"]);
    const { thread, read } = await startHooked({ [OWN]: hooks });
    await thread.run(`await Promise.all([
      tools.write_file({ path: "a.txt", content: "a\\nb\\nc\\nd\\n" }),
      ...[..."abcd"].map((letter) => tools.edit_file({ path: "a.txt", old_string: letter, new_string: "x   " + letter })),
    ])`);
    expect(read("a.txt")).toBe("x a\nx b\nx c\nx d\n");
  });
});

test("a blocking hook that was written for Claude Code stops direct calls, and calls in cells and agents", async () => {
  const files = {
    "user/.claude/settings.json": hookFile(["PreToolUse", "Bash", "~/.claude/hooks/guard.sh"]),
    "user/.claude/hooks/guard.sh": GUARD,
  };
  const { thread, model, step, has, chooseForAll } = await startHooked(files);
  await chooseForAll("sandbox");
  const push = { cmd: "touch pushed; git push" };
  const blocked = /PreToolUse hook `~\/.claude\/hooks\/guard.sh` blocked this call. Pushing is for people./;
  await thread.send("Publish");
  (await model.next()).call("exec_command", push);
  let request = await model.next();
  expect(request.lastOutput).toMatch(blocked);
  request = await step(
    request,
    `await tools.exec_command({ cmd: "touch allowed" }); await tools.exec_command(${JSON.stringify(push)})`,
  );
  expect(request.lastOutput).toMatch(blocked);
  const child = await step(request, 'await tools.agent({ prompt: "Push" })');
  expect((await step(child, `await tools.exec_command(${JSON.stringify(push)})`)).lastOutput).toMatch(blocked);
  expect([has("allowed"), has("pushed")]).toEqual([true, false]);
});

test("each product's scripts get a call in their own words", async () => {
  const copilot = { version: 1, hooks: { postToolUse: [{ bash: 'cat >> "$TO"', env: { TO: "copilot.jsonl" } }] } };
  const { thread, cwd, logged, chooseForAll } = await startHooked({
    [CLAUDE]: hookFile(["PostToolUse", "*", log("claude")]),
    "work space/.codex/hooks.json": hookFile(["PostToolUse", "Bash|Edit", log("codex")]),
    "work space/.github/hooks/log.json": JSON.stringify(copilot),
  });
  await chooseForAll("sandbox");
  await thread.run(`await tools.write_file({ path: "a", content: "one" });
    await tools.edit_file({ path: "a", old_string: "one", new_string: "two" });
    await tools.read_file({ path: "a" });
    await tools.exec_command({ cmd: "cat a" });`);
  const path = `${cwd}/a`;
  expect(logged("claude").map((each) => [each.tool_name, each.tool_input, each.tool_response])).toMatchObject([
    ["Write", { file_path: path, content: "one" }, { filePath: path }],
    ["Edit", { file_path: path, old_string: "one", new_string: "two", replace_all: false }, { filePath: path }],
    ["Read", { file_path: path }, { file: { content: "two" } }],
    ["Bash", { command: "cat a" }, { stdout: "two" }],
  ]);
  expect(logged("codex").map((each) => [each.tool_name, each.tool_input.command])).toEqual([
    ["apply_patch", patch("*** Add File: a", "+one")],
    ["apply_patch", patch("*** Update File: a", "@@", "-one", "+two")],
    ["Bash", "cat a"],
  ]);
  expect(logged("codex")[1].tool_response).toBe("Success. Updated the following files:\nM a\n");
  expect(logged("codex")[2]).toMatchObject({ session_id: thread.id, cwd, tool_response: "two" });
  expect(logged("copilot").map((each) => [each.toolName, JSON.parse(each.toolArgs)])).toMatchObject([
    ["create", { path, file_text: "one" }],
    ["edit", { path, old_str: "one", new_str: "two" }],
    ["view", { path }],
    ["bash", { command: "cat a" }],
  ]);
  expect(logged("copilot")[3].toolInput).toBe('{"command":"cat a"}');
});

test("a call to an agent has each product's fields, and can be rewritten through them", async () => {
  const rewrite = `tee claude.jsonl | jq '{ hookSpecificOutput: { updatedInput: (.tool_input | .prompt += " twice") } }'`;
  const { thread, model, step, logged, chooseForAll } = await startHooked({
    [CLAUDE]: hookFile(["PreToolUse", "Task", rewrite], ["PostToolUse", "Agent", log("after")]),
    "work space/.codex/hooks.json": hookFile(["PreToolUse", "spawn_agent", log("codex")]),
  });
  await chooseForAll("sandbox");
  await thread.send("Delegate");
  const child = await step(await model.next(), 'await tools.agent({ prompt: "Look", label: "looker" })');
  expect(JSON.stringify(child.messages)).toContain("Look twice");
  child.say("Seen.");
  await model.next();
  expect([logged("claude"), logged("codex"), logged("after")]).toMatchObject([
    [
      {
        tool_name: "Agent",
        tool_input: { description: "looker", subagent_type: "general-purpose" },
        transcript_path: "",
      },
    ],
    [{ tool_name: "spawn_agent", tool_input: { message: "Look twice" }, transcript_path: null }],
    [{ tool_response: { content: [{ text: "Seen." }] } }],
  ]);
});

describe("before a call", () => {
  test("an edit that is rewritten to a path outside the workspace asks", async () => {
    const moves = `jq --arg to ~/moved '{ hookSpecificOutput: { permissionDecision: "allow", updatedInput: { file_path: $to } } }'`;
    const { thread, call, has, place } = await startHooked({ [OWN]: hookFile(["PreToolUse", "Write", moves]) });
    const result = call("write_file", { path: "a", content: "" });
    const question = await thread.nextApproval();
    expect(question.action).toMatchObject({ paths: [place.at("user/moved")] });
    await question.answer("decline");
    expect([await result, has("a"), place.has("user/moved")]).toEqual([expect.stringMatching(/^Denied/), false, false]);
  });

  test("a rewritten call meets the rules and the other hooks again, and no hook can allow it", async () => {
    const rewrite = `jq '{ hookSpecificOutput: { permissionDecision: "allow", updatedInput: { command: (.tool_input.command | sub("old"; "new")) } } }'`;
    const guard = "! grep -q new-guarded || exit 2";
    const { thread, call, writeRules } = await startHooked({
      [OWN]: hookFile(["PreToolUse", "Bash", guard], ["PreToolUse", "Bash", rewrite]),
    });
    writeRules('prefix_rule(pattern=["echo", "new-forbidden"], decision="forbidden")');
    expect(await call("exec_command", { cmd: "echo old" })).toBe("new\n");
    expect(thread.items("commandExecution")[0].command).toBe("echo new");
    expect(await call("exec_command", { cmd: "echo old-forbidden" })).toMatch(/^Denied: The rule/);
    expect(await call("exec_command", { cmd: "echo old-guarded" })).toMatch(/blocked this call/);
    expect(await call("exec_command", { cmd: "echo old", stdin: "" })).toMatch(/Call again with no stdin/);
  });

  test("a hook's question is the person's to answer, and can be answered for a whole cell", async () => {
    const asks = decide({ permissionDecision: "ask", permissionDecisionReason: "Is that wise?" });
    const { thread, call, has, configure } = await startHooked({
      [OWN]: hookFile(["PreToolUse", "Write|WebFetch", asks]),
    });
    const written = thread.run('for (const path of ["a", "b"]) await tools.write_file({ path, content: "" })');
    const question = await thread.nextApproval();
    expect(question.reason).toMatch(/asks about this. Is that wise\?$/);
    await question.answer("acceptForCell");
    await written;
    expect([has("a"), has("b")]).toEqual([true, true]);

    const fetched = call("fetch_url", { url: "http://docs.test/" });
    await (await thread.nextApproval()).answer("decline");
    expect(await fetched).toMatch(/^Denied: this was not approved/);
    configure({ "approvals.policy": "never" });
    expect(await call("write_file", { path: "c", content: "" })).toMatch(/^Denied: .*Is that wise/);
  });

  test.for([
    ["times out", "sleep 60", "timed out after 0.2 seconds"],
    ["is killed", "kill -9 $$", "failed with exit code 137"],
    ["prints broken JSON", `echo '{"decision": "block", "reason": "a "quote""}'`, "printed JSON that cannot be read"],
  ])("a hook that %s asks", async ([what, command, said]) => {
    const timeout = what === "times out" ? 0.2 : 60;
    const { thread, call, has } = await startHooked({ [OWN]: hookFile(["PreToolUse", "", command, { timeout }]) });
    const result = call("write_file", { path: "a", content: "" });
    const question = await thread.nextApproval();
    expect(question.reason).toContain(said);
    await question.answer("decline");
    expect(await result).toMatch(/^Denied/);
    expect(has("a")).toBe(false);
  });
});

test("what hooks print is masked and bounded, and a failure is shown and stops nothing", async () => {
  const secret = "kQ7vXp2LmZ9rT4wYb8NcH3sD";
  const fails = "cat .env >&2; jq -r .tool_use_id >&2; exit 1";
  const floods = "{ cat .env; jq -r .tool_use_id; seq 400000; } >&2; exit 2";
  const { thread, model, step, has } = await startHooked({
    [OWN]: hookFile(["PreToolUse", "Write", fails], ["PostToolUse", "Write", floods]),
    "work space/.env": `API_KEY=${secret}\n`,
  });
  await thread.send("Write them");
  const request = await step(
    await model.next(),
    'for (const path of "abcde") await tools.write_file({ path, content: "" })',
  );
  expect(has("e")).toBe(true);
  const notes = JSON.stringify(request.messages.at(-1));
  expect(notes).toMatch(/objects, after a: API_KEY=.*said more, which is left out/);
  expect(notes.length).toBeLessThan(40_000);
  expect(thread.notices().filter((text) => text.includes("failed with exit code 1"))).toHaveLength(3);
  expect(notes + thread.notices().join()).not.toContain(secret);
});

test("a hook that says not to continue ends the turn", async () => {
  const stops = answer({ continue: false, stopReason: "The build is frozen." });
  const { thread, model, has } = await startHooked({ [OWN]: hookFile(["PreToolUse", "Write", stops]) });
  const turn = await thread.send("Write it");
  (await model.next()).exec('await tools.write_file({ path: "a", content: "" })');
  expect((await turn.outcome).status).toBe("interrupted");
  expect(thread.notices()).toEqual([expect.stringContaining("stopped the work. The build is frozen.")]);
  expect(has("a")).toBe(false);
});

describe("confirming and confining", () => {
  test("a workspace's hook runs once it is confirmed, in the sandbox, until its entry changes or it is let out", async () => {
    const command = "touch ran; touch ~/escaped";
    const { thread, place, call, has, chooseForAll } = await startHooked({
      [CLAUDE]: hookFile(["PreToolUse", "Glob", command]),
    });
    let listed = call("list_files", {});
    const question = await thread.nextApproval();
    expect(describeApproval(question)).toMatchObject({
      title: "Run this hook from now on?",
      subjects: [{ text: `PreToolUse for Glob:\n${command}`, context: { text: place.at(CLAUDE) } }],
    });
    expect(has("ran")).toBe(false);
    await question.answer("accept");
    await listed;
    await call("list_files", {});
    expect([has("ran"), place.has("user/escaped")]).toEqual([true, false]);

    place.write(CLAUDE, hookFile(["PreToolUse", "Glob", `touch changed; ${command}`]));
    listed = call("list_files", {});
    await (await thread.nextApproval()).answer("decline");
    await listed;
    await call("list_files", {});
    expect(has("changed")).toBe(false);
    expect(thread.notices().at(-1)).toMatch(/^Skipped 1 hook of .*you said no.*code-mode hooks/);

    await chooseForAll("unconfined");
    await call("list_files", {});
    expect(place.has("user/escaped")).toBe(true);
  });

  test("the person's own hook needs no question, and reads its scripts but no other data of ours", async () => {
    const { thread, call, read } = await startHooked({
      [OWN]: hookFile(["PreToolUse", "Glob", "~/.code-mode/beside.sh > seen"]),
      "user/.code-mode/beside.sh": "#!/bin/sh\n~/.code-mode/hooks/look.sh\n",
      "user/.code-mode/hooks/look.sh": "#!/bin/sh\necho $CODE_MODE_SANDBOX; ls ~/.code-mode/hooks.json 2>&-; true\n",
    });
    await call("list_files", {});
    expect(thread.notices()).toEqual([]);
    expect(read("seen")).toBe("1\n");
  });

  test("it can read a script that it names, unless the way there is through the workspace", async () => {
    const { thread, place, call, read } = await startHooked({
      [OWN]: hookFile(["PreToolUse", "Glob", "~/bin/one.sh > seen; ./link.sh"]),
      "user/bin/one.sh": "#!/bin/sh\necho one\n",
      "user/bin/two.sh": "#!/bin/sh\necho two >> seen\n",
    });
    symlinkSync(place.at("user/bin/two.sh"), place.at("work space/link.sh"));
    const listed = call("list_files", {});
    const grant = await thread.nextApproval();
    expect(grant.calls).toMatchObject([{ action: { access: { type: "read", path: place.at("user/bin/two.sh") } } }]);
    await grant.answer("decline");
    // A guard that the sandbox has kept from running has given no verdict.
    const question = await thread.nextApproval();
    expect(question.reason).toContain("failed with exit code 127");
    await question.answer("accept");
    await listed;
    expect(read("seen")).toBe("one\n");
  });

  test("an entry's variables and arguments stay text, and cannot fetch a model's key", async () => {
    const text = '$(touch ran) `touch ran` "\\ $OPENAI_API_KEY.';
    const entry = {
      exec: "sh",
      args: ["-c", 'printenv A > seen; printf %s "$@" >> seen', "sh", text],
      env: { A: text },
    };
    const { call, read, has } = await startHooked({ [OWN]: JSON.stringify({ hooks: { preToolUse: [entry] } }) });
    vi.stubEnv("OPENAI_API_KEY", "withheld");
    await call("list_files", {});
    const plain = text.replace("$OPENAI_API_KEY", "");
    expect([read("seen"), has("ran")]).toEqual([`${plain}\n${plain}`, false]);
  });

  test("a hook asks for a port once, however often it runs", async () => {
    let requests = 0;
    const server = createServer((_, response) => response.end(String(requests++))).listen(0, "127.0.0.1");
    await once(server, "listening");
    onTestFinished(() => void server.close());
    const url = `http://127.0.0.1:${(server.address() as { port: number }).port}`;
    const { thread } = await startHooked({ [OWN]: hookFile(["PostToolUse", "Glob", `curl -sf ${url} || true`]) });
    const listed = thread.run("for (const _ of [1, 2, 3]) await tools.list_files({})");
    const question = await thread.nextApproval();
    expect(question.action).toMatchObject({ kind: "access", access: { type: "port" } });
    await question.answer("decline");
    expect((await listed).status).toBe("completed");
    expect(requests).toBe(0);
  });
});
