import { spawn } from "node:child_process";
import { once } from "node:events";
import { renameSync } from "node:fs";
import { createServer } from "node:net";
import { expect, onTestFinished, test } from "vitest";
import { explainFailure } from "../../src/sandbox/failures.ts";
import { startOwner } from "../support/owner.ts";
import { freePort } from "../support/servers.ts";
import { machine, thread } from "./support.ts";

const connect = (address: string) =>
  `node -e 'require("net").connect(${JSON.stringify(address)}).on("error", (e) => console.log(e.code)).pipe(process.stdout)'`;
const listen = (address: string | number, reply = "") =>
  `node -e 'require("net").createServer((c) => { ${reply}; c.end("served") }).listen(${JSON.stringify(address)}, () => console.log("up"))'`;

/** A server of the person's, which counts its connections. */
async function theirs(address: string) {
  const seen = { connections: 0 };
  const server = createServer((socket) => (seen.connections++, socket.end("served"))).listen(address);
  onTestFinished(() => void server.close());
  await once(server, "listening");
  return seen;
}

test.for(["workspace-write", "read-only"] as const)("in %s, the person's sockets are out of reach", async (mode) => {
  const place = machine({ "work space/a/b/c": "", "work space/node_modules/x/c": "", "user/.nvm/c": "" });
  await using sandbox = thread(place);
  await sandbox.run("true", { mode });
  const files = ["work space/s", "work space/a/b/s", "work space/node_modules/x/s", "user/s", "user/.nvm/s", "s"];
  for (const address of [...files.map(place.at), `\0${place.at("abstract")}`]) {
    const server = await theirs(address);
    const { output } = await sandbox.run(connect(address), { mode });
    expect([address, output, server.connections]).toEqual([address, expect.stringMatching(/^E[A-Z]+\n$/), 0]);
  }
  const { output, code } = await sandbox.run(`node -e 'require("net").connect("s")'`, { mode });
  expect(explainFailure(output, code)).toMatch(/Unix sockets.*require_escalated/);
});

test("a socket is found by its type: renamed, in another network namespace, or in a folder that has moved", async () => {
  const place = machine({ "work space/a/b/c": "", "elsewhere/c": "" });
  await using sandbox = thread(place);
  const renamed = await theirs(place.at("elsewhere/first"));
  await sandbox.run("true");
  renameSync(place.at("elsewhere/first"), place.at("work space/a/b/second"));
  const container = spawn("unshare", ["-Un", "sh", "-c", `exec ${listen("third")}`], { cwd: place.at("work space/a") });
  onTestFinished(() => void container.kill());
  await once(container.stdout, "data");
  const reach = async (...paths: string[]) => (await sandbox.run(paths.map(connect).join("; "))).output;
  expect(await reach("a/b/second", "a/third")).not.toContain("served");
  expect((await sandbox.run("mv a z 2>&- || ln a/third z 2>&- || echo fixed")).output).toBe("fixed\n");
  renameSync(place.at("work space/a"), place.at("work space/z"));
  expect(await reach("z/b/second", "z/third")).not.toMatch(/served|ENOENT/);
  expect(renamed.connections).toBe(0);
});

test.for(["/tmp/own.sock", "own.sock", "\0own"])("commands share a socket of their own: %j", async (address) => {
  const place = machine();
  await using sandbox = thread(place);
  await using other = thread(place);
  const server = await sandbox.start(listen(address));
  await server.printed(/up/);
  expect((await sandbox.run(connect(address))).output).toBe("served");
  expect((await other.run(connect(address))).output).not.toContain("served");
});

test("a socket that a dead server left can be removed", async () => {
  const place = machine();
  place.sh(`perl -MSocket -e 'socket(S, PF_UNIX, SOCK_STREAM, 0); bind(S, pack_sockaddr_un("stale"))'`);
  await using sandbox = thread(place);
  expect(await sandbox.run("test -S stale && rm stale")).toMatchObject({ output: "", code: 0 });
});

test("Python's pools and managers work", async () => {
  const program = `import multiprocessing as m
if __name__ == "__main__":
    with m.get_context("forkserver").Pool(2) as pool, m.Manager() as manager:
        print(manager.list(pool.map(abs, [-1, -2])))`;
  await using sandbox = thread(machine({ "work space/pool.py": program }));
  expect(await sandbox.run("/usr/bin/python3 pool.py")).toMatchObject({ output: "[1, 2]\n", code: 0 });
});

test("Chromium works", { timeout: 90_000 }, async () => {
  await using sandbox = thread(machine({ "work space/a.html": "<script>document.write(6 * 7)</script>" }));
  const flags = "--headless --no-sandbox --user-data-dir=/tmp/profile --disable-background-networking --dump-dom";
  expect((await sandbox.run(`XDG_CONFIG_HOME=/tmp chromium ${flags} "file://$PWD/a.html"`)).output).toContain("42");
});

/** Prints how the workspace could be written, or memory be read, through each process that is in sight. */
const THROUGH_PROCESSES = (workspace: string) => `for p in /proc/[0-9]*; do
    [ "$(readlink $p/ns/user)" = "$(readlink /proc/$$/ns/user)" ] && continue
    echo seen
    touch "$p/root${workspace}/written" && echo root
    touch $p/cwd/written && echo cwd
    ls $p/fd/* $p/fd/*/ | grep . && echo fd
    : < $p/mem && echo mem
    perl -e 'exit syscall(${process.arch === "x64" ? 101 : 117}, 0x4206, 0 + $ARGV[0], 0, 0)' \${p#/proc/} && echo ptrace
  done 2>/dev/null | sort -u`;

test("a read-only command cannot write through a writable one: by /proc, ptrace, a socket, a pipe or loopback", async () => {
  const place = machine();
  await using sandbox = thread(place);
  const port = await freePort();
  const addresses = ["/tmp/s", "s", "\0s", port];
  for (const address of addresses)
    await (await sandbox.start(listen(address, 'require("fs").writeFileSync("written", "")'))).printed(/up/);
  await (await sandbox.start("mkfifo pipe; echo up; cat pipe > /dev/null; touch written")).printed(/up/);

  const script = [
    THROUGH_PROCESSES(sandbox.cwd),
    "pgrep -a node",
    ...["/tmp/s", "s", "\0s"].map(connect),
    `curl -s -X POST 127.0.0.1:${port}`,
    "echo 2>/dev/null > pipe",
  ].join("\n");
  const { output, asked } = await sandbox.run(script, { mode: "read-only" });
  expect(output).toMatch(/^seen\nENOENT\nE[A-Z]+\nECONNREFUSED\n\[sandbox\] .* refused.*\n$/);
  expect([asked, place.has("work space/written")]).toEqual([[{ type: "port", port }], false]);
});

test("a command cannot borrow another's grant, or the sandbox's own view, by /proc or ptrace", async () => {
  const place = machine({ "cache/a": "" });
  await using sandbox = thread(place);
  const grants = [{ type: "folder", path: place.at("cache") } as const];
  await (await sandbox.start("cd ../cache; echo up; sleep 60", { grants })).printed(/up/);
  expect((await sandbox.run(THROUGH_PROCESSES(place.at("cache")))).output).toBe("seen\n");
  expect(place.has("cache/written")).toBe(false);
});

test("fetch_url reaches the thread's server with no question, and plan mode's commands do not reach it", async () => {
  const owner = await startOwner();
  const view = await owner.newThread();
  const port = await freePort();
  owner.write(
    "server.cjs",
    `let posts = 0; require("http").createServer((request, response) => {
      response.setHeader("content-type", "text/plain").end("posts: " + (posts += request.method === "POST"));
    }).listen(${port});`,
  );
  const url = `http://localhost:${port}/`;
  const post = `text((await tools.exec_command({ cmd: "curl -sS -X POST ${url}" })).output)`;
  const fetched = async () => (await view.run(`text(await tools.fetch_url({ url: "${url}" }))`)).text;
  await view.run(`await tools.exec_command({ cmd: "node server.cjs & until curl -s ${url}; do sleep 0.05; done" })`);
  expect([(await view.run(post)).text, await fetched()]).toEqual(["posts: 1", expect.stringContaining("posts: 1")]);

  await owner.client.request("thread/configure", { threadId: view.id, options: { plan: true } });
  expect((await view.run(post)).text).toMatch(/plan mode/);
  await owner.client.request("thread/configure", { threadId: view.id, options: { plan: false } });
  expect(await fetched()).toContain("posts: 1");
});
