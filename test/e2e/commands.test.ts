import { execFileSync } from "node:child_process";
import { once } from "node:events";
import { existsSync, mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { createServer } from "node:http";
import path from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { forge, freePort, serve } from "../support/servers.ts";
import { run } from "./support/cells.ts";
import { makeSleeper } from "./support/editor.ts";
import { shareWindow } from "./support/fixture.ts";
import { capture, captureWindow } from "./support/gallery.ts";
import { press, shows, type Workbench } from "./support/workbench.ts";

const PROJECT = {
  "package.json": JSON.stringify({ scripts: { build: "mkdir -p dist && cp sum.js dist/", test: "node --test" } }),
  "sum.js": "module.exports = (a, b) => a + b;",
  "sum.test.js": 'require("node:test")("adds", ({ assert }) => assert.equal(require("./dist/sum.js")(2, 3), 5));',
  "server.js": `require("node:http").createServer((_, out) => out.end("the page"))
  .listen(process.argv[2], () => console.log("listening"));`,
};

let ui: Workbench;
shareWindow(
  (opened) => (ui = opened),
  (folder) => {
    for (const [name, text] of Object.entries(PROJECT)) writeFileSync(path.join(folder, name), text);
  },
);

const asPerson = (script: string, cwd = ui.editor.folder) =>
  execFileSync("bash", ["-ec", script], { cwd, encoding: "utf8", stdio: "pipe" });

test("a build and a test run need no prompt, and the card says why", async () => {
  (await ui.ask("Build and test")).exec(run("npm run build && npm test"));
  const next = await ui.editor.model.next();
  expect(next.lastOutput).toMatch(/pass 1\n.*fail 0/);
  next.say("It passes.");
  await ui.cell(1).getByRole("button", { name: "npm run build" }).click();
  await shows(ui.cell(1), "it runs in the sandbox");
  expect(await ui.toasts.count()).toBe(0);
  await capture(ui, "build-in-sandbox");
});

test("a write outside, a credential and a Unix socket each fail, and a local server asks, naming the cause", async () => {
  const { root, userHome } = ui.editor;
  mkdirSync(path.join(userHome, ".ssh"));
  writeFileSync(path.join(userHome, ".ssh/id_ed25519"), "planted-key");
  let connections = 0;
  const [local, unix] = [0, 1].map(() => createServer((_, out) => out.end()).on("connection", () => connections++));
  const [port, socket] = [await serve(local), path.join(root, "service.sock")];
  await once(unix.listen(socket), "listening");
  onTestFinished(() => void unix.close());

  await ui.runCell(run("touch ~/outside"));
  await shows(ui.output(1), "[sandbox] The sandbox made that path read-only");
  await ui.runCell(run("cat ~/.ssh/id_ed25519"));
  await shows(ui.output(2), "[sandbox] The sandbox hides credentials");
  await capture(ui, "sandbox-failures");
  await ui.runCell(run(`node -e 'net.connect("${socket}")'`));
  await shows(ui.output(3), "[sandbox] The sandbox reaches no Unix sockets");

  await ui.runCell(run(`curl -sS http://localhost:${port}/`));
  await shows(ui.toasts, `Connect to this local port? “localhost:${port}”`);
  await shows(ui.question(4), "A server on this machine listens there");
  await captureWindow(ui, "port-notification");
  await capture(ui, "port-question");
  await press(ui.toasts, "Deny");
  await shows(ui.output(4), /was refused.*did not allow/);
  await capture(ui, "port-denied");

  expect([connections, existsSync(path.join(userHome, "outside"))]).toEqual([0, false]);
  expect(await ui.conversation.innerText()).not.toContain("planted-key");
});

test("install, commit and push take one question, then none, also after a reload, until one is revoked", async () => {
  const { root, folder, userHome } = ui.editor;
  const port = await serve(forge(root));
  writeFileSync(path.join(userHome, ".npmrc"), `registry=http://127.0.0.1:${port}/\naudit=false\n`, { flag: "a" });
  asPerson(`git init -qb main; git remote add origin http://127.0.0.1:${port}/remote.git`);
  const publish = (name: string) =>
    run(
      `mv node_modules "$(mktemp -d)"; npm install --prefer-online greet && git add -A && git commit --allow-empty -m ${name} && git push origin main`,
    );
  const pushed = () => asPerson("git log --format=%s main", path.join(root, "remote.git")).trim().split("\n");

  await ui.runCell(publish("first"));
  for (const subject of [
    `write in ${path.join(userHome, ".npm")}`,
    `write in ${path.join(folder, ".git")}`,
    `connect to localhost:${port}`,
  ]) {
    await shows(ui.question(1), subject);
    await shows(ui.toasts, `“${subject}”`);
  }
  await capture(ui, "git-question");
  await press(ui.toasts.filter({ hasText: "Give the sandbox these 3 grants?" }), "Always Allow");
  await ui.cellIs(1, "Completed");
  expect(pushed()).toEqual(["first"]);

  await ui.runCell(publish("second"));
  await ui.cellIs(2, "Completed");
  await ui.reload();
  await ui.newThread();
  await ui.runCell(publish("third"));
  await ui.cellIs(1, "Completed");
  expect(pushed()).toEqual(["third", "second", "first"]);
  expect(readFileSync(path.join(folder, "node_modules/greet/package.json"), "utf8")).toContain("greet");

  await ui.palette("Code Mode: Revoke Grants");
  await ui.pick(`localhost:${port}`);
  await captureWindow(ui, "revoke-grants");
  await press(ui.page.locator(".quick-input-widget"), "OK");
  await shows(ui.statusBar, "revoked 1 grant");
  await ui.runCell(run("git push origin main"));
  await shows(ui.question(2), `localhost:${port}`);
  await press(ui.cell(2), "Terminate");
});

test("a dev server serves a later command and the browser, outlives a later Stop, and ends with its button", async () => {
  const { model } = ui.editor;
  const port = await freePort();
  const url = `http://127.0.0.1:${port}/`;
  (await ui.ask("Start the dev server")).exec(run(`node server.js ${port}`, { yield_time_ms: 250 }));
  (await model.next()).exec(run(`until curl -s ${url}; do sleep 0.1; done`));
  const fetched = await model.next();
  expect(fetched.lastOutput).toContain("the page");
  fetched.say("It is up.");
  await shows(ui.background, `node server.js ${port}`);
  await capture(ui, "background-server");

  const sleeper = makeSleeper();
  (await ui.ask("Now wait")).exec(run(`${sleeper.command} & setsid ${sleeper.command} & wait`));
  await expect.poll(sleeper.pids).toHaveLength(2);
  await press(ui.view, "Stop");
  await ui.cellIs(3, "Terminated");
  await expect.poll(sleeper.pids).toEqual([]);
  expect(await (await fetch(url)).text()).toBe("the page");

  await press(ui.background, "Stop Process");
  await ui.background.waitFor({ state: "hidden" });
  await expect(fetch(url)).rejects.toThrow("fetch failed");
  await capture(ui, "stopped");
});

test("a terminal command takes typed input, and its card shows what a terminal would", async () => {
  const script = String.raw`test -t 0 && printf '\e]0;title\a\e[1m10%%\r100%%\e[0m\n' && read -p 'Name? ' name && echo "Hello, $name"`;
  await ui.runCell(`const { session_id } = await tools.exec_command(${JSON.stringify({ cmd: script, tty: true, yield_time_ms: 250 })});
store("session", session_id);`);
  await shows(ui.background, "test -t 0");
  await shows(ui.cell(1).locator(".tail"), "Name?");
  expect(await ui.cell(1).locator(".tail pre").textContent()).toBe("100%\nName? ");
  await ui.runCell(
    'text((await tools.write_stdin({ session_id: load("session"), chars: "Ada\\n", yield_time_ms: 60_000 })).output)',
  );
  await shows(ui.output(2), "Hello, Ada");
  await ui.background.waitFor({ state: "hidden" });
  await capture(ui, "terminal");
});

test("bytes that are not UTF-8, and a character split between two writes, do no harm", async () => {
  await ui.runCell(run(String.raw`printf 'caf\xe9 \xe6\x97'; sleep 0.2; printf '\xa5 \xff end'`));
  await ui.cellIs(1, "Completed");
  expect(await ui.output(1).innerText()).toBe("caf\ufffd 日 \ufffd end");
});
