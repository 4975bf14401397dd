import { fail } from "./syntax.ts";

const MAX_STEPS = 1_000_000;

export type Keywords = Map<string, Value>;
export type Callable = (args: Value[], keywords: Keywords) => Value;
/** `null` is None, and a frozen array is a tuple. */
export type Value = null | boolean | number | string | Value[] | Map<Value, Value> | Callable;

/** Bounds time and memory together: each step, and each element that is made or read, is paid for. */
export class StepBudget {
  #left = MAX_STEPS;

  spend(steps: number): void {
    if ((this.#left -= steps) < 0) fail(`This file takes more than ${MAX_STEPS} steps. Shorten its loops and lists.`);
  }

  /** Spends the steps for one pass over a value, not counting what its elements hold, and returns the value. */
  charge<Sized extends Value>(value: Sized): Sized {
    if (typeof value === "string") this.spend(value.length / 8);
    else if (Array.isArray(value)) this.spend(value.length);
    else if (value instanceof Map) this.spend(value.size);
    return value;
  }
}

export const tuple = (items: Value[]): Value[] => Object.freeze(items) as Value[];

export function typeOf(value: Value): string {
  if (value === null) return "NoneType";
  if (Array.isArray(value)) return Object.isFrozen(value) ? "tuple" : "list";
  if (value instanceof Map) return "dict";
  return typeof value === "boolean" ? "bool" : typeof value === "number" ? "int" : typeof value;
}

export function isTrue(value: Value): boolean {
  if (Array.isArray(value)) return value.length > 0;
  return value instanceof Map ? value.size > 0 : Boolean(value);
}

const expected = (what: string, value: Value | undefined): never =>
  fail(`Expected ${what}, not ${value === undefined ? "nothing" : typeOf(value)}.`);

export const asString = (value: Value | undefined): string =>
  typeof value === "string" ? value : expected("a string", value);
export const asInt = (value: Value | undefined): number =>
  typeof value === "number" ? value : expected("an int", value);
export const asList = (value: Value): Value[] =>
  Array.isArray(value) && !Object.isFrozen(value) ? value : expected("a list", value);
export const asKey = (value: Value | undefined): Value =>
  value === undefined || (typeof value === "object" && value !== null)
    ? expected("a string or an int as a key", value)
    : value;

/** A copy of what a loop over the value would give. */
export function itemsOf(value: Value | undefined, budget: StepBudget): Value[] {
  if (Array.isArray(value)) return [...budget.charge(value)];
  return value instanceof Map ? [...budget.charge(value).keys()] : expected("a list, a tuple or a dict", value);
}

export function equal(a: Value | undefined, b: Value | undefined, budget: StepBudget): boolean {
  budget.spend(typeof a === "string" ? 1 + a.length / 8 : 1);
  if (Array.isArray(a) && Array.isArray(b))
    return typeOf(a) === typeOf(b) && a.length === b.length && a.every((item, at) => equal(item, b[at], budget));
  if (a instanceof Map && b instanceof Map)
    return a.size === b.size && a.entries().every(([key, item]) => equal(item, b.get(key), budget));
  return a === b;
}

export function compare(a: Value, b: Value, budget: StepBudget): number {
  budget.spend(1);
  if (typeof a === "string") return budget.charge(a) < asString(b) ? -1 : Number(a !== b);
  if (!Array.isArray(a) || !Array.isArray(b)) return asInt(a) - asInt(b);
  const at = a.findIndex((item, index) => !equal(item, b[index], budget));
  return at < 0 || at >= b.length ? a.length - b.length : compare(a[at] ?? null, b[at] ?? null, budget);
}

export function repr(value: Value, budget: StepBudget): string {
  const show = (item: Value): string => budget.charge(repr(item, budget));
  budget.spend(1);
  if (value === null) return "None";
  if (typeof value === "boolean") return value ? "True" : "False";
  if (typeof value === "function") return "<function>";
  if (value instanceof Map) return `{${[...value].map((entry) => entry.map(show).join(": ")).join(", ")}}`;
  if (!Array.isArray(value)) return JSON.stringify(budget.charge(value));
  const items = value.map(show).join(", ");
  return Object.isFrozen(value) ? `(${items}${value.length === 1 ? "," : ""})` : `[${items}]`;
}

export const str = (value: Value, budget: StepBudget): string =>
  typeof value === "string" ? budget.charge(value) : repr(value, budget);

/** Matches a call's arguments to parameter names. One that was not given is undefined. */
export function bind(
  name: string,
  parameters: readonly string[],
  args: Value[],
  keywords: Keywords,
): (Value | undefined)[] {
  if (args.length > parameters.length) fail(`${name} takes at most ${parameters.length} arguments.`);
  for (const keyword of keywords.keys()) {
    const at = parameters.indexOf(keyword);
    if (at < 0) fail(`${name} has no argument ${keyword}. It takes: ${parameters.join(", ") || "none"}.`);
    if (at < args.length) fail(`${name} is given ${keyword} twice.`);
  }
  return parameters.map((parameter, at) => (at < args.length ? args[at] : keywords.get(parameter)));
}
