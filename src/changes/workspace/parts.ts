import type { DatabaseSync } from "node:sqlite";
import type { Copies } from "./copies.ts";
import type { FileIndex } from "./file-index.ts";
import type { Findings } from "./findings.ts";
import type { Repository } from "./repository.ts";
import type { Watcher } from "./watcher.ts";

/** What a scan of one workspace works with. */
export interface ScanParts {
  database: DatabaseSync;
  index: FileIndex;
  copies: Copies;
  findings: Findings;
  watcher: Watcher;
  /** One for each root, whether or not git is used there. */
  repositories: readonly Repository[];
  /** Folders in the workspace that hold our own data, or the editor's. */
  skipped: ReadonlySet<string>;
  /** Lets other calls in, if a while has passed. It throws once the workspace is closed. */
  pause(): Promise<void> | undefined;
}

/** A transaction holds at most this much, which bounds both memory and another process's wait. */
export const BATCH = { differences: 1000, copies: 5000, bytes: 16 * 1024 * 1024 };
