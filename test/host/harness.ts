import path from "node:path";
import { messageOf } from "../../src/base/errors.ts";
import type { CodeModeError } from "../../src/base/errors.ts";
import type { CellOutcome, HostConnection, HostSession, NestedCall, OfferedTool } from "../../src/cells/host.ts";
import { bundledHost } from "../../src/cells/hosts/bundled.ts";
import type { StoreWrite } from "../../src/protocol/host/store.ts";
import { CellId } from "../../src/protocol/ids.ts";

export const BIN_DIR = path.join(import.meta.dirname, "../../dist/bin");

/** Cell source that stays alive and uses no CPU. */
export const IDLE = "await new Promise((resolve) => setTimeout(resolve, 600_000));";

/** A tool's result, when it is JSON text already. */
export class RawJson {
  readonly json: string;
  constructor(json: string) {
    this.json = json;
  }
}

type Tools = Record<string, (input: any, call: NestedCall) => unknown>;

/** A cell's last outcome, with all the text that it printed. */
export interface Ended {
  state: string;
  error: string | null;
  texts: string[];
}

export const textsOf = ({ output }: CellOutcome) =>
  output.flatMap((piece) => (piece.type === "text" ? [piece.text] : []));

/** A session whose tools are plain functions. */
export async function openSession(
  connection: HostConnection,
  tools: Tools = {},
  describe = (name: string) => `About ${name}.`,
) {
  const offered: OfferedTool[] = Object.keys(tools).map((name) => ({ name, description: describe(name) }));
  const notifications: string[] = [];
  const commits: { cellId: string; writes: StoreWrite[] }[] = [];
  const losses: CodeModeError[] = [];
  let lastCell = 0;

  async function serve(call: NestedCall) {
    try {
      const result = await tools[call.tool](
        call.inputJson === undefined ? undefined : JSON.parse(call.inputJson),
        call,
      );
      wire.answer(call.callId, result instanceof RawJson ? result : { json: JSON.stringify(result ?? null) });
    } catch (error) {
      wire.answer(call.callId, { error: messageOf(error) });
    }
  }
  const wire: HostSession = await connection.openSession({
    called: (call) => void serve(call),
    notified: (_, text) => notifications.push(text),
    committed: (cellId, writes) => commits.push({ cellId, writes }),
    lost: (cause) => losses.push(cause),
  });

  /** Starts a cell. `first` is its first outcome. */
  function start(source: string) {
    const cellId = CellId.parse(String(++lastCell));
    const first = wire.execute({ cellId, source, tools: offered });
    /** Watches the cell to its end. */
    async function end(): Promise<Ended> {
      let outcome = await first;
      let texts = textsOf(outcome);
      while (outcome.state === "yielded") texts = texts.concat(textsOf((outcome = await wire.wait(cellId))));
      return { state: outcome.state, error: outcome.state === "completed" ? outcome.error : null, texts };
    }
    return { cellId, first, end };
  }
  const run = (source: string) => start(source).end();

  /** The text of a cell that must succeed. */
  async function texts(source: string) {
    const ended = await run(source);
    if (ended.error !== null) throw new Error(`The cell failed: ${ended.error}`);
    return ended.texts;
  }
  return { wire, start, run, texts, notifications, commits, losses };
}

/** The built host, through the real client. */
export async function startHost() {
  const logged: string[] = [];
  const record = (message: string) => void logged.push(message);
  const provider = bundledHost(BIN_DIR, { info: record, warn: record, error: record });
  const connection = await provider.connect(new AbortController().signal);
  return {
    connection,
    logged,
    pid: Number(/process (\d+)/.exec(logged.join())?.[1]),
    open: (tools?: Tools) => openSession(connection, tools),
    [Symbol.asyncDispose]: () => connection.close(),
  };
}

/** A tool that holds its calls until the test opens it. */
export function gate() {
  const [reached, opened] = [Promise.withResolvers<void>(), Promise.withResolvers<unknown>()];
  const tool = () => (reached.resolve(), opened.promise);
  return { tool, reached: reached.promise, open: opened.resolve };
}
