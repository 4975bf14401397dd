import { readFileSync, writeFileSync } from "node:fs";
import path from "node:path";
import { describe, expect, test, vi } from "vitest";
import { chooseProvider } from "../../src/cells/hosts/providers.ts";
import { Settings } from "../../src/protocol/app/settings.ts";
import { startBadLink } from "../support/bad-link.ts";
import { ASK, IDLE, scratchFolders, startOwner } from "../support/owner.ts";
import { startRemoteHost } from "../support/remote-host.ts";

const remote = (ports = {}) => ({ remote: { confirm: async () => true, token: async () => undefined, ...ports } });

describe.each(["ws", "grpc"] as const)("over %s", (scheme) => {
  test("threads share one connection, approvals stay in the owner, and the bundled host is never started", async () => {
    await using host = await startRemoteHost(scheme, { token: "open-sesame" });
    const link = await startBadLink(host.url);
    const owner = await startOwner(
      { "host.url": link.url },
      scratchFolders(),
      remote({ token: async () => "open-sesame" }),
    );
    owner.writeRules(ASK);
    const [a, b] = [await owner.newThread(), await owner.newThread()];
    const cell = a.run('text((await tools.exec_command({ cmd: "pwd" })).output)');
    await (await a.nextApproval()).answer("accept");

    expect([(await cell).text, (await b.run("text(2)")).text]).toEqual([`${owner.cwd}\n`, "2"]);
    expect(a.state.session.host).toEqual({ name: link.url, state: "ready", detail: null });
    expect(link.connections).toBe(1);
    expect(() => owner.host.pid()).toThrow(/ENOENT/);
  });

  test("a link cut after a write and before its reply leaves one line, and the model is told that it finished", async () => {
    await using host = await startRemoteHost(scheme);
    const link = await startBadLink(host.url);
    const owner = await startOwner({ "host.url": link.url, sandbox: "danger-full-access" });
    const thread = await owner.newThread();
    await thread.send("Append");
    const first = await owner.step(await owner.model.next(), 'store("ids", Array.from({ length: 500 }, (_, n) => n))');
    const written = () => link.connections === 1 && thread.items("commandExecution")[0]?.status === "completed";
    link.plan = (direction) => (direction === "toHost" && written() ? "cut" : undefined);
    const told = await owner.step(first, `await tools.exec_command({ cmd: "echo line >> log" }); ${IDLE}`);

    expect(told.lastOutput).toMatch(
      /^Script failed[^]*Finished, and not undone \(1\):\n- exec_command "echo line >> log"/,
    );
    expect((await owner.step(told, 'text(load("ids").length)')).lastOutput).toMatch(/Output:\n500$/);
    expect(readFileSync(path.join(owner.cwd, "log"), "utf8")).toBe("line\n");
    expect(thread.state.session).toMatchObject({ generation: 2, store: { type: "restored", from: 1 } });
  });

  test("a host that goes away is shown as such and retried, and a cell that is sent meanwhile waits for it", async () => {
    const first = await startRemoteHost(scheme);
    const owner = await startOwner({ "host.url": first.url });
    const thread = await owner.newThread();
    await thread.run('store("k", 1)');
    await first.kill();
    await thread.until(() => thread.state.session.host.detail?.includes("Cannot use the host"));
    expect(thread.state.session.host.state).toBe("connecting");

    const cell = thread.run('text(load("k"))');
    await using _second = await startRemoteHost(scheme, { port: first.port });
    expect(await cell).toMatchObject({ cellId: "g2:1", text: "1" });
  });

  test("a wrong token gives direct tools, not the bundled host; Test Connection with the right one brings cells back", async () => {
    await using host = await startRemoteHost(scheme, { token: "right" });
    let token = "wrong-token";
    const owner = await startOwner({ "host.url": host.url }, scratchFolders(), remote({ token: async () => token }));
    const thread = await owner.newThread();
    await thread.send("Go");
    expect((await owner.model.next()).toolNames).not.toContain("exec");
    await thread.until(() => thread.notices().length);
    expect(thread.notices()).toEqual([expect.stringMatching(/direct tools.*token/)]);
    expect(() => owner.host.pid()).toThrow(/ENOENT/);
    await expect(owner.client.request("host/test", {})).rejects.toThrow(/token/);

    token = "right";
    expect(await owner.client.request("host/test", {})).toMatchObject({ name: host.url, reportsStore: true });
    await thread.until(() => thread.state.session.host.state === "ready");
  });
});

test("a host that the person did not confirm gets no connection, and they are not asked again unprompted", async () => {
  await using host = await startRemoteHost("ws");
  const link = await startBadLink(host.url);
  const confirm = vi.fn<() => Promise<boolean>>(async () => false);
  const owner = await startOwner({ "host.url": link.url }, scratchFolders(), remote({ confirm }));
  const thread = await owner.newThread();
  await expect(thread.run("text(1)")).rejects.toThrow(/not been confirmed/);
  await expect(thread.run("text(1)")).rejects.toThrow(/not been confirmed/);
  expect([confirm.mock.calls, link.connections]).toEqual([[[link.url]], 0]);
});

test("changing the host moves each thread's store to it, and Test Connection leaves running cells alone", async () => {
  await using host = await startRemoteHost("grpc");
  const owner = await startOwner();
  const thread = await owner.newThread();
  await thread.run('store("k", "travels")');
  const running = await thread.start(IDLE);
  await owner.client.request("host/test", {});
  expect(thread.cell(running).status).toBe("inProgress");

  owner.configure({ "host.url": ` ${host.url.toUpperCase()}/ ` });
  expect(await thread.ended(running)).toMatchObject({ status: "lost" });
  expect(await thread.run('text(load("k"))')).toMatchObject({ cellId: "g2:1", text: "travels" });
  expect(thread.state.session.host.name).toBe(host.url);
});

/** How far a connection gets when the person says no, so that no socket is ever opened. */
async function refusalFor(settings) {
  const provider = chooseProvider(
    Settings.parse(settings),
    "none",
    remote({ confirm: async () => false }).remote,
    console,
  );
  return provider.connect(new AbortController().signal).catch(({ message }) => message);
}

test.each([
  ["ws://box.invalid:1", [], /clear text.*"box.invalid"/],
  ["grpc://box.invalid:1", ["other.invalid"], /clear text/],
  ["http://localhost.box.invalid:1", [], /clear text/],
  ["ws://box.invalid:1", [" Box.Invalid "], /not been confirmed/],
  ["wss://box.invalid", [], /not been confirmed/],
  ["ws://localhost:1", [], /not been confirmed/],
  ["box.invalid:1", [], /must be like ws:/],
])("%s with clear text allowed for %j: %s", async (url, names, refusal) => {
  expect(await refusalFor({ "host.url": url, "host.allowClearText": names })).toMatch(refusal);
});

test("a CA file that is missing, or is not PEM, is named before any connection is made", async () => {
  await using host = await startRemoteHost("ws");
  const link = await startBadLink(host.url);
  const owner = await startOwner({ "host.url": link.url, "host.caFile": "/no/such/ca.pem" });
  await expect(owner.client.request("host/test", {})).rejects.toThrow(/CA file cannot be read.*ca\.pem/);
  writeFileSync(path.join(owner.root, "ca.der"), Buffer.from([0x30, 0x82]));
  owner.configure({ "host.caFile": path.join(owner.root, "ca.der") });
  await expect(owner.client.request("host/test", {})).rejects.toThrow(/no certificate in PEM form/);
  expect(link.connections).toBe(0);
});
