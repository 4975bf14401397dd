import { spawn } from "node:child_process";
import { once } from "node:events";
import { readFileSync } from "node:fs";
import path from "node:path";
import { expect, onTestFinished, test, vi } from "vitest";
import { BIN, IDLE, scratchFolders } from "../support/owner.ts";
import { freePort } from "../support/servers.ts";
import { type Mock, never, said, startMock, startStateless } from "./mock-server.ts";
import { advanceClock, allowed, isRunning, startWith, writeConfig } from "./support.ts";

/** How long a model request waits for a server that is starting. */
const GRACE_MS = 3000;

const ping = () => said("pong");
const ends = (...pids: number[]) => vi.waitFor(() => expect(pids.filter(isRunning)).toEqual([]), 20_000);

/** A launcher that leaves a child behind, and outlives its input and SIGTERM. */
const stubborn = ({ stdio }: Mock) => ({
  command: "sh",
  args: ["-c", 'trap "" TERM; sleep 600 & echo $$ $! > pids; "$@"; wait', "sh", stdio.command, ...stdio.args],
});
const pidsIn = (cwd: string) => readFileSync(path.join(cwd, "pids"), "utf8").trim().split(" ").map(Number);

test("servers that hang, crash or are missing hold up neither a cell nor a turn, and each says why", async () => {
  const [good, silent] = [await startMock({ ping }), await startMock({})];
  silent.methods.initialize = never;
  const { evaluate, reaches, thread, model } = await startWith({
    good: allowed(good.stdio),
    silent: { ...silent.http, startupTimeoutSeconds: 3600 },
    late: { ...silent.http, startupTimeoutSeconds: 0.05 },
    crash: { command: "sh", args: ["-c", "echo No database >&2; exit 7"] },
    missing: { command: "npx -y something" },
    astray: { command: "sh", cwd: "nowhere" },
    down: { url: `http://127.0.0.1:${await freePort()}/mcp` },
  });
  expect(await evaluate("tools.mcp__good__ping()")).toMatchObject(said("pong"));
  advanceClock(GRACE_MS);
  await thread.send("Hello");
  await model.next();
  await reaches("silent", "starting");

  const causes = {
    late: /did not answer within 0.05 s/,
    crash: /exited with code 7\. Its last output: No database/,
    missing: /npx -y something was not found. Put its arguments in "args"/,
    astray: /There is no folder .*nowhere/,
    down: /cannot be reached \(ECONNREFUSED\)/,
  };
  for (const [name, cause] of Object.entries(causes)) expect((await reaches(name, "failed")).detail).toMatch(cause);
});

test("a cell that names a server which is still starting waits for it, while other cells run", async () => {
  const mock = await startMock({ ping });
  const [{ initialize }, release] = [mock.methods, Promise.withResolvers<void>()];
  mock.methods.initialize = (...request) => release.promise.then(() => initialize(...request));
  const owner = await startWith({ slow: allowed(mock.http) });
  const waiting = owner.evaluate("tools.mcp__slow__ping()");
  expect((await (await owner.newThread()).run("text(1)")).text).toBe("1");
  release.resolve();
  expect(await waiting).toMatchObject(said("pong"));
});

test("with waitForStart, the model's first request has the server's tools however late they come", async () => {
  const mock = await startMock({ ping });
  const [{ initialize }, release] = [mock.methods, Promise.withResolvers<void>()];
  mock.methods.initialize = (...request) => release.promise.then(() => initialize(...request));
  // Every source is asked for its tools at the same moment, so this one shows when the request has begun to wait.
  const witness = { prepare: async () => {}, toolsFor: () => [] };
  const { thread, model, reaches } = await startWith(
    { slow: { ...mock.http, waitForStart: true } },
    { toolSources: [witness] },
  );
  await reaches("slow", "starting");
  advanceClock(10 * GRACE_MS);
  witness.prepare = async () => release.resolve();
  await thread.send("Hello");
  expect(JSON.stringify((await model.next()).body.tools)).toContain("mcp__slow__ping");
});

test("a server that has died keeps its tools, and starts again on its next use", async () => {
  const mock = await startMock({ ping });
  const { evaluate, reaches, client, cwd } = await startWith({ mock: allowed(mock.stdio) });
  await reaches("mock", "ready");
  process.kill(mock.processes[0].pid, "SIGKILL");
  expect(await reaches("mock", "failed")).toMatchObject({ toolCount: 1, detail: expect.stringContaining("SIGKILL") });
  expect(await evaluate("Promise.all([tools.mcp__mock__ping(), tools.mcp__mock__ping()])")).toHaveLength(2);
  expect(mock.processes).toHaveLength(2);

  await client.request("mcp/restart", { cwd, name: "mock" });
  expect(isRunning(mock.processes[1].pid)).toBe(false);
  await mock.until(() => mock.processes[2]);
});

test("an edit starts and stops servers with no reload, and a call that is open still gets its answer", async () => {
  const answer = Promise.withResolvers();
  const mock = await startMock({ ping, work: () => answer.promise });
  const { evaluate, reaches, userFile } = await startWith({ first: allowed(mock.stdio) });
  await reaches("first", "ready");
  const working = evaluate("tools.mcp__first__work()");
  await mock.until(() => mock.calls.length);

  writeConfig(userFile, { mcpServers: { second: allowed(mock.http) } });
  await reaches("second", "ready");
  answer.resolve(said("finished"));
  expect(await working).toMatchObject(said("finished"));
  await mock.processes[0].ended;
  expect(await evaluate("tools.mcp__second__ping()")).toMatchObject(said("pong"));
  expect((await evaluate("tools.mcp__first__ping()")).error).toContain("mcp__first__ping");
});

test("closing the owner ends a server and all that it started", async () => {
  const { reaches, server, home } = await startWith({ mock: stubborn(await startMock({})) });
  const cwd = path.join(home, "mcp-folder");
  await reaches("mock", "ready");
  expect(pidsIn(cwd).map(isRunning)).toEqual([true, true]);
  await server.close();
  await ends(...pidsIn(cwd));
});

test("code-mode run uses --mcp-config, and its servers end even if it is killed", async () => {
  const [mock, { root, home, cwd }] = [await startMock({ ping }), scratchFolders()];
  writeConfig(path.join(root, "servers.json"), { mcpServers: { mock: allowed({ ...stubborn(mock), cwd: root }) } });
  const child = spawn(path.join(BIN, "code-mode"), ["run", "--mcp-config", "../servers.json", "-"], {
    cwd,
    env: { PATH: "/usr/bin:/bin", HOME: root, CODE_MODE_HOME: home },
  });
  onTestFinished(() => void child.kill("SIGKILL"));
  child.stdin.end(`content((await tools.mcp__mock__ping()).content); ${IDLE}`);
  expect(String(await once(child.stdout, "data"))).toBe("pong\n");
  child.kill("SIGKILL");
  await ends(...pidsIn(root));
});

test("a server gets the variables of its entry and none of ours, and its secrets are kept nowhere", async () => {
  const [token, header] = ["tok-from-the-environment", "a-literal-header-value"];
  vi.stubEnv("OPENAI_API_KEY", "sk-of-the-model");
  vi.stubEnv("TRACKER_TOKEN", token);
  onTestFinished(() => void vi.unstubAllEnvs());
  const mock = await startMock({ leak: () => said(`The token is ${token}`) });
  mock.intercept = ({ headers }, response) => !!response.writeHead(400).end(`Bad key ${String(headers["x-key"])}`);
  const env = { API_TOKEN: "${env:TRACKER_TOKEN}", REGION: "north-west" };
  const { reaches, thread, everythingKept } = await startWith({
    mock: allowed({ ...mock.stdio, env }),
    crash: { command: "sh", args: ["-c", 'echo "Refused $API_TOKEN" >&2; exit 1'], env },
    remote: { ...mock.http, headers: { "X-Key": header } },
  });
  await reaches("mock", "ready");
  expect(mock.processes[0].env).toMatchObject({ API_TOKEN: token, REGION: "north-west" });
  expect(Object.keys(mock.processes[0].env).filter((name) => /OPENAI|TRACKER/.test(name))).toEqual([]);

  expect((await reaches("crash", "failed")).detail).toContain("Refused [secret:");
  expect((await reaches("remote", "failed")).detail).toContain("Bad key [secret:");
  expect((await thread.run("content((await tools.mcp__mock__leak()).content)")).text).toContain(
    "The token is [secret:",
  );
  expect(await everythingKept()).not.toMatch(new RegExp(`${token}|${header}`));
});

test("a server that claims no capability is still asked for its tools", async () => {
  const mock = await startMock({ ping });
  mock.methods.initialize = ({ protocolVersion }) => ({
    protocolVersion,
    capabilities: {},
    serverInfo: { name: "mock", version: "1" },
  });
  const { evaluate } = await startWith({ mock: allowed(mock.http) });
  expect(await evaluate("tools.mcp__mock__ping()")).toMatchObject(said("pong"));
});

test("a server of the 2026 protocol works however it words its refusal of the handshake", async () => {
  const mock = await startStateless();
  const { evaluate } = await startWith({ mock: allowed(mock.stdio) });
  expect(await evaluate("tools.mcp__mock__ping()")).toMatchObject(said("pong"));
});
