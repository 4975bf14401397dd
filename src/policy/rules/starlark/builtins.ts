import { fail } from "./syntax.ts";
import {
  asInt,
  asKey,
  asList,
  asString,
  bind,
  type StepBudget,
  type Callable,
  compare,
  isTrue,
  itemsOf,
  type Keywords,
  repr,
  str,
  tuple,
  typeOf,
  type Value,
} from "./values.ts";

type Body = (...args: (Value | undefined)[]) => Value;

/** A function from a table whose keys are signatures, such as `"split sep"`. */
function lookUp(table: Record<string, Body>, name: string): Callable | undefined {
  const entry = Object.entries(table).find(([signature]) => signature.split(" ")[0] === name);
  if (!entry) return undefined;
  const [signature, body] = entry;
  return (args, keywords) => body(...bind(name, signature.split(" ").slice(1), args, keywords));
}

function range(budget: StepBudget, first?: Value, second?: Value, third: Value = 1): Value {
  const [start, stop] = second === undefined ? [0, asInt(first)] : [asInt(first), asInt(second)];
  const step = asInt(third) || fail("A range's step cannot be 0.");
  const length = Math.max(0, Math.ceil((stop - start) / step));
  budget.spend(length);
  return Array.from({ length }, (_, at) => start + at * step);
}

function update(dict: Map<Value, Value>, from: Value | undefined, budget: StepBudget): Map<Value, Value> {
  const pairs = from instanceof Map ? budget.charge(from) : itemsOf(from, budget).map((pair) => itemsOf(pair, budget));
  for (const [key, value = null] of pairs) dict.set(asKey(key), value);
  return dict;
}

export function builtin(name: string, budget: StepBudget): Callable | undefined {
  const items = (value?: Value): Value[] => itemsOf(value, budget);
  if (name === "dict")
    return ([from = []], keywords) => update(update(new Map(), from, budget), new Map(keywords), budget);
  if (name === "fail") return (args) => fail(args.map((arg) => str(arg, budget)).join(" "));
  if (name === "load") return () => fail("A rules file cannot load another. Every file in the folder applies.");
  if (name === "zip") {
    return (args) => {
      const lists = args.map(items);
      const [shortest = []] = lists.toSorted((a, b) => a.length - b.length);
      return shortest.map((_, at) => tuple(lists.map((list) => list[at] ?? null)));
    };
  }
  const table: Record<string, Body> = {
    "all x": (x) => items(x).every(isTrue),
    "any x": (x) => items(x).some(isTrue),
    "bool x": (x = false) => isTrue(x),
    "enumerate x start": (x, start = 0) => items(x).map((item, at) => tuple([at + asInt(start), item])),
    "len x": (x) => (typeof x === "string" ? Array.from(budget.charge(x)) : Array.isArray(x) ? x : items(x)).length,
    "list x": (x = []) => items(x),
    "range start stop step": (start, stop, step) => range(budget, start, stop, step),
    "repr x": (x = null) => repr(x, budget),
    "reversed x": (x) => items(x).reverse(),
    "sorted x reverse": (x, reverse = false) =>
      items(x).sort((a, b) => compare(a, b, budget) * (isTrue(reverse) ? -1 : 1)),
    "str x": (x = "") => str(x, budget),
    "tuple x": (x = []) => tuple(items(x)),
    "type x": (x = null) => typeOf(x),
  };
  return lookUp(table, name);
}

/** Fills the `{field}`s of `format` and of f-strings. */
export function fill(template: string, valueOf: (field: string) => Value | undefined, budget: StepBudget): string {
  return budget.charge(template).replace(/\{\{|\}\}|\{(\w*)\}|[{}]/g, (found, field?: string) => {
    if (field === undefined) return found.length === 2 ? found.charAt(0) : fail("Only a name can go between { and }.");
    const value = valueOf(field);
    return value === undefined ? fail(`There is no value for ${found}.`) : str(value, budget);
  });
}

function format(template: string, args: Value[], keywords: Keywords, budget: StepBudget): string {
  let next = 0;
  return fill(
    template,
    (field) => (/^\d*$/.test(field) ? args[field ? Number(field) : next++] : keywords.get(field)),
    budget,
  );
}

function stringMethods(text: string, budget: StepBudget): Record<string, Body> {
  const options = (value?: Value): string[] => (Array.isArray(value) ? budget.charge(value) : [value]).map(asString);
  const join = (parts: string[], separator: string): string => {
    budget.spend((parts.length * separator.length) / 8);
    return parts.map((part) => budget.charge(part)).join(separator);
  };
  return {
    "endswith suffix": (suffix) => options(suffix).some((each) => text.endsWith(budget.charge(each))),
    "join x": (x) => join(itemsOf(x, budget).map(asString), text),
    lower: () => text.toLowerCase(),
    lstrip: () => text.trimStart(),
    "removeprefix x": (x) => (text.startsWith(asString(x)) ? text.slice(asString(x).length) : text),
    "removesuffix x": (x) => (text.endsWith(asString(x)) ? text.slice(0, text.length - asString(x).length) : text),
    "replace old new": (old, by) =>
      join(old === "" ? ["", ...Array.from(text), ""] : text.split(asString(old)), asString(by)),
    rstrip: () => text.trimEnd(),
    "split sep": (sep = null) =>
      budget.charge(
        sep === null ? (text.match(/\S+/g) ?? []) : text.split(asString(sep) || fail("The separator is empty.")),
      ),
    splitlines: () => budget.charge(text === "" ? [] : text.replace(/\n$/, "").split("\n")),
    "startswith prefix": (prefix) => options(prefix).some((each) => text.startsWith(budget.charge(each))),
    strip: () => text.trim(),
    upper: () => text.toUpperCase(),
  };
}

export function extend(list: Value, more: Value | undefined, budget: StepBudget): null {
  for (const item of itemsOf(more, budget)) asList(list).push(item);
  return null;
}

function methodsOf(self: Value, budget: StepBudget): Record<string, Body> {
  if (typeof self === "string") return stringMethods(self, budget);
  if (Array.isArray(self))
    return { "append x": (x = null) => extend(self, [x], budget), "extend x": (x) => extend(self, x, budget) };
  if (!(self instanceof Map)) return {};
  return {
    "get key default": (key = null, fallback = null) => (self.has(key) ? (self.get(key) ?? null) : fallback),
    items: () => [...budget.charge(self)].map(tuple),
    keys: () => itemsOf(self, budget),
    "update x": (x) => update(self, x, budget) && null,
    values: () => [...budget.charge(self).values()],
  };
}

export function method(self: Value, name: string, budget: StepBudget): Callable {
  if (typeof self === "string" && name === "format") return (args, keywords) => format(self, args, keywords, budget);
  const call = lookUp(methodsOf(self, budget), name) ?? fail(`A rules file cannot use ${typeOf(self)}.${name}.`);
  return (args, keywords) => {
    budget.spend(typeof self === "string" ? 10 + self.length / 8 : 2);
    return call(args, keywords);
  };
}
