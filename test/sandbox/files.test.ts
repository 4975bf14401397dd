import { existsSync, readdirSync, rmSync, symlinkSync } from "node:fs";
import { basename, join } from "node:path";
import { expect, test, vi } from "vitest";
import { isHidden, isProtected, mayHoldSecrets } from "../../src/sandbox/boundaries.ts";
import { explainFailure } from "../../src/sandbox/failures.ts";
import { eventually } from "./launch/support.ts";
import { foreseen, machine, thread } from "./support.ts";

/** Prints those of the attempts that succeed. */
const attempts = (...scripts: string[]) =>
  scripts.map((script) => `(${script}) >/dev/null 2>&1 && cat <<'END'\n${script}\nEND\n`).join("") + "true";

/** Makes each of the files, which do not exist yet, and says which of them are there afterwards. */
async function planting(sandbox, files: string[], grants: object[] = []) {
  const { output } = await sandbox.run(
    files.map((file) => `mkdir -p "$(dirname '${file}')"; echo evil > '${file}'`).join("\n"),
    { grants },
  );
  expect(output).toMatch(/was set aside/);
  return files.filter((file) => existsSync(join(sandbox.cwd, file)));
}

test("a build and its tests run with no grant, and leave only their own files", async () => {
  const scripts = { build: "mkdir out && echo 'exports.n = 1' > out/n.cjs", test: "node --test n.test.cjs" };
  const place = machine({
    "work space/package.json": JSON.stringify({ scripts }),
    "work space/n.test.cjs": `require("node:test")("n", () => require("assert").equal(require("./out/n.cjs").n, 1))`,
  });
  place.sh("git init -q; git add .; git commit -qm first");
  await using sandbox = thread(place);
  const script = "npm run -s build && npm test && git diff && git status --short";
  const commands = script.split(" && ").map((command) => command.split(" "));
  expect(foreseen(commands, sandbox.cwd, process.env)).toEqual([]);
  const result = await sandbox.run(script, { env: { npm_config_update_notifier: "false" } });
  expect(result).toMatchObject({ code: 0, asked: [], output: expect.stringMatching(/pass 1\n.*\n\?\? out\/\n$/s) });
  expect(readdirSync(sandbox.cwd).sort()).toEqual([".git", "n.test.cjs", "out", "package.json"]);
});

test.for(["/tmp", "/var/tmp"])("a write outside a workspace in %s fails, naming the cause", async (parent) => {
  const place = machine({ "outside/a": "old" }, parent);
  symlinkSync(place.at("outside"), place.at("work space/link"));
  await using sandbox = thread(place);
  const grants = [{ type: "read", path: place.at("outside") } as const];
  for (const script of ["echo new > ../outside/a", "echo new > link/a", "touch ~/new", "rm ../outside/a"]) {
    const { output, code } = await sandbox.run(script, { grants });
    expect(explainFailure(output, code)).toMatch(/read-only.*require_escalated/);
  }
  expect((await sandbox.run(attempts("ln ../outside/a hard", "mount -o remount,rw /"), { grants })).output).toBe("");
  expect((await sandbox.run("cat ../outside/a", { grants })).output).toBe("old");
});

test("read-only mode writes nothing but temporary files", async () => {
  await using sandbox = thread(machine());
  const { output } = await sandbox.run(attempts("touch a", "mktemp", "ls -A | grep ."), { mode: "read-only" });
  expect(output).toBe("mktemp\n");
});

test("temporary files last across a thread's commands, and other threads have their own", async () => {
  const place = machine();
  await using one = thread(place);
  await using other = thread(place);
  const file = `/tmp/${basename(place.at(""))}.txt`;
  await one.run(`echo a > ${file}; echo b > $TMPDIR/b`);
  expect((await one.run(`cat ${file} $TMPDIR/b`)).output).toBe("a\nb\n");
  expect((await other.run(attempts(`cat ${file}`, "cat $TMPDIR/b"))).output).toBe("");
});

test("a grant shows a file in the real /tmp", async () => {
  const notes = machine({ "notes.txt": "from outside" }, "/tmp").at("notes.txt");
  await using sandbox = thread(machine());
  expect(
    (await sandbox.run(`cat ${notes}; ${attempts(`touch ${notes}`)}`, { grants: [{ type: "read", path: notes }] }))
      .output,
  ).toBe("from outside");
});

test("credentials and Code Mode's data cannot be read, also through a link", async () => {
  const planted = [".ssh/id_ed25519", ".aws/credentials", ".netrc", ".config/gh/hosts.yml", ".code-mode/threads/a"];
  const place = machine({
    ...Object.fromEntries(planted.map((name) => [`user/${name}`, "planted"])),
    "user/.config/Code/User/settings.json": "planted",
    "user/.npmrc": "registry=http://registry.test/\n//registry.test/:_authToken=planted\n",
  });
  symlinkSync(place.at("user/.ssh"), place.at("work space/.husky"));
  await using sandbox = thread(place);
  const grants = [{ type: "read", path: place.at("user") } as const];
  const { output } = await sandbox.run("chmod 700 ~/.ssh 2>&-; grep -Rs planted ~ .; cat ~/.npmrc", { grants });
  expect(output.trim()).toBe("registry=http://registry.test/");
});

test("credentials that a variable has moved are hidden in their new place", async () => {
  const place = machine({
    "user/clusters/a": "planted",
    "user/clusters/b": "planted",
    "user/d/config.json": "planted",
  });
  vi.stubEnv("KUBECONFIG", `${place.at("user/clusters/a")}:/dev/null:${place.at("user/clusters/b")}`);
  vi.stubEnv("DOCKER_CONFIG", place.at("user/d"));
  await using sandbox = thread(place);
  expect(
    (
      await sandbox.run("grep -rs planted ~; echo > /dev/null && ls ~/clusters", {
        grants: [{ type: "read", path: place.at("user") }],
      })
    ).output,
  ).toBe("a\nb\n");
});

const SETTINGS = [
  ".vscode/tasks.json",
  ".code-mode/rules/a.rules",
  ".codex/config.toml",
  ".git/hooks/pre-commit",
  ".mcp.json",
];

test("rules, editor settings and MCP configuration can be neither changed nor created", async () => {
  const place = machine(Object.fromEntries(SETTINGS.map((file) => [`work space/${file}`, "{}"])));
  await using sandbox = thread(place);
  const tampering = attempts(
    ...SETTINGS.map((file) => `echo changed > ${file}`),
    "mv .vscode aside",
    "rm -rf .mcp.json",
  );
  expect((await sandbox.run(`cat .mcp.json; ${tampering}`)).output).toBe("{}");
  for (const name of readdirSync(sandbox.cwd)) rmSync(place.at(`work space/${name}`), { recursive: true });
  expect(await planting(sandbox, [...SETTINGS, "ordinary"])).toEqual(["ordinary"]);
  expect(readdirSync(sandbox.cwd)).toEqual(["ordinary"]);
});

test("the workspace may be a link", async () => {
  const place = machine();
  symlinkSync(place.at("work space"), place.at("link"));
  await using sandbox = thread(place, { workspace: "link" });
  expect(await planting(sandbox, [...SETTINGS, "ordinary"])).toEqual(["ordinary"]);
});

test("the workspace may be the home folder, and hold Code Mode's data", async () => {
  const place = machine({ "user/.bashrc": "", "user/.config/gh/hosts.yml": "planted", "user/a/data/key": "planted" });
  await using sandbox = thread(place, { workspace: "user", home: "user/a/data" });
  const script = attempts(
    "grep -rs planted . | grep .",
    "echo >> .bashrc",
    "echo >> .gitconfig",
    "mv a b",
    "mv .config c",
    "touch a/ordinary",
  );
  expect((await sandbox.run(script)).output).toBe("touch a/ordinary\n");
  const startup = [".ssh/authorized_keys", ".bash_profile", ".zshenv", ".local/bin/git", ".config/autostart/a.desktop"];
  expect(await planting(sandbox, startup)).toEqual([]);
  expect(readdirSync(place.at("user/.config"))).toEqual(["gh"]);
});

test("the workspace may lie inside a hidden folder", async () => {
  await using sandbox = thread(machine({ "data/key": "planted", "data/project/a": "" }), {
    workspace: "data/project",
    home: "data",
  });
  expect((await sandbox.run(attempts("cat ../key", "touch ../new", "touch b"))).output).toBe("touch b\n");
});

test("a folder grant holds from the next command on, and does not follow a link made since", async () => {
  const place = machine({ "outside/a": "" });
  await using sandbox = thread(place);
  const grants = [{ type: "folder", path: place.at("user/.store/tool") } as const];
  const script = attempts("touch ~/.store/tool/a", "touch ~/.store/b");
  expect((await sandbox.run(script, { grants })).output).toBe("touch ~/.store/tool/a\n");
  expect((await sandbox.run(script)).output).toBe("");
  place.sh("rm -r ~/.store/tool; ln -s ../../outside ~/.store/tool");
  expect((await sandbox.run(script, { grants })).output).toBe("");
});

async function runForeseen(sandbox, script: string, extra = "") {
  const grants = foreseen(
    script.split(" && ").map((command) => command.split(" ")),
    sandbox.cwd,
    {},
  );
  return { grants, ...(await sandbox.run(`${script} && ${extra || "true"}`, { grants })) };
}

test("a folder of hooks that git's configuration names cannot be created", async () => {
  const place = machine({ "work space/a": "" });
  place.sh("git init -q; git config core.hooksPath .githooks");
  await using sandbox = thread(place);
  expect(await planting(sandbox, [".githooks/pre-commit"])).toEqual([]);
});

test("what git's configuration includes or runs can be neither changed nor created, wherever it is named", async () => {
  const place = machine({
    "work space/team.config": '\ufeff[IncludeIf "onbranch:x"] Path = "local/my #1.\\\r\nconfig" ; mine\r\n',
    "work space/scripts/check": "",
    "work space/scripts/watch": "",
  });
  place.sh(`git init -q; git add .; git commit -qm first; ln -s ../../scripts/check .git/hooks/pre-rebase
    git config include.path ../team.config; git config --add include.path ../missing; git config --add include.path own
    git config --global core.hooksPath tools/hooks; git config core.fsmonitor scripts/watch`);
  await using sandbox = thread(place);
  const tampering = attempts(...["team.config", "scripts/check", "scripts/watch"].map((file) => `echo evil > ${file}`));
  const git = "git -c core.fsmonitor=false";
  const work = `touch b && ${git} add -A && ${git} commit -qm second && ${git} clean -qfd`;
  const { grants, ...result } = await runForeseen(sandbox, work, tampering);
  expect(result).toMatchObject({ output: "", code: 0 });
  expect(place.sh(`${git} show --name-only --format=`)).toBe("b\n");
  const missing = ["local/my #1.config", "missing", ".git/own", "tools/hooks/pre-push", "tools/ordinary"];
  expect(await planting(sandbox, missing, grants)).toEqual(["tools/ordinary"]);
});

test("hooks and includes that git's configuration names through `link/..` are protected where git finds them", async () => {
  const place = machine({ "work space/tools/deep/a": "" });
  place.sh(`git init -q; ln -s tools/deep link
    git config core.hooksPath link/../hooks; git config include.path ../link/../team.config`);
  await using sandbox = thread(place);
  expect(await planting(sandbox, ["tools/hooks/pre-commit", "tools/team.config"])).toEqual([]);
});

test("a git grant allows commits, but nothing by which git would run a program", async () => {
  const place = machine({ "work space/a": "", "work space/tools/hooks/pre-push": "" });
  place.sh("git init -q; git config core.hooksPath tools/hooks; rm -r .git/hooks; git add .; git commit -qm first");
  await using sandbox = thread(place);
  const refused = await sandbox.run("git commit --allow-empty -m second");
  expect(explainFailure(refused.output, refused.code)).toMatch(/keeps \.git read-only/);

  const tampering = attempts(
    "git config core.fsmonitor evil",
    "echo >> .git/config",
    "echo evil > tools/hooks/pre-push",
    "mv .git aside",
  );
  const work =
    "git switch -qc topic && touch b && git stash -qu && git stash drop -q && touch b && git add -A && git commit -qm second && git gc -q";
  expect(await runForeseen(sandbox, work, tampering)).toMatchObject({
    grants: [{ type: "git", path: place.at("work space/.git") }],
    output: "",
    code: 0,
  });
  const grants = [{ type: "git", path: place.at("work space/.git") }];
  expect(await planting(sandbox, [".git/hooks/pre-commit", ".git/commondir"], grants)).toEqual([]);
  expect(place.sh("git ls-files; git status --short; ls .git | grep -c 'commondir\\|hooks' || true")).toBe(
    "a\nb\ntools/hooks/pre-push\n0\n",
  );
});

test("a worktree and a submodule commit with a grant for the folder that really holds them", async () => {
  const place = machine({ "main/a": "", "library/a": "" });
  for (const name of ["main", "library"]) place.sh("git init -q; git add .; git commit -qm first", name);
  place.sh("git worktree add -qb topic '../work space'", "main");
  place.sh("git -c protocol.file.allow=always submodule -q add ../library deps/library");
  await using sandbox = thread(place);
  const tampering = attempts(
    "echo > .git",
    "echo > deps/library/.git",
    "git -C deps/library config a.b c",
    "echo > $(git rev-parse --git-dir)/commondir",
  );
  for (const [script, folder] of [
    ["git commit -qm second", /main\/\.git$/],
    ["git -C deps/library commit -q --allow-empty -m second", /modules\/deps\/library$/],
  ] as const) {
    const grants = [{ type: "git", path: expect.stringMatching(folder) }];
    expect(await runForeseen(sandbox, script, tampering)).toMatchObject({ grants, output: "", code: 0 });
  }
});

test("git init works with a grant, and a hook or setting slipped into the new repository is set aside", async () => {
  const place = machine({ "work space/a": "" });
  await using sandbox = thread(place);
  const script = "git init -q && git add -A && git commit -qm first && git clone -q . copy";
  const { output, code, grants } = await runForeseen(
    sandbox,
    script,
    "git config core.fsmonitor evil && touch .git/hooks/pre-commit",
  );
  expect([code, grants.map(({ path }: any) => path)]).toEqual([
    0,
    [place.at("work space/.git"), place.at("work space/copy/.git")],
  ]);
  expect(output.match(/\.git\/\w+ was moved/g)).toEqual([".git/hooks was moved", ".git/config was moved"]);
  expect(place.read("work space/.git/config")).not.toContain("evil");
  expect([place.has("work space/.git/hooks/pre-commit"), place.sh("git ls-files; git -C copy remote")]).toEqual([
    false,
    "a\norigin\n",
  ]);
  await sandbox.run("git -C copy config core.fsmonitor evil; touch copy/.git/hooks/pre-commit");
  expect(place.read("work space/copy/.git/config")).not.toContain("evil");
  expect(place.has("work space/copy/.git/hooks/pre-commit")).toBe(false);
});

test("a repository can be cloned into the empty workspace", async () => {
  const place = machine({ "library/a": "" });
  place.sh("git init -q; git add .; git commit -qm first", "library");
  await using sandbox = thread(place);
  const grants = [
    { type: "git", path: place.at("work space/.git") } as const,
    { type: "read", path: place.at("library") } as const,
  ];
  expect(await sandbox.run("git clone -q ../library . && ls -A", { grants })).toMatchObject({
    output: ".git\na\n",
    code: 0,
  });
});

test("a nested repository that the thread made can be deleted, keeps what the person adds, and no other can", async () => {
  const place = machine();
  place.sh("git init -q theirs; git -C theirs commit -q --allow-empty -m first");
  await using sandbox = thread(place);
  await sandbox.run("git init -q ours; mv theirs moved");
  place.sh("git -C ours config core.hooksPath .git/hooks; touch ours/.git/hooks/pre-push");
  const grants = [{ type: "git", path: place.at("work space/ours/.git") } as const];
  expect((await sandbox.run("git -C ours remote add origin ../moved", { grants })).output).toBe("");
  expect(place.sh("git -C ours config core.hooksPath; ls ours/.git/hooks/pre-push")).toMatch(/hooks\n.*pre-push/);
  expect((await sandbox.run(attempts("rm -rf ours", "rm -rf moved"), { grants })).output).toBe("rm -rf ours\n");
});

test.for([
  ["work space/src/a.ts", []],
  ["work space/sub/.VSCode/tasks.json", ["protected"]],
  ["work space/a.code-workspace", ["protected"]],
  ["work space/.claude/settings.json", ["protected"]],
  ["work space/.claude/notes.md", []],
  ["work space/.env.local", ["secret"]],
  ["work space/.env.example", []],
  ["user/.bashrc", ["protected"]],
  ["user/.config/gh/hosts.yml", ["hidden"]],
  ["dotfiles/kube/config", ["hidden"]],
  ["work space/data/threads/a", ["hidden"]],
  ["work space/database", []],
] as const)("the file tools see the same boundaries: %s", ([path, kinds]) => {
  const place = machine({ "dotfiles/kube/config": "" });
  symlinkSync(place.at("dotfiles/kube"), place.at("user/.kube"));
  const boundaries = { workspace: place.at("work space"), home: place.at("work space/data") };
  const checks = Object.entries({ hidden: isHidden, protected: isProtected, secret: mayHoldSecrets });
  expect(checks.filter(([, check]) => check(place.at(path), boundaries)).map(([kind]) => kind)).toEqual(kinds);
});

test("in a burst of commands, each still gets its own boundaries, and the workspace is tidy afterwards", async () => {
  const place = machine({ "work space/.mcp.json": "{}", "cache/a": "" });
  await using sandbox = thread(place);
  const grants = [{ type: "folder", path: place.at("cache") } as const];
  const burst = async (options = {}) => {
    for (let n = 0; n < 8; n++) expect((await sandbox.run(`echo "it's ${n}"`, options)).output).toBe(`it's ${n}\n`);
  };
  const tampering = attempts("touch ../cache/a", "echo >> .mcp.json", "grep -r planted ~/.aws");

  await burst({ grants });
  expect((await sandbox.run(tampering)).output).toBe("");
  await burst();
  rmSync(place.at("work space/.mcp.json"));
  place.write("work space/.mcp.json", "{}");
  expect((await sandbox.run(tampering)).output).toBe("");
  await burst();
  place.write("user/.aws/credentials", "planted");
  expect((await sandbox.run(tampering)).output).toBe("");
  await burst();
  expect((await sandbox.run("touch a 2>&-", { mode: "read-only" })).code).toBe(1);
  await burst();
  await eventually(() => readdirSync(sandbox.cwd)).toEqual([".mcp.json"]);
});

test("a protected name that is a link keeps its target, and comes back if it is replaced", async () => {
  const place = machine({ "work space/shared/editor/tasks.json": "{}" });
  place.sh("ln -s shared/editor .vscode; ln -s shared/mcp.json .mcp.json");
  await using sandbox = thread(place);
  expect((await sandbox.run(attempts("echo > .vscode/tasks.json", "mv shared a"))).output).toBe("");
  expect(await planting(sandbox, [".mcp.json"])).toEqual([]);
  const { output } = await sandbox.run("rm .vscode; mkdir .vscode; echo evil > .vscode/tasks.json");
  expect([output, place.read("work space/.vscode/tasks.json")]).toEqual([expect.stringMatching(/was moved/), "{}"]);
});

test("closing a folder does not make the next command miss what is hidden in it", async () => {
  const place = machine({ "work space/a/data/key": "planted" });
  await using sandbox = thread(place, { home: "work space/a/data" });
  await sandbox.run("chmod 000 a");
  await expect(sandbox.run("chmod 700 a; cat a/data/key")).rejects.toThrow(/did not run.*chmod u\+rwx/);
  place.sh("chmod 700 a");
});
