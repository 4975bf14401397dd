import { HOST_LIMITS, mebibytes, MIB } from "../../src/protocol/host/limits.ts";
import { Batch, lineLink } from "../../src/protocol/host/link.ts";
import { RAW_JSON_MARK, RUNNER_MESSAGE_CHARS, TICK_MS } from "../runner-messages.ts";
import type { CellStart, FromRunner, ToRunner } from "../runner-messages.ts";
import { IsolatePool } from "./isolate-pool.ts";
import { memoryWatch } from "./memory-watch.ts";
import { dropPermissions } from "./permissions.ts";
import { RunningCell } from "./running-cell.ts";

/** A runner with no cells that holds more than this is replaced, which is the sure way to give the memory back. */
const BLOATED_BYTES = 256 * MIB;

/** An ordinary exit would wait for every isolate, and a busy one never finishes. */
function exitNow(): void {
  process.kill(process.pid, "SIGKILL");
}

function crash(why: string): void {
  process.stderr.write(`${why}\n`, exitNow);
}

/** Runs cells for the supervisor on stdio, until that closes. */
export function main(): void {
  // Created first, so that an isolate is prepared on its own thread while this thread loads Node's streams.
  const isolates = new IsolatePool();
  const link = lineLink(process.stdin, process.stdout, RUNNER_MESSAGE_CHARS);
  dropPermissions();
  process.on("uncaughtException", (error) => crash(`${error.stack}`));

  const outbox = new Batch<FromRunner>(setImmediate, (messages) => link.send(JSON.stringify(messages)));
  const cells = new Map<number, RunningCell>();
  const chargeMemory = memoryWatch();
  let ticker: NodeJS.Timeout | undefined;

  function tick(): void {
    const computing = [...cells].filter(([, cell]) => cell.tick());
    if (cells.size > 0) outbox.add({ type: "alive", computing: computing.map(([id]) => id) });
    chargeMemory(cells.values(), computing.length === 1 ? computing[0]?.[1] : undefined)?.outOfMemory();
    isolates.topUp(cells.size);

    const held = process.memoryUsage.rss();
    const { runnerMemoryBytes } = HOST_LIMITS;
    if (held > runnerMemoryBytes) crash(`It is out of memory, past its limit of ${mebibytes(runnerMemoryBytes)}.`);
    if (cells.size > 0) return;
    if (held > BLOATED_BYTES) outbox.add({ type: "retire" });
    clearInterval(ticker);
    ticker = undefined;
  }

  async function drained(): Promise<void> {
    await new Promise(setImmediate);
    // An empty write is done once all the earlier ones are.
    await new Promise((resolve) => process.stdout.write("", resolve));
  }

  function start(id: number, request: CellStart): void {
    const cell = new RunningCell(request, isolates, {
      send: (event, chars) => outbox.add({ cell: id, ...event }, chars),
      drained,
      released() {
        cells.delete(id);
        outbox.add({ type: "released", cell: id });
      },
      retire: () => outbox.add({ type: "retire" }),
    });
    cells.set(id, cell);
    ticker ??= setInterval(tick, TICK_MS);
    void cell.start();
  }

  let rawJson: string | undefined;
  let toolNames = "";
  link.listen((text) => {
    if (text.startsWith(RAW_JSON_MARK)) {
      rawJson = text.slice(RAW_JSON_MARK.length);
      return;
    }
    for (const message of JSON.parse(text) as ToRunner[]) {
      if (rawJson !== undefined && "json" in message) message.json = rawJson;
      rawJson = undefined;
      if (message.type === "start")
        start(message.cell, { ...message, toolNames: (toolNames = message.toolNames ?? toolNames) });
      else if (message.type === "stop") cells.get(message.cell)?.stop();
      else cells.get(message.cell)?.receive(message);
    }
  }, exitNow);
}
