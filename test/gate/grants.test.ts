import { once } from "node:events";
import { symlinkSync } from "node:fs";
import { createServer } from "node:http";
import { createServer as createSocketServer } from "node:net";
import { expect, onTestFinished, test, vi } from "vitest";
import { setEditorProxy } from "../../src/os/proxy-variables.ts";
import { describeApproval } from "../../src/protocol/app/questions.ts";
import { machine } from "../sandbox/support.ts";
import { startOwner } from "../support/owner.ts";
import { serve } from "../support/servers.ts";
import { answering } from "./answering.ts";

async function start(files = {}, settings = {}, workspace = "work space") {
  const place = machine(files);
  const folders = { root: place.at(""), home: place.at("user/.code-mode"), cwd: place.at(workspace) };
  const owner = await startOwner(settings, folders);
  const thread = await owner.newThread();
  return { place, owner, thread, ...answering(owner, thread, place.at("")) };
}

const OTHER = { "other/a.txt": "plain\n", "other/deep/b.txt": "plain\n", "other/.env": "KEY=planted\n" };

test.for([
  ["cat ../other/a.txt", ["read other/a.txt"]],
  ["cat < ../other/a.txt", ["read other/a.txt"]],
  ['file=../other/a.txt; cat "$file"', ["read other/a.txt"]],
  ['for file in ../other/*.txt; do cat "$file"; done', ["read other"]],
  ["cat ~/../other/a.txt", ["read other/a.txt"]],
  ['cat "$HOME/../other/a.txt"', ["read other/a.txt"]],
  ["cd ../other && cat a.txt", ["read other"]],
  ["sh -c 'cat ../other/a.txt'", ["read other/a.txt"]],
  ["cat link/a.txt", ["read other/a.txt"]],
  ["cat ~/shortcut/a.txt", ["read other/a.txt"]],
  ["cp ../other/a.txt . && cat a.txt", ["read other/a.txt"]],
  ["echo plain | grep -v /var/log | tr / / && echo ../other > /dev/null; ls / /usr /tmp ../absent &> /dev/null", []],
  ['cd .. && cd "work space" && echo plain', []],
  ["find . -path ../other; git log --grep ../other 2>&-; echo plain", []],
] as const)("a command asks before it reads what it names: %s", async ([script, grants]) => {
  const { place, sh } = await start(OTHER);
  symlinkSync(place.at("other"), place.at("work space/link"));
  symlinkSync(place.at("other"), place.at("user/shortcut"));
  expect(await sh(script)).toEqual({ text: "plain\n", asked: grants.length > 0 ? [grants] : [] });
});

test("a command that is denied does not run, and one that fails on an unnamed path is told how to ask", async () => {
  const { place, sh } = await start({ ...OTHER, "work space/show.sh": "cat ../other/a.txt" });
  expect((await sh("touch ran; cat ../other/.env", "decline")).text).toMatch(/^Denied/);
  expect(place.has("work space/ran")).toBe(false);
  const { text, asked } = await sh("sh show.sh 2>&1 | tail -n 1");
  const [, advice] = /\[sandbox\].*`(ls -d .*)`/.exec(text) ?? [];
  expect(asked).toEqual([]);
  expect((await sh(`${advice} sh show.sh`)).text).toMatch(/\nplain\n$/);
});

test("a granted folder is the same to commands and file tools, and its secrets and sockets stay closed", async () => {
  const { place, sh, call } = await start(OTHER);
  const socket = createSocketServer().listen(place.at("other/deep/socket"));
  await once(socket, "listening");
  onTestFinished(() => void socket.close());
  expect(await sh("grep -rhs 'plain\\|planted' ../other; test -S ../other/deep/socket && echo socket")).toEqual({
    text: "plain\nplain\n",
    asked: [["read other"]],
  });
  expect(await call("read_file", { path: "../other/deep/b.txt" })).toMatchObject({ asked: [] });
  expect(await call("read_file", { path: "../other/.env" }, "decline")).toMatchObject({ asked: [["read"]] });
  expect(await sh("wc -c < ../other/.env")).toEqual({ text: "12\n", asked: [["read other/.env"]] });
  expect((await sh("touch ../other/new")).text).toMatch(/Read-only/);
});

test("what read_file may read in a thread, cat may, also in plan mode", async () => {
  const { owner, thread, sh, call } = await start(OTHER);
  await owner.client.request("thread/configure", { threadId: thread.id, options: { plan: true } });
  await call("read_file", { path: "../other/a.txt" });
  expect(await sh("cat ../other/a.txt ../other/deep/b.txt")).toEqual({
    text: "plain\nplain\n",
    asked: [["read other/deep/b.txt"]],
  });
});

test("credentials are not offered, and stay hidden when the home folder is granted", async () => {
  const { sh } = await start({ "user/.ssh/id": "planted", "user/.code-mode/a": "planted", "user/notes": "plain\n" });
  expect(await sh("cat ~/.ssh/id")).toEqual({ text: expect.stringMatching(/hides credentials/), asked: [] });
  expect(await sh("grep -rhs 'plain\\|planted' ~")).toEqual({ text: "plain\n", asked: [["read user"]] });
});

test("a command whose folder is outside asks for that folder", async () => {
  const { call } = await start(OTHER);
  const result = await call("exec_command", { cmd: "echo *", workdir: "../other" });
  expect(result).toEqual({ text: "a.txt deep\n", asked: [["read other"]] });
});

test("a login shell asks for the person's profile", async () => {
  const { call } = await start({ "user/.profile": "export GREETING=plain" });
  const result = await call("exec_command", { cmd: "echo $GREETING", login: true });
  expect(result).toEqual({ text: "plain\n", asked: [["read user/.profile"]] });
});

test("file tools read the repository around the workspace with no question, as commands do", async () => {
  const { place, call } = await start({ "work space/shared": "plain", "work space/app/a": "" }, {}, "work space/app");
  place.sh("git init -q");
  expect(await call("read_file", { path: "../shared" })).toMatchObject({ asked: [] });
  expect(await call("write_file", { path: "../new", content: "" })).toMatchObject({ asked: [["write"]] });
});

test("the person's private patterns hold for commands, reads and searches, from the next call on", async () => {
  const planted = ["work space/a/b/Server.PEM", "work space/config/keys/one", "user/.nvm/login", "other/deep/c.pem"];
  const files = { ...OTHER, ...Object.fromEntries(planted.map((path) => [path, "planted\n"])) };
  const { place, owner, sh, call } = await start({ ...files, "work space/a/config/keys/two": "plain\n" });
  expect((await sh("cat a/b/Server.PEM")).text).toBe("planted\n");
  owner.configure({ privatePaths: ["*.pem", " config/keys/ ", "~/.nvm/log*", ""] });
  place.write("work space/later.pem", "planted\n");
  expect((await sh("grep -rhs 'plain\\|planted' . ~/.nvm ../other/deep")).text).toBe("plain\nplain\n");
  expect(await sh("cat later.pem")).toEqual({ text: expect.stringMatching(/\[sandbox\].*private/), asked: [] });
  expect((await sh("mv config moved 2>&-; cat moved/keys/one 2>&-")).text).toBe("");
  expect((await call("search", { pattern: "planted" })).text).not.toContain("planted");
  expect(await call("read_file", { path: "config/keys/one" }, "decline")).toMatchObject({ asked: [["read"]] });
});

test("a private pattern holds however its accents are spelled", async () => {
  const planted = [
    "work space/cle\u0301 1",
    "work space/privé 1",
    "work space/e\u0301te\u0301/a",
    "user/.nvm/e\u0301/a",
  ];
  const { owner, sh, call } = await start(Object.fromEntries(planted.map((path) => [path, "planted\n"])));
  owner.configure({ privatePaths: ["clé*", "prive\u0301*", "été/a", "~/.nvm/é/*"] });
  expect((await sh("grep -rhs planted . ~/.nvm")).text).toBe("");
  expect((await call("search", { pattern: "planted" })).text).not.toContain("planted");
});

test("a write to git's settings that the text shows asks, for that command alone", async () => {
  const { place, sh } = await start({ "work space/set.sh": "git config a.b c" });
  place.sh("git init -q; git add .; git commit -qm first; git init -q --bare remote.git");
  const both = ["git work space/.git", "gitSettings work space/.git"];
  expect(await sh("git remote add origin remote.git && git push -qu origin main")).toEqual({ text: "", asked: [both] });
  expect(await sh("echo true > .git/hooks/pre-commit")).toEqual({ text: "", asked: [[both[1]]] });
  expect(await sh("git config user.name")).toEqual({ text: "Test\n", asked: [] });
  const blocked = await sh("sh set.sh; git commit -q --allow-empty -m second");
  expect(blocked).toEqual({ text: expect.stringMatching(/\[sandbox\] .*blocked a write to git's/), asked: [] });
  expect((await sh("git config a.b c", "decline")).text).toMatch(/^Denied/);
  expect(place.sh("git rev-parse --abbrev-ref @{u}; cat .git/hooks/pre-commit; git config a.b || true")).toBe(
    "origin/main\ntrue\n",
  );
});

test("switching to a branch that only the remote has asks, and tracks it", async () => {
  const { place, sh } = await start({ "other/a": "" });
  place.sh("git init -q; git add .; git commit -qm first; git branch topic; git clone -q . '../work space'", "other");
  expect((await sh("git switch -q topic")).asked).toEqual([["git work space/.git", "gitSettings work space/.git"]]);
  expect(await sh("git checkout -q main; git switch -q topic; git rev-parse --abbrev-ref @{u}")).toEqual({
    text: "origin/topic\n",
    asked: [],
  });
});

test("a hook installer can set up a new repository", async () => {
  const { place, sh } = await start({
    "work space/husky": "mkdir -p .husky/_ && touch .husky/_/pre-commit && git config core.hooksPath .husky/_",
    "work space/.husky/pre-commit": "",
  });
  place.sh("chmod +x husky");
  const { text, asked } = await sh("git init -q && ./husky");
  expect([text, asked]).toEqual(["", [["git work space/.git", "gitSettings work space/.git"]]]);
  expect(place.sh("git config core.hooksPath")).toBe(".husky/_\n");
});

test("an install asks once, for its registry and its cache, and says what each is for", async () => {
  const { place, owner } = await start({ "work space/.npmrc": "\uFEFF  registry = https://Registry.test/npm\r\n" });
  for (const name of Object.keys(process.env)) if (/^npm_/i.test(name)) vi.stubEnv(name, undefined);
  const thread = await owner.newThread();
  const cell = thread.run('await tools.exec_command({ cmd: "npm install" })');
  const approval = await thread.nextApproval();
  expect(
    describeApproval(approval)
      .subjects.map(({ text }) => text)
      .sort(),
  ).toEqual(["connect to registry.test", `write in ${place.at("user/.npm")}`]);
  await approval.answer("decline");
  await cell;
});

test("with no registry named, the install's one question covers the first hosts that it reaches, and no others", async () => {
  const { place, owner, sh } = await start({
    "work space/pip": 'shift; for host; do curl -sS "http://$host.invalid/"; done',
  });
  place.sh("chmod +x pip");
  const port = await serve(createServer((_, response) => response.end("served ")));
  setEditorProxy(`http://127.0.0.1:${port}`, []);
  onTestFinished(() => setEditorProxy("", []));
  const first = await sh("./pip install index files", "acceptAlways");
  expect(first).toEqual({ text: "served served ", asked: [["folder user/.cache/pip", "registry pip"]] });

  const later = answering(owner, await owner.newThread(), place.at(""));
  expect(await later.sh("./pip install files index")).toEqual({ text: "served served ", asked: [] });
  expect((await later.sh("./pip install other", "decline")).asked).toEqual([["network other.invalid"]]);
  place.sh("cp pip npm");
  expect((await later.sh("./npm install index third")).asked.at(-1)).toEqual(["network third.invalid"]);
});

test("a command whose own timeout runs out during a question is told of the question", async () => {
  const thread = await (await start()).owner.newThread();
  const { text } = await thread.run(
    'text((await tools.exec_command({ cmd: "curl -sS --max-time 2 http://slow.invalid/ | cat" })).output)',
  );
  expect(text).toMatch(/\[sandbox\] .*still being asked.*slow\.invalid/);
});

test("a command has ripgrep and a throwaway cache folder, and git waits on no editor", async () => {
  const { place, sh } = await start({ "work space/a": "plain\n" });
  place.sh("git init -q; git add .; git commit -qm first; git config core.editor 'sleep 600 #'");
  vi.stubEnv("GIT_EDITOR", "sleep 600 #");
  const script = "git commit -q --amend && git rebase -qi --root && mkdir ~/.cache/tool && rg -I plain a";
  expect([(await sh(script)).text, place.has("user/.cache")]).toEqual(["plain\n", false]);
});

test("commands go through the editor's proxy", async () => {
  const { sh } = await start();
  const port = await serve(createServer((request, response) => response.end(`asked for ${request.url}`)));
  setEditorProxy(`http://127.0.0.1:${port}`, []);
  onTestFinished(() => setEditorProxy("", []));
  expect((await sh("curl -sS http://site.invalid/a")).text).toBe("asked for http://site.invalid/a");
});
