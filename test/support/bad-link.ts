import { once } from "node:events";
import { type AddressInfo, connect, createServer, type Socket } from "node:net";
import { onTestFinished } from "vitest";

export type Fault = "cut" | "stall" | { delayMs: number } | undefined;

/** Decides what happens to each chunk, before it is passed on. */
export type FaultPlan = (direction: "toHost" | "toOwner", chunk: Buffer) => Fault;

/** A TCP proxy in front of a host on loopback. A stalled link stays open and carries nothing more, not even its end. */
export async function openBadLink(hostUrl: string) {
  const target = new URL(hostUrl);
  const sockets = new Set<Socket>();
  const link = {
    url: "",
    plan: (() => undefined) as FaultPlan,
    connections: 0,
    cut: () => sockets.forEach((socket) => socket.destroy()),
    [Symbol.dispose]() {
      link.cut();
      server.close();
    },
  };

  const server = createServer({ noDelay: true }, (owner) => {
    const host = connect({ host: "127.0.0.1", port: Number(target.port), noDelay: true });
    const cut = () => [owner, host].forEach((socket) => socket.destroy());
    let stalled = false;
    link.connections++;
    for (const [from, to, direction] of [
      [owner, host, "toHost"],
      [host, owner, "toOwner"],
    ] as const) {
      let inOrder = Promise.resolve();
      sockets.add(from);
      from.on("error", () => {});
      from.on("close", () => {
        sockets.delete(from);
        if (!stalled) void inOrder.then(() => to.end());
      });
      from.on("data", (chunk) => {
        const fault = stalled ? "stall" : link.plan(direction, chunk);
        stalled = fault === "stall";
        if (fault === "cut") cut();
        if (typeof fault === "string") return;
        const due = fault && new Promise((resolve) => setTimeout(resolve, fault.delayMs));
        inOrder = Promise.all([inOrder, due]).then(() => void to.write(chunk));
      });
    }
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  link.url = `${target.protocol}//127.0.0.1:${(server.address() as AddressInfo).port}`;
  return link;
}

/** One that ends with the test. */
export async function startBadLink(hostUrl: string) {
  const link = await openBadLink(hostUrl);
  onTestFinished(() => link[Symbol.dispose]());
  return link;
}
