import type { Content } from "../src/protocol/content.ts";
import { HOST_LIMITS } from "../src/protocol/host/limits.ts";

// What the supervisor and a runner say to each other, as JSON arrays on the runner's stdio. `cell` numbers a cell
// within its runner, and `call` numbers a call within its cell, from 1.

/** The largest store value, with every character escaped, and room to spare. */
export const RUNNER_MESSAGE_CHARS: number = 2.25 * HOST_LIMITS.storeValueBytes;

/** Marks a line that holds the next message's `json` field as raw text, so that a large result needs no escaping. */
export const RAW_JSON_MARK = "=";

/** How often a runner with cells checks on them and reports. */
export const TICK_MS = 50;

export interface CellStart {
  source: string;
  /** Identifiers joined by commas. A call names its tool by its place in this list. */
  toolNames: string;
  memoryBytes: number;
  maxOpenCalls: number;
  /** Some of the store, which the cell then need not ask for. */
  values: [key: string, json: string][];
}

/** What a cell can ask the supervisor, blocking until the reply. Each reply is JSON text, or nothing for a missing key. */
export type Question = "load" | "keys" | "catalog";

export type ToCell =
  /** The next part of a result that is a string, which `resolve` ends. */
  | { type: "text"; call: number; text: string }
  | { type: "resolve"; call: number; json: string }
  | { type: "reject"; call: number; message: string }
  | { type: "reply"; json: string | undefined };

/** `toolNames` is left out when it is the same as in the previous `start`. */
type Start = { type: "start" } & Omit<CellStart, "toolNames"> & Partial<CellStart>;

export type ToRunner = { cell: number } & (ToCell | Start | { type: "stop" });

export type FromCell =
  | { type: "output"; content: Content; bytes: number }
  | { type: "notify"; text: string }
  | { type: "yield" }
  | { type: "call"; call: number; tool: number; inputJson: string | undefined }
  | { type: "ask"; question: Question; key: string }
  | { type: "writePart"; json: string }
  | { type: "write"; key: string; json: string | null }
  /** `commit` is false for a cell that was stopped at a limit. */
  | { type: "ended"; error: string | null; commit: boolean };

export type FromRunner =
  | ({ cell: number } & FromCell)
  /** The cell uses no more CPU. It follows `ended` or `stop`. */
  | { type: "released"; cell: number }
  /** Sent at each tick. `computing` lists the cells that used the CPU since the last one. */
  | { type: "alive"; computing: number[] }
  /** The runner holds memory or a thread that only its exit can free. It should get no more cells. */
  | { type: "retire" };
