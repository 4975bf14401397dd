import { execFileSync } from "node:child_process";
import { once } from "node:events";
import { existsSync, mkdirSync, readdirSync, readFileSync, symlinkSync, truncateSync, writeFileSync } from "node:fs";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import path from "node:path";
import { afterEach, expect, onTestFinished, test, vi } from "vitest";
import { Approvals } from "../../src/gate/approvals/approvals.ts";
import { WorkspaceGrants } from "../../src/policy/grants.ts";
import { ASK, scratchFolders, startOwner } from "../support/owner.ts";
import { startRemoteHost } from "../support/remote-host.ts";
import { serve } from "../support/servers.ts";
import { answering } from "./answering.ts";
import { trackerTools } from "./tracker.ts";

afterEach(() => void vi.unstubAllEnvs());

const sh = (cmd: string, more = {}) =>
  `text(await tools.exec_command(${JSON.stringify({ cmd, ...more })}).then((result) => result.output, (error) => error.message));`;
const OUTSIDE = { sandbox_permissions: "require_escalated" };
const ECHO_NOT_TOUCH = 'prefix_rule(["echo"])\nprefix_rule(["touch"], "forbidden", justification="No new files")\n';

async function start(settings = {}, rules = "") {
  const owner = await startOwner(settings);
  owner.writeRules(rules);
  return { owner, thread: await owner.newThread(), has: (file: string) => existsSync(path.join(owner.cwd, file)) };
}

/** Has the next `count` calls that ask do so in the same moment, however far apart a busy machine delivers them. */
function askTogether(count: number) {
  const { promise: all, resolve } = Promise.withResolvers<void>();
  const ask = vi.spyOn(Approvals.prototype, "ask").mockImplementation(async function (this: Approvals, ...request) {
    if (--count === 0) resolve(ask.mockRestore());
    await all;
    return this.ask(...request);
  });
  onTestFinished(() => ask.mockRestore());
}

test("ordinary work runs in the sandbox with no question, and what the sandbox stops is explained", async () => {
  const { thread, has } = await start();
  expect((await thread.run(sh("mkdir out && echo built > out/a && cat out/a"))).text).toBe("built\n");
  expect((await thread.run(sh("touch /usr/code-mode-test"))).text).toMatch(
    /Read-only file system[^]*require_escalated/,
  );
  expect(has("out/a")).toBe(true);
  expect(thread.items("commandExecution")[0]).toMatchObject({
    unconfined: false,
    allowedBecause: expect.stringMatching(/sandbox/),
  });
});

test("npm does not turn a plain test run into a question about its own updates", async () => {
  const { owner, thread } = await start({ "approvals.policy": "never" });
  vi.stubEnv("HOME", owner.root);
  for (const name of Object.keys(process.env)) if (/^(npm_|CI$)/i.test(name)) vi.stubEnv(name, undefined);
  writeFileSync(path.join(owner.cwd, ".npmrc"), "registry=http://registry.invalid/");
  writeFileSync(path.join(owner.cwd, "package.json"), '{ "scripts": { "test": "sleep 1; echo passed" } }');
  expect((await thread.run(sh("npm test"))).text).toMatch(/^[^[]*\npassed\n$/);
});

test("a forbidden command is refused whole, by its rule, wherever it is in a script", async () => {
  const { thread, has } = await start({ "approvals.policy": "untrusted" }, ECHO_NOT_TOUCH);
  for (const joint of ["&&", ";", "|"]) {
    expect((await thread.run(sh(`echo a > first ${joint} touch marker`))).text).toMatch(
      /^Denied.*default\.rules:2.*No new files/,
    );
  }
  expect([has("first"), has("marker")]).toEqual([false, false]);
  expect((await thread.run(sh("echo a && echo b"))).text).toBe("a\nb\n");
  expect(thread.items("commandExecution").at(-1)).toMatchObject({
    unconfined: false,
    allowedBecause: expect.stringMatching(/default\.rules:1/),
  });
});

test("one call gets one decision: made directly, from a cell, by a computed name, or from a remote host", async () => {
  await using host = await startRemoteHost("ws");
  const { owner, thread } = await start({ sandbox: "danger-full-access" }, ECHO_NOT_TOUCH);
  const args = { cmd: "env touch marker" };
  await thread.send("Go");
  (await owner.model.next()).call("exec_command", args);
  await owner.step(await owner.model.next(), `await tools.exec_command(${JSON.stringify(args)})`);
  await thread.run(`await tools[["exec", "command"].join("_")](${JSON.stringify(args)})`);
  owner.configure({ "host.url": host.url });
  await thread.run(`await tools.exec_command(${JSON.stringify(args)})`);

  const records = thread.items("commandExecution").map(({ status, error }) => ({ status, error }));
  expect(records[0]).toMatchObject({ status: "declined", error: { code: "denied" } });
  expect([records, thread.state.session.host.name]).toEqual([Array.from({ length: 4 }, () => records[0]), host.url]);
});

test("fifty parallel calls make one question that lists them, and one answer runs them all", async () => {
  const { thread } = await start({}, ASK);
  askTogether(50);
  const cell =
    thread.run(`const all = await Promise.all(Array.from({ length: 50 }, (_, n) => tools.exec_command({ cmd: "echo " + n })));
    text(all.reduce((sum, { output }) => sum + Number(output), 0))`);
  const approval = await thread.nextApproval();
  expect(new Set(approval.calls.map(({ action }) => action.command)).size).toBe(50);
  await approval.answer("accept");
  expect((await cell).text).toBe("1225");
});

test("always writes a rule, which removes the question in other threads but not the sandbox", async () => {
  const { owner, thread } = await start({ "approvals.policy": "untrusted" });
  const cell = thread.run(sh("uname -s -m", { prefix_rule: ["uname", "-s"] }));
  const approval = await thread.nextApproval();
  expect(approval.always).toEqual(["commands that start with uname -s"]);
  await approval.answer("acceptAlways");
  await cell;

  expect(readFileSync(path.join(owner.home, "rules/default.rules"), "utf8")).toBe(
    'prefix_rule(pattern=["uname", "-s"], decision="allow")\n',
  );
  const other = await owner.newThread();
  await other.run(sh("uname -s"));
  expect(other.items("commandExecution")).toMatchObject([{ status: "completed", unconfined: false }]);
});

test("leaving the sandbox asks even for an allowed command, until the person says always for that", async () => {
  const { owner, thread } = await start({}, 'prefix_rule(["touch"])');
  const leave = sh("touch ../outside", { ...OUTSIDE, justification: "It needs the parent." });
  const cell = thread.run(leave);
  const approval = await thread.nextApproval();
  expect(approval).toMatchObject({
    action: { unconfined: true, justification: "It needs the parent." },
    always: [expect.stringMatching(/outside the sandbox/)],
  });
  await approval.answer("acceptAlways");
  await cell;

  expect(existsSync(path.join(owner.root, "outside"))).toBe(true);
  expect((await thread.run(leave)).status).toBe("completed");
  expect(thread.items("commandExecution").map(({ unconfined }) => unconfined)).toEqual([true, true]);
});

test("a grant for a confined command does not cover the same command outside the sandbox", async () => {
  const { thread } = await start({}, ASK);
  const inside = thread.run(sh("echo a"));
  await (await thread.nextApproval()).answer("acceptForSession");
  await inside;
  const outside = thread.run(sh("echo a", OUTSIDE));
  await (await thread.nextApproval()).answer("decline");
  expect((await outside).text).toMatch(/^Denied/);
});

test("the rules are read again after the answer, so one that was added meanwhile still forbids", async () => {
  const { owner, thread, has } = await start({}, ASK);
  const cell = thread.run(sh("touch marker"));
  const approval = await thread.nextApproval();
  owner.writeRules(ECHO_NOT_TOUCH);
  await approval.answer("accept");
  expect([(await cell).text, has("marker")]).toEqual([expect.stringMatching(/No new files/), false]);
});

test("while a rules file is broken everything asks, in any mode, and the good files still forbid", async () => {
  const { owner, thread } = await start({ sandbox: "danger-full-access" }, ECHO_NOT_TOUCH);
  owner.writeRules('\nprefix_rule(["rm"], decision="ask")', "broken.rules");
  const cell = thread.run(sh("echo a") + sh("touch marker"));
  const approval = await thread.nextApproval();
  expect(approval.reason).toMatch(/broken\.rules:2 is broken/);
  await approval.answer("accept");
  expect((await cell).text).toMatch(/^a\n\nDenied.*No new files/);

  owner.writeRules("", "broken.rules");
  expect((await thread.run(sh("echo b"))).text).toBe("b\n");
});

test("rm -rf of what is saved or rebuildable asks nothing, and undo brings back what was saved", async () => {
  const { owner, thread, has } = await start({ "approvals.policy": "never" });
  for (const folder of ["app/drafts", "app/node_modules/a"])
    mkdirSync(path.join(owner.cwd, folder), { recursive: true });
  owner.write(".gitignore", "node_modules\n");
  owner.write("app/drafts/a", "mine");
  const { text } = await thread.run(sh("cd app && rm -rf drafts/ node_modules && echo gone"));
  expect([text, has("app/drafts"), has("app/node_modules")]).toEqual([expect.stringMatching(/^gone/), false, false]);
  await owner.client.request("changes/undo", { threadId: thread.id, scope: { type: "thread" } });
  expect(readFileSync(path.join(owner.cwd, "app/drafts/a"), "utf8")).toBe("mine");
});

test("rm -rf of what undo does not cover says why it asks, and is refused where nobody may be asked", async () => {
  const { owner, thread, has } = await start();
  for (const checkout of ["work/own", "node_modules/linked"])
    execFileSync("git", ["init", "-q", path.join(owner.cwd, checkout)]);
  mkdirSync(path.join(owner.cwd, "data"));
  owner.write(".gitignore", "node_modules\n");
  owner.write("data/large", "");
  truncateSync(path.join(owner.cwd, "data/large"), 2 ** 30);
  symlinkSync("work", path.join(owner.cwd, "link"));
  for (const [cmd, why] of [
    ["cd . && rm -rf work", /work\/own\/\.git\. It is git's own data/],
    ["rm -rf link/", /work\/own\/\.git/],
    ["rm -rf node_modules", /linked\/\.git/],
    ["rm -rf data", /data\/large\. It is over/],
    ["rm -rf ../beside", /outside the workspace/],
    ["mv work new && rm -rf new", /`mv work new` may change/],
  ] as const) {
    const cell = thread.run(sh(cmd));
    const approval = await thread.nextApproval();
    expect(approval.reason).toMatch(why);
    await approval.answer("decline");
    await cell;
  }
  owner.configure({ "approvals.policy": "never" });
  expect((await thread.run(sh("rm -rf work"))).text).toMatch(/^Denied.*never/);
  await thread.run(sh("rm -rf link"));
  expect([has("link"), has("work/own/.git")]).toEqual([false, true]);
});

test("unstaging asks only if a staged version is neither committed nor in the work tree", async () => {
  const { owner, thread } = await start();
  const run = (script: string) => execFileSync("sh", ["-ec", script], { cwd: owner.cwd }).toString();
  const { call } = answering(owner, thread, owner.cwd);
  const asks = async (cmd: string) => (await call("exec_command", { cmd }, "decline")).asked.flat();
  run("git init -q; mkdir sub; echo 1 | tee a b sub/c");
  await call("exec_command", { cmd: "git add a" });
  expect([await asks("git reset"), run("git ls-files")]).toEqual([[], ""]);
  run("git add .; git -c user.name=T -c user.email=t@example.invalid commit -qm a");
  for (const cmd of ["git reset", "git reset HEAD a", "git restore --staged .", "git checkout HEAD -- a"]) {
    run("echo 2 > a; git add a; touch a; echo 3 > b");
    expect([cmd, await asks(cmd), run("git diff --cached")]).toEqual([cmd, [], ""]);
  }

  run("echo 2 > a; git add a b; echo 3 > a");
  for (const cmd of [
    "git reset",
    "cd sub && git reset",
    "git -C sub reset HEAD~0",
    "git restore -S a",
    "git checkout @ a",
  ])
    expect([cmd, await asks(cmd)]).toEqual([cmd, ["command"]]);
  expect([await asks("git reset b"), run("git show :a :b")]).toEqual([[], "2\n1\n"]);
});

test("the thread's own /tmp is cleared with no question, but for a repository or through a link", async () => {
  const { owner, thread } = await start();
  execFileSync("git", ["init", "-q", path.join(owner.cwd, "work")]);
  const { call } = answering(owner, thread, owner.cwd);
  const asks = async (cmd: string) => (await call("exec_command", { cmd }, "decline")).asked.flat();
  const [scratch, copy, link] = ["a", "b", "c"].map((name) => `/tmp/${thread.id}-${name}`);
  await asks(`mkdir -p ${scratch}/deep; cp -r work ${copy}; ln -s $PWD ${link}`);
  expect(await asks(`rm -rf ${scratch}`)).toEqual([]);
  for (const cmd of [`rm -rf ${copy}`, `rm -rf ${link}/work`, `rm -rf ${owner.root}`])
    expect([cmd, await asks(cmd)]).toEqual([cmd, ["command"]]);
});

test("a repository or worktree that the thread made can be deleted, also after a restart", async () => {
  const { owner, thread, has } = await start();
  const { sh } = answering(owner, thread, owner.cwd);
  await sh("git init -q && git -c user.name=T -c user.email=t@example.invalid commit -q --allow-empty -m a");
  await sh("git clone -q . copy && git worktree add -q one && git worktree add -q two");
  expect(["copy", "one", "two"].map(has)).toEqual([true, true, true]);
  await owner.server.close();
  const next = await startOwner({}, owner.folders);
  const again = answering(next, await next.open(thread.id), owner.cwd);
  for (const cmd of ["rm -rf copy", "git worktree remove one", "rm -rf two", "git worktree prune"])
    expect([cmd, (await again.sh(cmd)).text]).toEqual([cmd, ""]);
  expect(["copy", "one", "two", ".git/worktrees"].filter(has)).toEqual([]);
});

test("a deletion is judged again after a question about something else", async () => {
  const { owner, thread, has } = await start();
  execFileSync("git", ["init", "-q", owner.cwd]);
  const cell = thread.run(sh("rm -rf out && git add -A"));
  const grant = await thread.nextApproval();
  execFileSync("git", ["init", "-q", path.join(owner.cwd, "out/mine")]);
  await grant.answer("acceptForSession");
  const deletion = await thread.nextApproval();
  expect(deletion.reason).toContain("out/mine/.git");
  await deletion.answer("decline");
  await cell;
  expect([has("out/mine/.git"), thread.items("commandExecution")[0].status]).toEqual([true, "declined"]);
});

test("a deletion and a move into its way take turns", async () => {
  const { owner, thread, has } = await start({ "approvals.policy": "never" });
  for (const name of ["one", "two"]) {
    owner.write(name, "");
    truncateSync(path.join(owner.cwd, name), 2 ** 30);
  }
  const together = async (first: string, second: string) => {
    const started = thread.run(sh(`echo started; sleep 1; ${first}`));
    await thread.until(() => thread.items("commandExecution").at(-1)?.aggregatedOutput === "started\n");
    return (await Promise.all([thread.run(sh(second)), started]))[0].text;
  };
  expect(await together("mv one a", "sleep 2; rm -f a")).toMatch(/^Denied.*does not cover/);
  await together("rm -f b", "mv two b");
  expect([has("a"), has("b")]).toEqual([true, true]);
});

test("input typed to a shell is judged too", async () => {
  const { thread, has } = await start({}, 'prefix_rule(["touch"], "forbidden")');
  const cell = thread.run(`const { session_id } = await tools.exec_command({ cmd: "sh", tty: true, yield_time_ms: 0 });
    for (const chars of ["touch marker\\n", "tou"]) await tools.write_stdin({ session_id, chars }).catch((error) => text(error.message));`);
  await (await thread.nextApproval()).answer("accept");
  const typing = await thread.nextApproval();
  expect(typing.action).toMatchObject({ kind: "input", text: "tou", command: "sh" });
  await typing.answer("decline");
  expect([(await cell).text, has("marker")]).toEqual([expect.stringMatching(/^Denied.*forbids.*\nDenied/), false]);
});

test("git and a local port each ask once, and not again after a restart, until the grant is revoked", async () => {
  const server = createServer((_, response) => response.end("served")).listen(0, "127.0.0.1");
  await once(server, "listening");
  onTestFinished(() => void server.close());
  const { port } = server.address() as AddressInfo;
  const { owner, thread } = await start();
  execFileSync("git", ["init", "-q"], { cwd: owner.cwd });
  const work = sh(
    `git -c user.name=T -c user.email=t@example.invalid commit -q --allow-empty -m a && curl -sS http://127.0.0.1:${port}/`,
  );

  const first = thread.run(work);
  const asked = [];
  while (asked.length < 2) {
    const approval = await thread.nextApproval();
    asked.push(approval.action.access);
    await approval.answer("acceptAlways");
  }
  expect([asked, (await first).text]).toEqual([
    [
      { type: "git", path: path.join(owner.cwd, ".git") },
      { type: "port", port },
    ],
    "served",
  ]);
  await owner.server.close();

  const later = await (await startOwner({}, owner.folders)).newThread();
  expect((await later.run(work)).text).toBe("served");
  const grants = new WorkspaceGrants(owner.home);
  grants.revoke(grants.all().filter(({ access }) => access.type === "port"));
  const refused = later.run(work);
  await (await later.nextApproval()).answer("decline");
  expect((await refused).text).toMatch(/refused.*Denied/);
});

test("a network rule is enforced with no question, and a host with none asks once for a command that retries", async () => {
  const { thread } = await start({}, 'network_rule("blocked.invalid", "http", "forbidden", "Not that one")');
  expect((await thread.run(sh("curl -sS http://blocked.invalid/"))).text).toMatch(/default\.rules:1.*Not that one/);

  const cell = thread.run(sh("curl -sS http://other.invalid/ http://other.invalid/again"));
  const approval = await thread.nextApproval();
  expect(approval).toMatchObject({
    action: { access: { host: "other.invalid" } },
    always: ["other.invalid, over http"],
  });
  await approval.answer("decline");
  expect((await cell).text).toMatch(/Denied/);
});

test("where the sandbox cannot start there is one notice, reads still run, and nothing else does unasked", async () => {
  const folders = scratchFolders();
  const stub = path.join(folders.root, "stub");
  writeFileSync(stub, "#!/bin/sh\necho 'the stub refuses' >&2\nexit 1\n", { mode: 0o755 });
  vi.stubEnv("CODE_MODE_SANDBOX_PROGRAM", stub);
  const thread = await (await startOwner({}, folders)).newThread();
  askTogether(5);
  const cell = thread.run(
    `${sh("ls")} await Promise.allSettled([1, 2, 3, 4, 5].map((n) => tools.exec_command({ cmd: "touch " + n })))`,
  );
  const approval = await thread.nextApproval();
  expect([approval.calls.length, approval.action.unconfined, approval.reason]).toEqual([
    5,
    true,
    expect.stringMatching(/No sandbox/),
  ]);
  await approval.answer("decline");
  await cell;

  expect(thread.notices()).toEqual([expect.stringMatching(/the stub refuses/)]);
  expect(thread.items("commandExecution").map(({ status }) => status)).toEqual([
    "completed",
    ...Array(5).fill("declined"),
  ]);
});

test("once covers one call; this thread covers that command in that folder, in that thread, after a reopening too", async () => {
  const owner = await startOwner();
  mkdirSync(path.join(owner.cwd, "sub"));
  owner.writeRules(ASK);
  const thread = await owner.newThread();
  const echo = 'tools.exec_command({ cmd: "echo hi" })';
  const asks = async (asked, source, decision) => {
    const cell = asked.run(source);
    await (await asked.nextApproval()).answer(decision);
    return (await cell).status;
  };
  expect(await asks(thread, `await ${echo}`, "accept")).toBe("completed");
  expect(await asks(thread, `await Promise.all([${echo}, ${echo}, ${echo}])`, "acceptForSession")).toBe("completed");
  expect(await asks(thread, 'await tools.exec_command({ cmd: "echo hi; true" })', "decline")).toBe("failed");
  expect(await asks(thread, 'await tools.exec_command({ cmd: "echo hi", workdir: "sub" })', "decline")).toBe("failed");
  expect(await asks(await owner.newThread(), `await ${echo}`, "decline")).toBe("failed");

  await owner.server.close();
  const reopened = await (await startOwner({}, owner.folders)).open(thread.id);
  expect((await reopened.run(`text((await ${echo}).output)`)).text).toBe("hi\n");
});

test("a direct call, a nested call and a cell run by hand get the same question and leave the same record", async () => {
  const owner = await startOwner();
  owner.writeRules(ASK);
  const thread = await owner.newThread();
  const questions = [];
  const approve = async () => {
    const approval = await thread.nextApproval();
    questions.push([approval.action, approval.reason]);
    await approval.answer("accept");
  };
  const source = 'await tools["exec_" + "command"]({ cmd: "echo out; exit 3" })';
  await thread.send("Go");
  (await owner.model.next()).call("exec_command", { cmd: "echo out; exit 3" });
  await approve();
  (await owner.model.next()).exec(source);
  await approve();
  await owner.model.next();
  await Promise.all([thread.run(source), approve()]);

  expect(questions).toEqual([questions[0], questions[0], questions[0]]);
  const record = { command: "echo out; exit 3", status: "failed", exitCode: 3, aggregatedOutput: "out\n", error: null };
  expect(thread.items("commandExecution")).toMatchObject([null, "1", "2"].map((cellId) => ({ ...record, cellId })));
});

test("Guardian sees the request and the action, may only look, and its yes runs the command with no question", async () => {
  const { owner, thread, has } = await start({ "approvals.reviewer": "guardian" }, ASK);
  await thread.send("Please make the marker");
  (await owner.model.next()).call("exec_command", { cmd: "touch marker" });
  writeFileSync(path.join(owner.cwd, "notes"), "evidence");
  const review = await owner.model.next();
  expect(JSON.stringify(review.body.input)).toMatch(
    /You are Guardian.*user.*Please make the marker.*Actions.*touch marker/,
  );
  expect(review.toolNames).toEqual(["exec_command", "list_files", "read_file", "search"]);
  review.call("exec_command", { cmd: "cat notes; cp notes copy" });
  const informed = await owner.model.next();
  expect(informed.lastOutput).toMatch(/evidence.*Read-only file system/s);
  informed.say(`Looks fine. {"outcome":"allow","rationale":"Because I say so."} That is all.`);

  expect((await owner.model.next()).lastOutput).toMatch(/exited with code 0/);
  expect([has("marker"), thread.items("commandExecution")[0].review]).toEqual([
    true,
    { status: "approved", riskLevel: "low", rationale: "Because I say so." },
  ]);
});

test("plan mode reads, and changes nothing whatever the settings and rules allow", async () => {
  const { extraTools, ran, permission } = trackerTools();
  const owner = await startOwner({ sandbox: "danger-full-access" }, scratchFolders(), { extraTools });
  const thread = await owner.newThread();
  const methods: string[] = [];
  const port = await serve(createServer((request, response) => response.end(String(methods.push(request.method!)))));
  permission.approval = "allow";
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
    'exec_command({ cmd: "rm -rf *" })',
    "label({ id: 1 })",
  ];
  for (const call of refused) expect((await thread.run(`await tools.${call}`)).error).toContain("plan mode");
  const commands = `cat a.txt; touch b.txt; curl -s -d x http://127.0.0.1:${port}/`;
  const { text } = await thread.run(
    `text((await tools.exec_command({ cmd: "${commands}" })).output); await tools.look({})`,
  );
  expect(text).toMatch(/as it was[^]*(Read-only file system|Operation not permitted)[^]*Plan mode is on/);
  expect(text).not.toContain("require_escalated");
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

test.for(["workspace-write", "danger-full-access"] as const)(
  "in %s, a command takes stdin and variables, which reach it alone, and gives JSON apart from its warnings",
  async (sandbox) => {
    const { thread } = await start({ sandbox });
    const cmd = "echo warning >&2; cat; grep -c MARKED /proc/$PPID/environ >&2; printenv MARKED >&2";
    const { text } = await thread.run(`
      const result = await tools.exec_command({ cmd: ${JSON.stringify(cmd)}, stdin: '{"a":1}', env: { MARKED: "it's $HOME" } });
      text([JSON.parse(result.stdout), result.stderr, result.output.length]);`);
    expect(JSON.parse(text)).toEqual([{ a: 1 }, "warning\n0\nit's $HOME\n", 28]);
  },
);

test("the model reads a command as a terminal would show it, however it is printed, and a cell has the raw text", async () => {
  const { owner, thread } = await start();
  owner.write(".env", "TOKEN=swordfish42\n");
  const bar = String.raw`for n in $(seq 2000); do printf '\033[2K\033[32ma %s\033[0m\nb %s\n\033[2A' $n $n; done`;
  const args = {
    cmd: String.raw`${bar}; printf '\n\n'; grep --color=always sword .env; cut -c7- .env | tr '\n' '\r'; echo X`,
  };
  const shown = "a 2000\nb 2000\nTOKEN=[secret:TOKEN]\nXsecret:TOKEN]\n";
  const asDirect = expect.stringMatching(
    /Process exited with code 0\nOriginal token count: \d+\nOutput:\na 2000\nb 2000\nTOKEN=\[/,
  );
  const result = `const result = await tools.exec_command(${JSON.stringify(args)});`;
  await thread.send("Go");
  let request = await owner.model.next();
  const printed = async (source: string) =>
    (request = await owner.step(request, result + source)).lastOutput.replace(/^[^]*?Output:\n/, "");

  expect(await printed("text(result.output); text(result.output.length > 38_000)")).toBe(`${shown}\ntrue`);
  expect(await printed("text(result)")).toEqual(asDirect);
  expect((await printed('text("one:", result, "two:", result)')).split("two:")).toEqual([asDirect, asDirect]);
  expect(JSON.parse(await printed("text(JSON.stringify(result))"))).toMatchObject({ output: shown, exit_code: 0 });
  for (const source of ['text("got " + JSON.stringify(result))', "text(`got ${JSON.stringify(result)}`)"])
    expect(JSON.parse((await printed(source)).slice(4))).toMatchObject({ output: shown });
  expect(await printed('const quoted = "a" + JSON.stringify("b"); text(result)')).toEqual(asDirect);
  expect(JSON.parse(await printed("text([{ log: result.output }])"))).toEqual([{ log: shown }]);
  for (const more of [{}, { max_output_tokens: 100 }]) {
    request.call("exec_command", { ...args, ...more });
    request = await owner.model.next();
    expect([request.lastOutput, request.lastOutput.endsWith(shown)]).toEqual([asDirect, true]);
  }
  expect(JSON.stringify(thread.items("commandExecution").map((item) => item.aggregatedOutput))).not.toContain("fish42");
});
