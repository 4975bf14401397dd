import { CodeModeError, invalid } from "../../base/errors.ts";
import { fromContentItem } from "../../protocol/host/grpc.ts";
import type { CellId } from "../../protocol/ids.ts";
import type { CellOutcome, OfferedTool } from "../host.ts";
import type { CatalogSender } from "./grpc-catalog.ts";
import type { GrpcLink } from "./grpc-link.ts";
import { type GrpcService, type Watched, YIELD_TIME_MS } from "./grpc-service.ts";

/** What a cell uses of its session. */
export interface CellContext {
  sessionId: string;
  link: GrpcLink;
  service: GrpcService;
  /** Resolves once `arrived` returns true, or the session is over. It is asked after each event of the session. */
  waitForEvents(arrived: (notifications: number) => boolean): Promise<void>;
  /** For the failure of a request that nobody awaits. */
  failed: (error: unknown) => void;
}

interface Watcher {
  name: { case: "executionId" | "waitId"; value: string };
  flushed: boolean;
}

/**
 * One cell over gRPC, where requests and events travel on separate streams and may pass each other. The owner's id for
 * the cell is its execution id. The host's own id comes with `started`, and stays in here.
 */
export class GrpcCell {
  /** `cellClosed` has arrived on the session stream, and so have all of the cell's notifications and its commit. */
  closed = false;
  readonly #id: CellId;
  readonly #context: CellContext;
  /** Undefined if the cell never started. */
  readonly #hostId = Promise.withResolvers<string | undefined>();
  #watcher: Watcher | undefined;
  #flushNext = false;
  #waits = 0;
  /** What Terminate gave, which is the last outcome unless a watcher got that first. */
  #terminated: Promise<Watched | undefined> | undefined;

  constructor(id: CellId, context: CellContext) {
    this.#id = id;
    this.#context = context;
  }

  get watched(): boolean {
    return this.#watcher !== undefined;
  }

  execute(source: string, tools: readonly OfferedTool[], catalog: CatalogSender): Promise<CellOutcome> {
    const { sessionId, service } = this.#context;
    const offer = catalog.offer(tools);
    const request = { sessionId, executionId: this.#id, toolCallId: this.#id, source, yieldTimeMs: YIELD_TIME_MS };
    const settled = (hostId?: string): void => {
      offer.settled(hostId !== undefined);
      this.#hostId.resolve(hostId);
    };
    return this.#watch({ case: "executionId", value: this.#id }, async () => {
      const watched = await service.execute({ ...request, ...offer.fields }, settled).finally(settled);
      if (watched) return watched;
      throw invalid("An Execute ended with no outcome.");
    });
  }

  wait(): Promise<CellOutcome> {
    const { sessionId, service } = this.#context;
    const waitId = `${this.#id}/${++this.#waits}`;
    return this.#watch({ case: "waitId", value: waitId }, async () => {
      const request = { sessionId, cellId: await this.#hostId.promise, waitId, yieldTimeMs: YIELD_TIME_MS };
      const watched = (await this.#terminated) ?? (await service.wait(request));
      if (watched) return watched;
      throw new CodeModeError("not_found", `The host no longer has cell ${this.#id}. Run it again if that is safe.`);
    });
  }

  flush(): void {
    const { sessionId, link, failed } = this.#context;
    this.#flushNext = !this.#watcher;
    if (!this.#watcher || this.#watcher.flushed) return;
    this.#watcher.flushed = true;
    // If this arrives before the request that it names, the host keeps it until that comes.
    link.channel
      .unary(link.channel.codex.yieldObservation, { sessionId, observation: this.#watcher.name })
      .catch(failed);
  }

  async terminate(): Promise<void> {
    const { sessionId, link } = this.#context;
    await (this.#terminated ??= this.#hostId.promise.then(async (cellId) => {
      if (cellId === undefined) return undefined;
      const { cell } = await link.channel.unary(link.channel.codex.terminate, { sessionId, cellId });
      return cell.case === "liveCell" ? { outcome: cell.value } : undefined;
    }));
  }

  async #watch(name: Watcher["name"], send: () => Promise<Watched>): Promise<CellOutcome> {
    const watcher = (this.#watcher = { name, flushed: false });
    try {
      const sent = send();
      if (this.#flushNext) this.flush();
      const watched = await sent.catch(async (error: unknown) => {
        // A Terminate that overtook this watcher has taken the cell, and has its outcome.
        const last = await this.#terminated;
        if (last) return last;
        throw error;
      });
      const outcome = toOutcome(watched, watcher.flushed);
      await this.#context.waitForEvents((notifications) =>
        outcome.state === "yielded" ? notifications >= (watched.notifications ?? 0) : this.closed,
      );
      return outcome;
    } finally {
      this.#watcher = undefined;
    }
  }
}

function toOutcome({ outcome, byCell }: Watched, flushed: boolean): CellOutcome {
  const { state, contentItems } = outcome;
  const output = contentItems.map(fromContentItem);
  if (state.case === "completed") return { state: "completed", error: state.value.errorText ?? null, output };
  if (state.case === "terminated") return { state: "terminated", output };
  if (state.case === "yielded") return { state: "yielded", byCell: byCell ?? !flushed, output };
  throw invalid("An outcome has no state.");
}
