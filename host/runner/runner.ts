import { Batch, lineLink } from "../../src/protocol/host-link.ts";
import { RUNNER_MESSAGE_CHARS, TICK_MS } from "../runner-messages.ts";
import type { CellStart, FromRunner, ToRunner } from "../runner-messages.ts";
import { RunningCell } from "./running-cell.ts";
import { Sandboxes } from "./sandboxes.ts";

/** An ordinary exit would wait for every isolate, and a busy one never finishes. */
function die(): void {
  process.kill(process.pid, "SIGKILL");
}

/** With the addon loaded and the pipes open, a runner needs no right at all. */
function dropRights(): void {
  const permission = process.permission as NodeJS.ProcessPermission & { drop(scope: string): void };
  for (const scope of ["fs.read", "net", "child", "addon"]) {
    permission.drop(scope);
    if (permission.has(scope)) throw new Error(`A runner could not give up its ${scope} permission.`);
  }
}

/** Runs cells for the supervisor on stdio, until that closes. */
export function serveSupervisor(): void {
  const link = lineLink(process.stdin, process.stdout, RUNNER_MESSAGE_CHARS);
  dropRights();
  process.on("uncaughtException", (error) => process.stderr.write(`${error.stack}\n`, die));

  const outbox = new Batch<FromRunner>(setImmediate, (messages) => link.send(JSON.stringify(messages)));
  const sandboxes = new Sandboxes();
  const cells = new Map<number, RunningCell>();
  let ticker: NodeJS.Timeout | undefined;

  function tick(): void {
    if (cells.size === 0) {
      clearInterval(ticker);
      ticker = undefined;
      return sandboxes.topUp();
    }
    const computing = [...cells].filter(([, cell]) => cell.tick());
    outbox.add({ type: "alive", computing: computing.map(([id]) => id) });
  }

  async function drained(): Promise<void> {
    await new Promise(setImmediate);
    if (process.stdout.writableNeedDrain) await new Promise((resolve) => process.stdout.once("drain", resolve));
  }

  function start(id: number, request: CellStart): void {
    const cell = new RunningCell(request.memoryBytes, {
      sandboxes,
      send: (event, chars) => outbox.add({ cell: id, ...event }, chars),
      drained,
      released() {
        cells.delete(id);
        outbox.add({ type: "released", cell: id });
      },
      spoiled: () => outbox.add({ type: "spoiled" }),
    });
    cells.set(id, cell);
    ticker ??= setInterval(tick, TICK_MS);
    void cell.start(request);
  }

  link.listen((text) => {
    for (const message of JSON.parse(text) as ToRunner[]) {
      if (message.type === "start") start(message.cell, message);
      else if (message.type === "stop") cells.get(message.cell)?.stop();
      else cells.get(message.cell)?.receive(message);
    }
  }, die);
}
