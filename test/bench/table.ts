// What the benchmark's tables share.

export interface BenchOptions {
  /** Moves the sizes of the workloads, so that nothing can be tuned to one of them. */
  seed: number;
  /** Fewer samples. */
  quick: boolean;
}

export const range = <Item>(length: number, make: (n: number) => Item) => Array.from({ length }, (_, n) => make(n));

export function median(values: number[]) {
  const sorted = values.toSorted((one, other) => one - other);
  return (sorted[sorted.length >> 1] + sorted[(sorted.length - 1) >> 1]) / 2;
}

export async function time(work: () => unknown) {
  const began = performance.now();
  await work();
  return performance.now() - began;
}

/** Gives a function that moves a size by up to 5%, differently each time. */
export function sizesFor(seed: number) {
  let state = BigInt(seed);
  return (size: number) => {
    state = BigInt.asUintN(64, state * 6_364_136_223_846_793_005n + 1_442_695_040_888_963_407n);
    return Math.round(size * (0.95 + (0.1 * Number(state >> 32n)) / 2 ** 32));
  };
}

/** Each side's median. The sides take turns, in an order that changes, so that a slow spell falls on all of them. */
export async function takeTurns<Side>(sides: Side[], turns: number, sample: (side: Side) => Promise<number>) {
  const values = sides.map((): number[] => []);
  for (let turn = 0; turn < turns; turn++) {
    const order = [...sides.keys()];
    for (const at of turn % 2 ? order.reverse() : order) values[at].push(await sample(sides[at]));
  }
  return values.map(median);
}

export const ms = (value: number) => `${value.toFixed(value < 100 ? 2 : 0)} ms`;

export const print = (name: string, ...columns: string[]) =>
  console.log(name.padEnd(38) + columns.map((column) => column.padStart(14)).join(""));

export const verdict = (target: string, found: string, holds: boolean) =>
  console.log(`Target: ${target}. It is ${found}: ${holds ? "holds" : "MISSED"}.`);

/** Prints how many times faster we are over a table's rows, and judges that if there is a `target`. */
export function printMean(against: string, ratios: number[], target?: number) {
  const mean = Math.exp(ratios.reduce((sum, ratio) => sum + Math.log(ratio), 0) / ratios.length);
  if (target) verdict(`a geometric mean of ${target}x ${against}`, `${mean.toFixed(2)}x`, mean >= target);
  else console.log(`The geometric mean ${against} is ${mean.toFixed(2)}x.`);
}
