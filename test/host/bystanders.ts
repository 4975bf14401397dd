// What the tests of containment share.
import { connectTo } from "../cells/wires/support.ts";
import { startRemoteHost } from "../support/remote-host.ts";
import { gate, type startHost } from "./harness.ts";

type Host = Pick<Awaited<ReturnType<typeof startHost>>, "open">;

/** A session with a stored value and a cell that is running, held at a tool. */
export async function bystander(on: Host) {
  const held = gate();
  const session = await on.open({ held: held.tool, never: () => new Promise(() => {}) });
  await session.texts('store("mine", "whole")');
  const cell = session.run('await tools.held(); text("finished")');
  await held.reached;
  const release = () => (held.open(null), cell);
  const stored = async () => (await session.texts('text(load("mine"))')).join();
  return { ...session, release, stored };
}

/** A host with short timeouts. */
export async function hastyHost(...args: string[]) {
  const started = await startRemoteHost("ws", { args });
  return { ...started, open: (await connectTo(started.url)).open };
}

export const FINISHED = { state: "completed", error: null, texts: ["finished"] };
export const MEMORY = /memory limit of 512 MiB/;

export const UNHARMED = { cells: [FINISHED, FINISHED], stores: ["whole", "whole"] };

/** Gives the cell's error, and what became of a running cell and the store, in its own session and in another. */
export async function runBesideOthers(host: Host, source: string) {
  const [own, other] = [await bystander(host), await bystander(host)];
  const { error } = await own.run(source);
  const cells = [await own.release(), await other.release()];
  return { error, others: { cells, stores: [await own.stored(), await other.stored()] } };
}
