import { Promise, TypeError } from "./intrinsics.ts";

type Settled = { index: unknown } & PromiseSettledResult<unknown>;

/** Results in the order that they settle. It watches every promise at once, before the first is asked for. */
export function as_settled(promises: Iterable<unknown>): AsyncGenerator<Settled> {
  const entries = promises instanceof Map ? [...promises] : [...promises].map((promise, index) => [index, promise]);
  const results: (Settled | undefined)[] = [];
  let wake: (() => void) | undefined;
  const add = (result: Settled): void => {
    results.push(result);
    wake?.();
  };
  for (const [index, promise] of entries) {
    Promise.resolve(promise).then(
      (value) => add({ index, status: "fulfilled", value }),
      (reason: unknown) => add({ index, status: "rejected", reason }),
    );
  }
  const count = entries.length;
  return (async function* () {
    for (let at = 0; at < count; at++) {
      if (at === results.length) await new Promise<void>((resolve) => (wake = resolve));
      yield results[at] as Settled;
      results[at] = undefined;
    }
  })();
}

export async function stream_settled(promises: Iterable<unknown>, each: unknown): Promise<void> {
  if (typeof each !== "function") throw new TypeError("stream_settled takes promises and a function.");
  for await (const result of as_settled(promises)) await each(result);
}
