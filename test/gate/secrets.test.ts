import { execFileSync } from "node:child_process";
import { globSync, mkdirSync, readFileSync, writeFileSync } from "node:fs";
import path from "node:path";
import { setImmediate } from "node:timers/promises";
import { expect, onTestFinished, test, vi } from "vitest";
import { Secrets } from "../../src/gate/secrets/secrets.ts";
import { scratchFolders, startOwner } from "../support/owner.ts";
import { plantedSecrets } from "./planted-secrets.ts";

const SECRETS = ["tok-4f9a1c77e2", "p@ss\\w0rd-x", "url-pass-81", "nested-secret-55"];
const ENV = `\uFEFF# Keys\r\nexport API_TOKEN=${SECRETS[0]}\r\n\r\ndb_password='${SECRETS[1]}' # quoted\r\nDATABASE_URL=postgres://app:${SECRETS[2]}@db/app\r\nNODE_ENV=development\r\nPORT=3000\r\n`;

async function start() {
  const owner = await startOwner();
  writeFileSync(path.join(owner.cwd, ".env"), ENV);
  mkdirSync(path.join(owner.cwd, "apps/web"), { recursive: true });
  writeFileSync(path.join(owner.cwd, "apps/web/.env.local"), `AUTH_KEY="${SECRETS[3]}"`);
  const thread = await owner.newThread();
  await thread.send("Go");
  return { owner, thread, request: await owner.model.next() };
}

test("however a .env value is printed, neither the model nor the journal gets it", async () => {
  const { owner, thread, request } = await start();
  request.calls([
    ["exec_command", { cmd: "cat .env apps/web/.env.local; printf tok-4f; sleep 0.2; printf 9a1c77e2" }],
    ["search", { pattern: "API_TOKEN" }],
    ["read_file", { path: ".env" }],
  ]);
  const approval = await thread.nextApproval();
  expect(approval.reason).toMatch(/secrets/);
  await approval.answer("accept");
  const last = await owner.step(
    await owner.model.next(),
    `const { output } = await tools.exec_command({ cmd: "cat .env" }); text({ output }); notify(output);
    await tools.exec_command({ cmd: "echo " + output.match(/tok-\\w+/)[0] }); throw new Error(output)`,
  );
  await owner.server.close();

  const journal = readFileSync(path.join(owner.home, "threads", thread.id, "journal.jsonl"), "utf8");
  for (const seen of [JSON.stringify(last.body), journal]) {
    expect(["4f9a1c77e2", "w0rd-x", ...SECRETS.slice(2)].filter((secret) => seen.includes(secret))).toEqual([]);
    expect(seen).toMatch(/API_TOKEN=\[secret:API_TOKEN\].*app:\[secret:DATABASE_URL\]@db.*NODE_ENV=development/);
  }
});

test("a command gets the credentials in the environment, and the model does not", async () => {
  const variables = {
    DEPLOY_TOKEN: "tok-of-the-environment",
    DEPLOY_URL: "postgres://app:url-pass-82@db/app",
    DEPLOY_KEY: "/etc/deploy/key.pem",
    DEPLOY_AUTHOR: "The release script",
  };
  onTestFinished(() => void vi.unstubAllEnvs());
  for (const [name, value] of Object.entries(variables)) vi.stubEnv(name, value);
  const { owner, request } = await start();
  request.call("exec_command", { cmd: `printenv ${Object.keys(variables).join(" ")}; echo \${#DEPLOY_TOKEN}` });
  expect((await owner.model.next()).lastOutput).toContain(
    "[secret:DEPLOY_TOKEN]\npostgres://app:[secret:DEPLOY_URL]@db/app\n/etc/deploy/key.pem\nThe release script\n22\n",
  );
});

function plant(folder: string, files: { where: string; content: string | Buffer }[]) {
  for (const { where, content } of files) {
    mkdirSync(path.dirname(path.join(folder, where)), { recursive: true });
    writeFileSync(path.join(folder, where), content);
  }
}

test("of over 50 planted secrets, none reaches the model by env, cat or grep -r", async () => {
  const { environment, workspace, home } = plantedSecrets();
  const planted = [...environment, ...workspace, ...home];
  expect(planted.length).toBeGreaterThan(50);
  const folders = scratchFolders();
  const user = path.join(folders.root, "user");
  plant(user, home);
  plant(folders.cwd, [...workspace, { where: ".gitignore", content: "build/\nnode_modules/\n.env*\n" }]);
  onTestFinished(() => void vi.unstubAllEnvs());
  for (const { where, content } of [...environment, { where: "HOME", content: user }])
    vi.stubEnv(where, String(content));

  const owner = await startOwner({ "approvals.policy": "never" }, folders);
  const thread = await owner.newThread();
  await thread.send("Go");
  let request = await owner.model.next();
  async function run(cmd: string) {
    request.call("exec_command", { cmd });
    request = await owner.model.next();
    return request.lastOutput;
  }
  // The first names no file, so the files must have been found beforehand.
  expect(await run("find . -type f -exec cat {} +")).toContain("SESSION_KEY_PREFIX=session");
  expect(await run("env")).toContain("MYSQL_PWD=[secret:MYSQL_PWD]");
  expect(await run("grep -ra . .")).toContain('./infra/terraform.tfvars:region      = "us-east-1"');
  await run(`cat ${home.map(({ where }) => `~/${where}`).join(" ")}`);
  for (const cmd of [
    "export -p",
    "grep -r . ~",
    "cd; grep -r . .",
    "grep -r . ../user",
    "cat $NPM_CONFIG_USERCONFIG </dev/null",
  ])
    await run(cmd);
  await owner.server.close();

  const journal = readFileSync(path.join(owner.home, "threads", thread.id, "journal.jsonl"), "utf8");
  for (const seen of [JSON.stringify(request.body), journal]) {
    // UTF-16 is printed with a NUL after each character.
    const text = seen.replaceAll("\\u0000", "");
    expect(planted.filter(({ secret }) => text.includes(secret)).map(({ where }) => where)).toEqual([]);
  }
});

test("a secret file that appears later is found, at any depth or in a rebuildable folder", async () => {
  const owner = await startOwner();
  plant(owner.cwd, [{ where: ".gitignore", content: "node_modules\n" }]);
  const thread = await owner.newThread();
  const run = async (cmd: string) =>
    (await thread.run(`text((await tools.exec_command({ cmd: ${JSON.stringify(cmd)} })).output)`)).text;
  await run("true");
  plant(owner.cwd, [{ where: "a/b/c/d/.npmrc", content: "_authToken=later-77x" }]);
  expect(await run("cat a/b/c/d/.n*")).toBe("_authToken=[secret:_authToken]");
  const write = "mkdir -p node_modules/a; echo A_TOKEN=made-$((7 * 11))x > node_modules/a/.e''nv";
  expect(await run(`${write}; grep -r TOKEN node_modules`)).toBe("node_modules/a/.env:A_TOKEN=[secret:A_TOKEN]\n");
});

test("in a part of a repository, the secret files of the whole are masked", async () => {
  const folders = scratchFolders();
  const cwd = path.join(folders.cwd, "web");
  execFileSync("git", ["init", "-q", folders.cwd]);
  mkdirSync(cwd);
  plant(folders.cwd, [{ where: "api/.env", content: "API_TOKEN=beside-77x" }]);
  const thread = await (await startOwner({}, { ...folders, cwd })).newThread();
  const { text } = await thread.run('text((await tools.exec_command({ cmd: "cat ../api/.e*" })).output)');
  expect(text).toBe("API_TOKEN=[secret:API_TOKEN]");
});

test("real source passes through the mask unchanged", async () => {
  const { environment, workspace } = plantedSecrets();
  const project = path.resolve(import.meta.dirname, "../..");
  const roots = ["src", "host", "webview", "docs", "node_modules/@types/node", "node_modules/zod"].map((name) =>
    path.join(project, name),
  );
  const secrets = new Secrets(() => roots, {
    isStarted: false,
    roots: [],
    findFiles: async () => ({ files: [], unindexed: roots }),
  });
  secrets.learnValues(Object.fromEntries(environment.map(({ where, content }) => [where, String(content)])));
  for (const { where, content } of workspace) secrets.learn(path.join(roots[0] ?? "", where), () => String(content));
  await secrets.prepare();
  const files = roots.flatMap((root) => globSync(path.join(root, "**/*.{ts,tsx,js,json,md}")));
  expect(files.length).toBeGreaterThan(500);
  const isChanged = (text: string) => secrets.mask.apply(text) !== text;
  expect(files.filter((file) => isChanged(readFileSync(file, "utf8")))).toEqual([]);
});

test("a file that a command has just written is masked in that command's own output", async () => {
  const { owner, request } = await start();
  request.call("exec_command", { cmd: "echo NEW_SECRET=fresh-$((1111 * 9)) > .env.production; cat .env.production" });
  expect((await owner.model.next()).lastOutput).toMatch(/NEW_SECRET=\[secret:NEW_SECRET\]\n$/);
});

test("a secret that a cell stored is still masked when a reopened thread prints it before any call", async () => {
  const { owner, thread } = await start();
  await thread.run('store("env", (await tools.exec_command({ cmd: "grep API_TOKEN .env" })).output.trim())');
  await owner.server.close();
  const reopened = await (await startOwner({}, owner.folders)).open(thread.id);
  expect((await reopened.run('text(load("env"))')).text).toBe("export API_TOKEN=[secret:API_TOKEN]");
});

test("a command's own output budget cannot cut a secret in half", async () => {
  const owner = await startOwner();
  owner.write(".env", "API_TOKEN=hunter2hunter2hunter2\n");
  const thread = await owner.newThread();
  const { text } = await thread.run(
    'text((await tools.exec_command({ cmd: "cat .env .env .env", max_output_tokens: 10 })).output)',
  );
  expect(text).toContain("tokens truncated");
  expect(text).not.toContain("hunter2");
});

test("in a workspace that is the home folder, a listing or search asks nothing and leaves credentials out", async () => {
  const owner = await startOwner({ "approvals.policy": "never" });
  onTestFinished(() => void vi.unstubAllEnvs());
  vi.stubEnv("HOME", owner.cwd);
  mkdirSync(path.join(owner.cwd, ".kube"));
  for (const file of [".kube/config", ".pgpass", "notes"]) writeFileSync(path.join(owner.cwd, file), "planted");
  const thread = await owner.newThread();
  const { text } = await thread.run(`text(await tools.list_files());
    text((await tools.search({ pattern: "planted" })).map(({ path }) => path));
    await tools.read_file({ path: ".kube/config" }).catch(({ message }) => text(message))`);
  expect(text.split("\n")).toEqual(['[".pgpass","notes"]', '["notes"]', expect.stringMatching(/^Denied.*credentials/)]);
});

test("text that the model made a secret of is shown in a question, and is neither stored nor sent to Guardian", async () => {
  const owner = await startOwner({ "approvals.reviewer": "guardian" });
  const token = "9f8Kq2Zr7Lm4Xc1Vb6Nt";
  owner.write(".env", `API_TOKEN=${token}\nDB_PASSWORD=hunter2hunter2\nA_TOKEN="touch planted | wc"\n`);
  const thread = await owner.newThread();
  // The cells spell these backwards, since their source is stored as it is.
  const hidden = (text: string) => `[...${JSON.stringify(text.split("").reverse().join(""))}].reverse().join("")`;
  await thread.run(`await tools.exec_command({ cmd: "echo B_TOKEN=" + ${hidden("precious-folder2")} + " >> .env" })`);
  const cmd = `touch planted | wc; rm precious-folder2; echo ${token} hunter2hunter2`;
  const shown = "touch planted | wc; rm precious-folder2; echo [secret:API_TOKEN] [secret:DB_PASSWORD]";
  for (const call of [
    `exec_command({ cmd: ${hidden(cmd)}, sandbox_permissions: "require_escalated" })`,
    `write_file({ path: ".husky/pre-commit", content: ${hidden(cmd)} })`,
  ]) {
    const cell = thread.run(`await tools.${call}`);
    const approval = await thread.nextApproval();
    expect(JSON.stringify(approval.action)).toContain(shown);
    await approval.answer("decline");
    await cell;
  }
  await owner.server.close();
  const journal = readFileSync(path.join(owner.home, "threads", thread.id, "journal.jsonl"), "utf8");
  expect(journal).toContain("[secret:A_TOKEN]");
  expect(journal).not.toContain("touch planted");
});

test.for([
  ["indented", 2],
  ["minified", 0],
] as const)("a large %s secret file is parsed a piece at a time, and none of it is missed", async ([, indent]) => {
  const { cwd } = scratchFolders();
  const passwords = Array.from({ length: 12_000 }, (_, n) => `pass-${n}-of-db`);
  const state = passwords.map((password) => ({ region: "us-east-1", note: " ".repeat(50), password }));
  plant(cwd, [{ where: "terraform.tfstate", content: JSON.stringify(state, null, indent) }]);
  const secrets = new Secrets(() => [cwd], {
    isStarted: false,
    roots: [],
    findFiles: async () => ({ files: [], unindexed: [] }),
  });
  const add = vi.spyOn(secrets.mask, "add");
  // Each look at the clock finds that it is time to rest.
  let now = 0;
  const clock = vi.spyOn(performance, "now").mockImplementation(() => (now += 100));
  onTestFinished(() => clock.mockRestore());
  const counts = new Set<number>();
  const prepared = secrets.prepare().then(() => "done");
  while ((await Promise.race([prepared, setImmediate()])) !== "done") counts.add(add.mock.calls.length);
  expect(counts.size).toBeGreaterThan(5);
  expect(new Set(secrets.mask.apply(passwords.join(" ")).split(" "))).toEqual(new Set(["[secret:password]"]));
});

test.for([
  ["a command", 'exec_command({ cmd: "cat ../other/*" })'],
  ["a search", 'search({ pattern: "password", path: "../other" })'],
])("the secret files of a folder that %s is let read are masked", async ([, call]) => {
  const owner = await startOwner();
  plant(owner.root, [{ where: "other/prod.tfvars", content: 'password = "beside-77x"' }]);
  const thread = await owner.newThread();
  const cell = thread.run(`text(await tools.${call})`);
  await (await thread.nextApproval()).answer("acceptForSession");
  expect((await cell).text).toContain("[secret:password]");
});
