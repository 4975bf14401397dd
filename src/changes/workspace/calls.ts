// What the owner and the worker thread that keeps the workspaces' files say to each other.
import type { Failure } from "../../base/errors.ts";
import type { Progress } from "./copying.ts";
import type { WorkspaceFiles } from "./workspace-files.ts";

export const WORKER_FILE = "files-worker.cjs";

/** Only a thread that has changed nothing for this long can lose the copies that its review needs. */
export const STALE_DAYS = 14;

/** A workspace, as the worker needs to know it. */
export interface Place {
  /** Tells apart the owners in one process. */
  key: string;
  /** `CODE_MODE_HOME`. */
  home: string;
  /** Its folder in `CODE_MODE_HOME`. */
  folder: string;
  roots: readonly string[];
  /** Folders to leave out of the index. */
  skipped: readonly string[];
  quotaBytes: number;
}

export type Method = {
  [Name in keyof WorkspaceFiles]: WorkspaceFiles[Name] extends (...args: never[]) => unknown ? Name : never;
}[keyof WorkspaceFiles];

export interface Call {
  id: number;
  place: Place;
  method: Method;
  input: unknown;
}

export type Reply = { id: number } & ({ result: unknown } | { error: Failure } | { progress: Progress });
