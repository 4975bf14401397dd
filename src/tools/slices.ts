const SLICE_MS = 4;

const queue = new Set<() => void>();

function runSlice(): void {
  const deadline = performance.now() + SLICE_MS;
  for (const job of queue) {
    if (performance.now() > deadline) return void setImmediate(runSlice);
    job();
    queue.delete(job);
  }
}

/**
 * Runs a few synchronous file calls, in order of arrival, with the event loop free between slices of them.
 * Handing such a call to the thread pool costs several times what the call does.
 */
export function inSlice<Result>(job: () => Result): Promise<Result> {
  return new Promise((resolve, reject) => {
    if (queue.size === 0) setImmediate(runSlice);
    queue.add(() => {
      try {
        resolve(job());
      } catch (error) {
        reject(error);
      }
    });
  });
}
