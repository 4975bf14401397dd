import { mkdtemp, rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { findCheckout } from "./checkout.ts";
import { Repository } from "./workspace/repository.ts";

/** A thread's first request waits for the answer. */
const TIMEOUT_MS = 1500;

/** For the repository around `folder`. Undefined if there is none, or if git cannot say in time. */
export async function hasUncommittedChanges(folder: string): Promise<boolean | undefined> {
  const checkout = findCheckout(folder);
  if (!checkout) return undefined;
  try {
    const scratch = await mkdtemp(join(tmpdir(), "code-mode-git-"));
    return await new Repository(checkout.top, scratch)
      .isDirty(AbortSignal.timeout(TIMEOUT_MS))
      .finally(() => rm(scratch, { recursive: true, force: true }));
  } catch {
    return undefined;
  }
}
