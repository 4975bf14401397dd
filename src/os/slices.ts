const SLICE_MS = 4;
/** What follows a job, such as the rest of its call, also runs before the loop turns, and is not on the clock. */
const SLICE_JOBS = 64;

interface Queue {
  readonly jobs: Set<() => void>;
  /** How many more may run before the loop turns. */
  room: number;
}

const newQueue = (): Queue => ({ jobs: new Set(), room: SLICE_JOBS });

/**
 * Finishing calls before beginning more keeps few in memory, where each one costs the garbage collector, and lets the
 * host work on their answers meanwhile.
 */
const queues = { finishing: newQueue(), other: newQueue(), beginning: newQueue() };
/** Set from a slice's first job until the loop turns. */
let deadline: number | undefined;

function isInTime(): boolean {
  if (deadline === undefined) setImmediate(nextSlice);
  const now = performance.now();
  return now <= (deadline ??= now + SLICE_MS);
}

function nextSlice(): void {
  deadline = undefined;
  for (const queue of Object.values(queues)) queue.room = SLICE_JOBS;
  for (const queue of Object.values(queues)) {
    for (const job of queue.jobs) {
      // Each queue moves in each slice, so that none starves.
      if (queue.room === 0 || (!isInTime() && queue.room < SLICE_JOBS)) break;
      job();
      queue.jobs.delete(job);
    }
  }
}

/**
 * Runs a short synchronous job, such as a few file calls, in its queue's order of arrival, with the event loop free
 * between slices of them. Handing a file call to the thread pool costs several times what the call does.
 */
export function inSlice<Result>(
  job: () => Result | Promise<Result>,
  name: keyof typeof queues = "other",
): Promise<Result> {
  const queue = queues[name];
  return new Promise((resolve, reject) => {
    const run = (): void => {
      queue.room--;
      try {
        resolve(job());
      } catch (error) {
        reject(error);
      }
    };
    if (isInTime() && queue.jobs.size === 0 && queue.room > 0) run();
    else queue.jobs.add(run);
  });
}
