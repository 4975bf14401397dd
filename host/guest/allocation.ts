import { HOST_LIMITS } from "../../src/protocol/host/limits.ts";
import { ask, tell } from "./bridge.ts";
import { apply } from "./intrinsics.ts";

const ELEMENT_BYTES = 8;

function stop(why: "outOfMemory" | "tooManyEntries"): void {
  tell(why);
  ask("park");
}

/**
 * Limits the size of a `Map` or `Set`. Adding to a very large one is slow (each entry misses the processor's caches),
 * so one that grows without end would take many seconds to reach the cell's memory limit.
 */
export function guardCollections(): void {
  // oxlint-disable typescript/unbound-method -- Each is applied to its own receiver.
  const { set } = Map.prototype;
  const { add } = Set.prototype;
  // oxlint-enable typescript/unbound-method
  const { collectionEntries, stringCollectionEntries } = HOST_LIMITS;

  function check({ size }: { size: number }, key: unknown): void {
    if (size > (typeof key === "string" ? stringCollectionEntries : collectionEntries)) stop("tooManyEntries");
  }

  Map.prototype.set = function (this: Map<unknown, unknown>, key: unknown, value: unknown) {
    apply(set, this, [key, value]);
    check(this, key);
    return this;
  };

  Set.prototype.add = function (this: Set<unknown>, value: unknown) {
    apply(add, this, [value]);
    check(this, value);
    return this;
  };
}

/**
 * These built-ins make a whole array in one step that nothing can interrupt, and V8 aborts the process if it is too
 * long. So a cell is stopped before it asks for more elements than its memory holds, which spares the other
 * cells in its runner.
 */
export function guardAllocations(memoryBytes: number): void {
  const mostElements = memoryBytes / ELEMENT_BYTES;
  // oxlint-disable typescript/unbound-method -- Each is applied to its own receiver.
  const { fill } = Array.prototype;
  const { from } = Array;
  const { split } = String.prototype;
  // oxlint-enable typescript/unbound-method

  function claim(elements: unknown): void {
    if (typeof elements === "number" && elements >= mostElements) stop("outOfMemory");
  }

  Array.prototype.fill = function (this: unknown[], value: unknown, start?: number, end?: number) {
    const { length } = this;
    const place = (at: number): number => (at < 0 ? Math.max(length + at, 0) : Math.min(at, length));
    claim(place(end ?? length) - place(start ?? 0));
    return apply(fill, this, [value, start, end]) as unknown[];
  };

  Array.from = function (this: unknown, ...args: unknown[]) {
    claim((args[0] as ArrayLike<unknown> | undefined)?.length);
    return apply(from, this, args) as never[];
  };

  String.prototype.split = function (this: string, separator: unknown, limit?: number) {
    if (!(this.length >= mostElements) || (limit ?? Infinity) < mostElements) {
      return apply(split, this, [separator, limit]) as string[];
    }
    if (separator === "") claim(this.length);
    const pieces = apply(split, this, [separator, mostElements]) as string[];
    claim(pieces.length);
    return pieces;
  };
}
