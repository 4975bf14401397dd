import { mkdirSync, readFileSync, writeFileSync } from "node:fs";
import path from "node:path";
import { expect, onTestFinished, test, vi } from "vitest";
import { startOwner } from "../support/owner.ts";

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
