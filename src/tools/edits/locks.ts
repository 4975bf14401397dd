/** Shared by every thread, as the files are. */
const newest = new Map<string, Promise<void>>();

/** Runs `job` once every earlier job on any of these paths has ended. All are claimed at once, so none can deadlock. */
export async function withPaths<Result>(paths: readonly string[], job: () => Promise<Result>): Promise<Result> {
  const earlier = paths.flatMap((path) => newest.get(path) ?? []);
  const { promise: ended, resolve: end } = Promise.withResolvers<void>();
  for (const path of paths) newest.set(path, ended);
  try {
    await Promise.all(earlier);
    return await job();
  } finally {
    for (const path of paths) if (newest.get(path) === ended) newest.delete(path);
    end();
  }
}
