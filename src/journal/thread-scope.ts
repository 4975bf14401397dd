import type { ThreadSettings } from "../protocol/app/thread-options.ts";
import type { ThreadId } from "../protocol/ids.ts";
import type { ThreadContents } from "./contents.ts";
import type { Recorder } from "./recorder.ts";

/** What the parts of one writable thread share. It exists only once the thread is locked and fully loaded. */
export interface ThreadScope {
  readonly id: ThreadId;
  readonly recorder: Recorder;
  readonly contents: ThreadContents;
  readonly settings: () => ThreadSettings;
}
