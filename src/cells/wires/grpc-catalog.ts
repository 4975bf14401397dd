import type { OfferedTool } from "../host.ts";
import type { ExecuteInit } from "./grpc-service.ts";

const FUNCTION_KIND = 1;

export interface CatalogOffer {
  fields: Pick<ExecuteInit, "enabledTools" | "catalogRevision">;
  /** Called once the Execute has started its cell or has failed. */
  settled(started: boolean): void;
}

/** Sends a session's tools only once, if the host keeps revisions. It allows for Executes that arrive out of order. */
export class CatalogSender {
  hostKeepsRevisions = false;
  #latest: { tools: readonly OfferedTool[]; revision: bigint; installed: boolean } | undefined;
  /** Executes in flight that name a revision without its tools. They would fail if a newer revision arrived first. */
  readonly #inFlight = new Set<object>();

  offer(tools: readonly OfferedTool[]): CatalogOffer {
    const definitions = (): CatalogOffer["fields"]["enabledTools"] =>
      tools.map(({ name, description }) => ({ name, description, toolName: { name }, kind: FUNCTION_KIND }));
    if (this.hostKeepsRevisions && tools.length > 0 && this.#latest?.tools !== tools && this.#inFlight.size === 0) {
      this.#latest = { tools, revision: (this.#latest?.revision ?? 0n) + 1n, installed: false };
    }
    const latest = this.#latest;
    if (latest?.tools !== tools) return { fields: { enabledTools: definitions() }, settled() {} };

    const fields = { catalogRevision: latest.revision, enabledTools: latest.installed ? [] : definitions() };
    if (latest.installed) this.#inFlight.add(fields);
    return {
      fields,
      settled: (started) => {
        this.#inFlight.delete(fields);
        latest.installed ||= started;
      },
    };
  }
}
