import { connect, createServer } from "node:net";
import { describe, expect, test, vi } from "vitest";
import { splice } from "../../src/sandbox/network/sockets.ts";
import { IDLE, scratchFolders, startOwner } from "../support/owner.ts";
import { startRemoteHost } from "../support/remote-host.ts";
import { serve } from "../support/servers.ts";

const UNTIL_GO =
  'while (!(await tools.list_files({ glob: "go" })).length) await new Promise((go) => setTimeout(go, 20));';

/** Hands connections to the ports in turn, and knows nothing of their health. */
function balance(ports: number[]) {
  let turn = 0;
  return serve(createServer((client) => splice(client, connect(ports[turn++ % ports.length], "127.0.0.1"))));
}

// Over gRPC, an owner learns of a drain at its next heartbeat.
const heartbeat = { intervalMs: 200, timeoutMs: 12_000 };
const remote = { confirm: async () => true, token: async () => undefined, heartbeat };

const statusOf = async (port: number, path: string) => (await fetch(`http://127.0.0.1:${port}${path}`)).status;

describe.each(["ws", "grpc"] as const)("on %s", (scheme) => {
  const ownerOf = async (...ports: number[]) =>
    startOwner({ "host.url": `${scheme}://127.0.0.1:${await balance(ports)}` }, scratchFolders(), { remote });

  test("a draining host lets its cell end, its threads move with their stores, and it exits", async () => {
    await using first = await startRemoteHost(scheme);
    await using second = await startRemoteHost(scheme);
    const owner = await ownerOf(first.port, second.port);
    const [idle, busy] = [await owner.newThread(), await owner.newThread()];
    await idle.run('store("who", "idle")');
    await busy.start(`${UNTIL_GO} store("who", "busy")`);
    await busy.until(() => busy.items("toolCall").length);

    const exited = first.drain();
    await idle.until(() => idle.state.session.generation === 2);
    expect([await statusOf(first.port, "/readyz"), await statusOf(first.port, "/healthz")]).toEqual([503, 200]);
    expect(await idle.run('text(load("who"))')).toMatchObject({ cellId: "g2:1", text: "idle" });
    expect(busy.state.session.generation).toBe(1);

    owner.write("go", "");
    expect(await busy.ended("1")).toMatchObject({ status: "completed" });
    expect(await exited).toBe(0);
    expect(await busy.run('text(load("who"))')).toMatchObject({ cellId: "g2:1", text: "busy" });
    expect(first.logs()).toMatchObject([
      { level: "info", message: "Listening.", url: first.url },
      { message: "Draining.", sessions: 2, cells: 1 },
      { message: "Drained.", sessions: 0 },
    ]);
  });

  test("the model gets the output of a cell that ended unwatched as its session moved", async () => {
    await using first = await startRemoteHost(scheme);
    await using second = await startRemoteHost(scheme);
    const owner = await ownerOf(first.port, second.port);
    const thread = await owner.newThread();
    const turn = await thread.send("Work it out");
    (await owner.step(await owner.model.next(), `text("begun"); yield_control(); ${UNTIL_GO} text(6 * 7)`)).say(
      "It runs.",
    );
    await turn.outcome;

    const exited = first.drain();
    await thread.until(() => thread.state.session.host.detail);
    owner.write("go", "");
    await exited;
    await thread.send("And?");
    expect(JSON.stringify((await owner.model.next()).body.input)).toMatch(/Cell 1, .* has ended.*Output:\\n42.*And\?/);
  });

  test("a cell that outlasts the drain is lost, and says so", async () => {
    await using host = await startRemoteHost(scheme, { args: ["--drain-timeout=100"] });
    const thread = await (await ownerOf(host.port)).newThread();
    await thread.start(`text("running"); ${IDLE}`);
    await thread.until(() => thread.cell("1")?.output.length);
    expect([await host.drain(), (await thread.ended("1"))?.status]).toEqual([0, "lost"]);
    expect(host.logs().at(-1)).toMatchObject({ level: "warn", cells: 1 });
  });

  test("a full host sends a new session to another, and keeps those that it has", async () => {
    await using small = await startRemoteHost(scheme, { args: ["--max-sessions=1"] });
    await using spare = await startRemoteHost(scheme);
    const owner = await ownerOf(small.port, small.port, spare.port);
    const [early, late] = [await owner.newThread(), await owner.newThread()];
    await early.run('store("n", 1)');
    expect(await statusOf(small.port, "/readyz")).toBe(503);
    expect((await late.run("text(2)")).text).toBe("2");
    expect(await early.run('text(load("n"))')).toMatchObject({ cellId: "2", text: "1" });
  });

  test("when every host stays full, the cell is refused with the reason", async () => {
    await using small = await startRemoteHost(scheme, { args: ["--max-sessions=1"] });
    const owner = await ownerOf(small.port);
    const [early, late] = [await owner.newThread(), await owner.newThread()];
    await early.run("text(1)");
    const refused = late.run("text(2)");
    await late.until(() => late.state.session.host.detail);
    using _ = vi.spyOn(Date, "now").mockReturnValue(Date.now() + 16_000);
    await expect(refused).rejects.toThrow("at its limit of 1 sessions");
  });
});
