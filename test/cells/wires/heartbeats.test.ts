import { describe, expect, test } from "vitest";
import { gate } from "../../host/harness.ts";
import { startRemoteHost } from "../../support/remote-host.ts";
import { connectTo, relayTo, SCHEMES } from "./support.ts";

const heartbeat = { intervalMs: 50, timeoutMs: 1000 };

describe.each(SCHEMES)("over %s", (scheme) => {
  test.concurrent("both ends notice a silent stall, and the owner loses its session once", async () => {
    await using host = await startRemoteHost(scheme, { heartbeat });
    using relay = await relayTo(host.port);
    await using connection = await connectTo(`${scheme}://127.0.0.1:${relay.port}`, {}, { heartbeat });
    const held = gate();
    const session = await connection.open({ held: held.tool });
    const cell = session.start("await tools.held()");
    await held.reached;
    relay.stall();
    await expect(cell.first).rejects.toMatchObject({ code: "host_lost", message: expect.stringContaining("silent") });
    await relay.hostClosed;
    expect([session.losses.length, relay.sockets.length]).toEqual([1, 1]);
  });

  test.concurrent("a link with nothing to say stays up", async () => {
    await using host = await startRemoteHost(scheme, { heartbeat });
    await using connection = await connectTo(host.url, {}, { heartbeat });
    const source = `await new Promise((resolve) => setTimeout(resolve, ${2 * heartbeat.timeoutMs})); text("here")`;
    expect(await (await connection.open()).texts(source)).toEqual(["here"]);
  });

  test.concurrent("a message that takes longer than the timeout to cross a slow link gets there, each way", async () => {
    await using host = await startRemoteHost(scheme, { heartbeat });
    using relay = await relayTo(host.port, 3e6);
    await using connection = await connectTo(`${scheme}://127.0.0.1:${relay.port}`, {}, { heartbeat });
    const session = await connection.open({ large: () => "x".repeat(6e6) });
    expect((await session.texts("text(await tools.large())"))[0]).toHaveLength(6e6);
  });
});
