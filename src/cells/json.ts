import { setImmediate } from "node:timers/promises";

/** About as many characters as take a millisecond or two to write. */
const PIECE = 262_144;
/** What a value costs beside its text, in characters. */
const OVERHEAD = 16;
const MAX_SPLIT_DEPTH = 8;

/** The counting stops once it is past a piece. */
function weightOf(value: unknown): number {
  if (typeof value === "string") return OVERHEAD + value.length;
  const pending = [value];
  let weight = OVERHEAD;
  while (pending.length > 0 && weight <= PIECE) {
    const next = pending.pop();
    if (typeof next === "string") weight += next.length;
    if (typeof next !== "object" || next === null) continue;
    const inner: unknown[] = Array.isArray(next) ? next : Object.values(next);
    weight += inner.length * OVERHEAD;
    if (weight <= PIECE) pending.push(...inner);
  }
  return weight;
}

const withoutBrackets = (value: string | unknown[]): string => JSON.stringify(value).slice(1, -1);

function* itemsOf(items: unknown[], depth: number): Generator<string> {
  for (let from = 0, to = 1; from < items.length; from = to++) {
    let weight = weightOf(items[from]);
    while (to < items.length && (weight += weightOf(items[to])) <= PIECE) to++;
    if (from > 0) yield ",";
    yield* to - from > 1 ? [withoutBrackets(items.slice(from, to))] : fragmentsOf(items[from], depth);
  }
}

function* fragmentsOf(value: unknown, depth: number): Generator<string> {
  if (depth > MAX_SPLIT_DEPTH || weightOf(value) <= PIECE) yield JSON.stringify(value ?? null);
  else if (typeof value === "string") {
    yield '"';
    // The halves of a surrogate pair that is cut in two are written as escapes, and meet again.
    for (let at = 0; at < value.length; at += PIECE) yield withoutBrackets(value.slice(at, at + PIECE));
    yield '"';
  } else if (Array.isArray(value)) {
    yield "[";
    yield* itemsOf(value, depth + 1);
    yield "]";
  } else {
    yield "{";
    const fields = Object.entries(value as object).filter(([, field]) => field !== undefined);
    for (const [index, [key, field]] of fields.entries()) {
      yield `${index > 0 ? "," : ""}${JSON.stringify(key)}:`;
      yield* fragmentsOf(field, depth + 1);
    }
    yield "}";
  }
}

/** `JSON.stringify` for plain data, with the event loop free between the pieces of a large value. */
export async function toJson(value: unknown): Promise<string> {
  if (weightOf(value) <= PIECE) return JSON.stringify(value ?? null);
  let [json, pausedAt] = ["", 0];
  for (const fragment of fragmentsOf(value, 0)) {
    json += fragment;
    if (json.length - pausedAt < PIECE) continue;
    pausedAt = json.length;
    await setImmediate();
  }
  return json;
}
