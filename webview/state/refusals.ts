import { computed, effect, type ReadonlySignal, type Signal } from "@preact/signals";
import type { ErrorCode, Failure } from "../../src/base/errors.ts";
import type { HostStatus } from "../../src/protocol/app/thread.ts";
import type { OpenThread } from "./open-thread.ts";

interface Circumstances {
  host: ReadonlySignal<HostStatus | null>;
  thread: ReadonlySignal<OpenThread | null>;
}

/** The state that each kind of refusal is about. Other kinds are about the request itself. */
const CAUSES: Partial<Record<ErrorCode, (now: Circumstances) => unknown>> = {
  host_unavailable: ({ host }) => host.value,
  host_lost: ({ host }) => host.value?.state === "ready",
  thread_locked: ({ thread }) => [thread.value?.access.value, thread.value?.isWorking.value],
  conflict: ({ thread }) => thread.value?.access.value === "archived",
};

/** Takes a refusal away as soon as the state that it was about changes, so that its banner cannot outlive its cause. */
export function dropWhenOutdated(refusal: Signal<Failure | null>, circumstances: Circumstances): void {
  effect(() => {
    const read = refusal.value && CAUSES[refusal.value.code];
    if (!read) return undefined;
    const cause = computed(() => JSON.stringify(read(circumstances)));
    const whenRefused = cause.peek();
    return cause.subscribe((now) => {
      if (now !== whenRefused) refusal.value = null;
    });
  });
}
