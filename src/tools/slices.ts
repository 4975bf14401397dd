const SLICE_MS = 4;
/** What follows a job, such as the rest of its call, also runs before the loop turns, and is not on the clock. */
const SLICE_JOBS = 128;

/** Finishing calls before beginning more keeps few in memory, and lets the host work on their answers meanwhile. */
const queues = { finishing: new Set<() => void>(), other: new Set<() => void>() };
let isScheduled = false;

function runSlice(): void {
  const deadline = performance.now() + SLICE_MS;
  for (const queue of [queues.finishing, queues.other]) {
    let room = SLICE_JOBS;
    for (const job of queue) {
      if (room-- === 0) break;
      job();
      queue.delete(job);
      if (performance.now() > deadline) break;
    }
  }
  isScheduled = queues.finishing.size + queues.other.size > 0;
  if (isScheduled) setImmediate(runSlice);
}

/**
 * Runs a few synchronous file calls, in their queue's order of arrival, with the event loop free between slices of
 * them. Handing such a call to the thread pool costs several times what the call does.
 */
export function inSlice<Result>(job: () => Result, queue: keyof typeof queues = "other"): Promise<Result> {
  return new Promise((resolve, reject) => {
    if (!isScheduled) setImmediate(runSlice);
    isScheduled = true;
    queues[queue].add(() => {
      try {
        resolve(job());
      } catch (error) {
        reject(error);
      }
    });
  });
}
