// Windows refuses to rename, replace or delete a file while a watcher or a virus scanner has it open. So do its disks
// when they are seen from WSL or over a network. Most programs let go within moments, so the change is tried again.

import { setTimeout as sleep } from "node:timers/promises";
import { codeOf } from "../base/errors.ts";

/** The first two may also be a lack of permission, which only waiting can tell from a held file. */
const REFUSALS = new Set(["EPERM", "EACCES", "EBUSY"]);
/** Short, since an edit of many files may wait this long for each. */
const PAUSES_MS = [10, 20, 40, 80, 160];

type Change = () => void;

/** Tries `change`, and then `instead`, each until it works or has had its pauses. Yields the length of each pause. */
function* tries(change: Change, instead: Change): Generator<number> {
  for (const each of [change, instead]) {
    for (const pause of PAUSES_MS) {
      try {
        return each();
      } catch (error) {
        if (!REFUSALS.has(codeOf(error) ?? "")) throw error;
      }
      yield pause;
    }
  }
  instead();
}

/** Makes a change that a held file may refuse. `instead` is another way to the same end, for one that stays held. */
export async function retryWhileHeld(change: Change, instead = change): Promise<void> {
  for (const pause of tries(change, instead)) await sleep(pause);
}

export function retryWhileHeldSync(change: Change, instead = change): void {
  for (const pause of tries(change, instead)) Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, pause);
}
