// A host that runs cells in the test's own process. `memory-host.fast.ts` holds it to the real host's contract.
// It isolates nothing, takes plain JavaScript only, and cannot stop a busy loop: tests of those use the real host.
import { clearTimeout, setImmediate, setTimeout } from "node:timers";
import { compileFunction } from "node:vm";
import { CodeModeError } from "../../src/base/errors.ts";
import type {
  CallResult,
  CellOutcome,
  ExecuteRequest,
  HostConnection,
  HostProvider,
  HostSession,
  SessionListener,
  StoreValue,
} from "../../src/cells/host.ts";
import type { Content } from "../../src/protocol/content.ts";
import { HOST_LIMITS } from "../../src/protocol/host/limits.ts";
import type { CallId, CellId } from "../../src/protocol/ids.ts";

/** Taken before any test fakes the clock, since a real host has a clock of its own. */
const clock = { setTimeout, clearTimeout, setImmediate };
/** What a host sends arrives in a later turn of the event loop, in order. */
const send = (deliver: () => void) => void clock.setImmediate(deliver);

const show = (value: unknown) => (typeof value === "string" ? value : (JSON.stringify(value) ?? String(value)));

function describeError(error: unknown) {
  const line = /\bcell:(\d+)/.exec((error as Error)?.stack ?? "")?.[1];
  return error instanceof Error ? `${String(error)}${line ? `\n    at line ${line}` : ""}` : show(error);
}

interface Cell {
  unread: Content[];
  timers: NodeJS.Timeout[];
  /** Why the next watcher should not wait, apart from unread output. */
  yielded?: "byCell" | "flushed";
  ending?: { state: "completed"; error: string | null } | { state: "terminated" };
  watcher?: PromiseWithResolvers<CellOutcome>;
}

class MemorySession implements HostSession {
  readonly #listener: SessionListener;
  /** A deleted key has null. */
  readonly #store = new Map<string, string | null>();
  readonly #cells = new Map<CellId, Cell>();
  readonly #calls = new Map<CallId, (result: CallResult) => void>();
  #lastCall = 0;
  /** What every request is refused with, once the session is over. */
  #refusal: CodeModeError | undefined;

  constructor(listener: SessionListener) {
    this.#listener = listener;
  }

  async execute(request: ExecuteRequest) {
    if (this.#refusal) throw this.#refusal;
    if (request.source.length > HOST_LIMITS.sourceBytes) throw new CodeModeError("limit_exceeded", "It is too long.");
    if (this.#cells.size === HOST_LIMITS.sessionCells) throw new CodeModeError("overloaded", "Too many cells run.");
    const cell: Cell = { unread: [], timers: [] };
    this.#cells.set(request.cellId, cell);
    send(() => void (cell.ending ?? this.#evaluate(request, cell)));
    return this.wait(request.cellId);
  }

  async wait(cellId: CellId) {
    const cell = this.#cells.get(cellId);
    if (!cell) throw this.#refusal ?? new CodeModeError("not_found", `There is no cell ${cellId}.`);
    cell.watcher = Promise.withResolvers();
    this.#change(cellId, () => {});
    return cell.watcher.promise;
  }

  flush(cellId: CellId) {
    this.#change(cellId, (cell) => (cell.yielded ??= "flushed"));
  }

  async terminate(cellId: CellId) {
    this.#change(cellId, (cell) => (cell.ending = { state: "terminated" }));
  }

  answer(callId: CallId, result: CallResult) {
    send(() => this.#calls.get(callId)?.(result));
  }

  async restore(values: readonly StoreValue[]) {
    if (this.#refusal) throw this.#refusal;
    for (const { key, json } of values) this.#store.set(key, json);
  }

  async shutdown() {
    this.#refusal ??= new CodeModeError("not_found", "The session was shut down.");
    for (const cellId of this.#cells.keys()) await this.terminate(cellId);
  }

  lose(cause: CodeModeError) {
    if (this.#refusal) return;
    this.#refusal = cause;
    this.#listener.lost(cause);
    for (const [cellId, cell] of this.#cells) {
      void this.terminate(cellId);
      this.#cells.delete(cellId);
      cell.watcher?.reject(cause);
    }
  }

  /** Changes a cell unless it has ended, and then gives its watcher any news. */
  #change(cellId: CellId, change: (cell: Cell) => void) {
    const cell = this.#cells.get(cellId);
    if (!cell) return;
    if (!cell.ending) change(cell);
    if (cell.ending) cell.timers.forEach(clock.clearTimeout);
    send(() => {
      const { watcher, ending, yielded, unread } = cell;
      if (!watcher || !(ending || yielded || unread.length > 0)) return;
      cell.watcher = cell.yielded = undefined;
      if (ending) this.#cells.delete(cellId);
      watcher.resolve({ output: unread.splice(0), ...(ending ?? { state: "yielded", byCell: yielded === "byCell" }) });
    });
  }

  async #evaluate({ cellId, source, tools }: ExecuteRequest, cell: Cell) {
    const listener = this.#listener;
    const whileRunning = (act: (cell: Cell) => void) => this.#change(cellId, act);
    const print = (piece: Content) => whileRunning(({ unread }) => unread.push(piece));
    const [atStart, writes] = [new Map(this.#store), new Map<string, string | null>()];

    const call = (tool: string, input: unknown) =>
      new Promise<CallResult>((resolve) => {
        const callId = String(++this.#lastCall) as CallId;
        this.#calls.set(callId, (result) => whileRunning(() => resolve(result)));
        whileRunning(() => listener.called({ callId, cellId, tool, inputJson: JSON.stringify(input) }));
      }).then((result) => ("json" in result ? JSON.parse(result.json) : Promise.reject(new Error(result.error))));
    const globals = {
      tools: Object.fromEntries(tools.map(({ name }) => [name, (input: unknown) => call(name, input)])),
      text: (value: unknown) => print({ type: "text", text: show(value) }),
      image: (image: string | { image_url: string }, detail?: "low" | "high") =>
        print({ type: "image", url: typeof image === "string" ? image : image.image_url, ...(detail && { detail }) }),
      notify: (value: unknown) => whileRunning(() => listener.notified(cellId, show(value))),
      yield_control: () => whileRunning(() => (cell.yielded = "byCell")),
      store: Object.assign((key: string, value: unknown) => void writes.set(key, JSON.stringify(value)), {
        delete: (key: string) => void writes.set(key, null),
      }),
      load(key: string) {
        const json = writes.has(key) ? writes.get(key) : atStart.get(key);
        return json ? JSON.parse(json) : undefined;
      },
      setTimeout: (run: () => void, ms?: number) => cell.timers.push(clock.setTimeout(run, ms)),
      clearTimeout: (id: number) => clock.clearTimeout(cell.timers[id - 1]),
    };

    let error: string | null = null;
    try {
      const body = `return (async () => { ${source}\n})()`;
      await compileFunction(body, Object.keys(globals), { filename: "cell" })(...Object.values(globals));
    } catch (thrown) {
      error = describeError(thrown);
    }
    whileRunning(() => {
      const commit = Array.from(writes, ([key, json]) => ({ key, json }));
      for (const { key, json } of commit) this.#store.set(key, json);
      if (commit.length > 0) listener.committed(cellId, commit);
      cell.ending = { state: "completed", error };
    });
  }
}

export class MemoryHost implements HostProvider {
  readonly name = "in memory";
  /** While false, connecting fails as it does when the host's binary is missing. */
  isInstalled = true;
  readonly #connections: HostConnection[] = [];

  async connect(): Promise<HostConnection> {
    if (!this.isInstalled) throw new CodeModeError("host_unavailable", "The host is not installed.");
    const sessions: MemorySession[] = [];
    const ended = Promise.withResolvers<CodeModeError>();
    let cause: CodeModeError | undefined;
    const connection: HostConnection = {
      reportsStore: true,
      ended: ended.promise,
      draining: new Promise(() => {}),
      async openSession(listener) {
        if (cause) throw cause;
        sessions.push(new MemorySession(listener));
        return sessions.at(-1)!;
      },
      async close() {
        cause ??= new CodeModeError("host_lost", "The host has ended.");
        for (const session of sessions) session.lose(cause);
        ended.resolve(cause);
      },
    };
    this.#connections.push(connection);
    return connection;
  }

  /** Loses every session, as the death of a host does. The next connection works. */
  lose() {
    for (const connection of this.#connections.splice(0)) void connection.close();
  }
}
