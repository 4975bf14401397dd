import { chmodSync, symlinkSync } from "node:fs";
import { expect, test } from "vitest";
import { machine, thread } from "./support.ts";

function program(place, path: string, script: string) {
  place.write(path, `#!/bin/sh\n${script}\n`);
  chmodSync(place.at(path), 0o755);
}

const withPath = (place, ...folders: string[]) => ({
  env: { PATH: [...folders.map(place.at), "/usr/bin", "/bin"].join(":") },
});

test.for(["/tmp", "/var/tmp"])("in %s, a command sees neither the home folder nor other projects", async (parent) => {
  const planted = [
    "other/.env",
    "user/notes.txt",
    "user/.bashrc",
    "user/.config/new-tool/login",
    "user/.local/share/a",
  ];
  const place = machine(Object.fromEntries(planted.map((path) => [path, "planted"])), parent);
  symlinkSync(place.at("other"), place.at("work space/link"));
  await using sandbox = thread(place);
  const { output } = await sandbox.run(
    "grep -Rs planted .. ~ .; find ~ -type f -printf '%f\\n'; ls -A /run 2>&-; cd && echo home",
  );
  expect(output).toBe(".gitconfig\nhome\n");
});

test("toolchains in the home folder run, and a project's bin on PATH shows nothing else of it", async () => {
  const place = machine({
    "user/sdk/jdk/lib/a": "",
    "user/sdk/jdk/conf/name": "jdk\n",
    "user/.pyenv/versions/3/name": "pyenv\n",
    "user/apps/tool/lib/name": "linked\n",
    "user/project/lib/a": "",
    "user/project/.env": "planted",
    "user/.local/share/mail": "planted",
    "user/.local/lib/a": "",
    "user/go/bin/a": "",
    "user/go/pkg/mod/a": "",
    "user/go/src/project/a": "planted",
  });
  program(place, "user/sdk/jdk/bin/one", "cat ~/sdk/jdk/conf/name");
  program(place, "user/.pyenv/shims/two", "cat ~/.pyenv/versions/3/name");
  program(place, "user/apps/tool/bin/three", "cat ~/apps/tool/lib/name");
  program(place, "user/project/bin/four", "echo script");
  place.sh("mkdir ~/.local/bin; ln -s ../../apps/tool/bin/three ~/.local/bin; ln -s jdk ~/sdk/current");
  await using sandbox = thread(place);
  const path = withPath(place, "user/sdk/current/bin", "user/.pyenv/shims", "user/.local/bin", "user/project/bin");
  const { output } = await sandbox.run("one; two; three; four; grep -Rs planted ~", path);
  expect(output).toBe("jdk\npyenv\nlinked\nscript\n");
});

test("a link that a command puts on PATH opens nothing", async () => {
  const place = machine({ "other/bin/key": "planted", "other/lib/key": "planted" });
  await using sandbox = thread(place);
  await sandbox.run("mkdir bin; ln -s ../../other/bin/key bin/key; ln -s ../other/bin tools");
  const path = withPath(place, "work space/bin", "work space/tools");
  expect((await sandbox.run("grep -Rs planted ..", path)).output).toBe("");
});

test("toolchains get their settings without the logins, also through a link, unless the file is granted", async () => {
  const place = machine({
    "user/dotfiles/git": "[user]\nname = Ada\n[github]\ntoken = planted\n[include]\npath = ~/dotfiles/work\n",
    "user/dotfiles/work": "[user]\nemail = ada@example.invalid\n",
    "user/dotfiles/other": "planted",
    "user/.config/pip/pip.conf": "[global]\nindex-url = https://ada:planted@index.test/simple\n",
  });
  place.sh("ln -sf dotfiles/git ~/.gitconfig");
  await using sandbox = thread(place);
  const script = "git config user.name; git config user.email; grep -Rhs 'planted\\|index' ~";
  const settings = "Ada\nada@example.invalid\nindex-url = https://index.test/simple\n";
  expect((await sandbox.run(script)).output).toBe(settings);
  const grants = [{ type: "read", path: place.at("user/.config/pip/pip.conf") } as const];
  expect((await sandbox.run(script, { grants })).output).toContain("ada:planted@");
});

test("a .git file opens another repository only if that names the workspace as its worktree", async () => {
  const place = machine({ "other/a": "", "work space/.git": "gitdir: ../other/.git" });
  place.sh("git init -q; git add .; git commit -qm first; git worktree add -q ../tree", "other");
  await using pointing = thread(place);
  expect((await pointing.run("git log --format=%s 2>&-")).output).toBe("");
  await using worktree = thread(place, { workspace: "tree" });
  expect((await worktree.run("git log --format=%s; ls -A ../other")).output).toBe("first\n.git\n");
});

test("a workspace in a subfolder reads its repository, unless that is the home folder", async () => {
  const place = machine({ "repository/shared": "shared\n", "repository/app/a": "", "user/app/a": "", "user/b": "b" });
  for (const folder of ["repository", "user"]) place.sh("git init -q; git add .; git commit -qm first", folder);
  await using inRepository = thread(place, { workspace: "repository/app" });
  expect((await inRepository.run("cat ../shared; git status --short; touch ../new 2>&-")).output).toBe("shared\n");
  await using inHome = thread(place, { workspace: "user/app" });
  expect((await inHome.run("cat ../b ../.git/HEAD 2>&-")).output).toBe("");
});
