import { fail } from "./syntax.ts";
import {
  asInt,
  asString,
  type StepBudget,
  compare,
  equal,
  itemsOf,
  repr,
  str,
  tuple,
  typeOf,
  type Value,
} from "./values.ts";

const divisor = (value: number): number => value || fail("Division by zero.");
const ARITHMETIC: Record<string, (a: number, b: number) => number> = {
  "+": (a, b) => a + b,
  "-": (a, b) => a - b,
  "*": (a, b) => a * b,
  "//": (a, b) => Math.floor(a / divisor(b)),
  "%": (a, b) => ((a % divisor(b)) + b) % b,
};
const ORDER: Record<string, (sign: number) => boolean> = {
  "<": (sign) => sign < 0,
  "<=": (sign) => sign <= 0,
  ">": (sign) => sign > 0,
  ">=": (sign) => sign >= 0,
};

const like = (model: Value[], items: Value[]): Value[] => (Object.isFrozen(model) ? tuple(items) : items);

function contains(whole: Value, part: Value, budget: StepBudget): boolean {
  if (typeof whole === "string") return budget.charge(whole).includes(asString(part));
  return whole instanceof Map ? whole.has(part) : itemsOf(whole, budget).some((item) => equal(item, part, budget));
}

function interpolate(template: string, operand: Value, budget: StepBudget): string {
  const values = typeOf(operand) === "tuple" ? itemsOf(operand, budget).reverse() : [operand];
  const text = budget.charge(template).replace(/%(.?)/gs, (_, kind: string) => {
    if (kind === "%") return "%";
    if (!/[srd]/.test(kind)) fail(`Only %s, %r and %d can be used, not %${kind}.`);
    const value = values.pop();
    if (value === undefined) fail("There are too few values for this format.");
    return kind === "r" ? repr(value, budget) : str(kind === "d" ? asInt(value) : value, budget);
  });
  return values.length > 0 ? fail("There are too many values for this format.") : text;
}

function repeat(value: string | Value[], count: number, budget: StepBudget): Value {
  const times = Math.max(count, 0);
  budget.spend(times * (value.length + 1));
  return typeof value === "string"
    ? value.repeat(times)
    : like(value, Array.from({ length: times }, () => value).flat());
}

export function operate(operator: string, a: Value, b: Value, budget: StepBudget): Value {
  if (operator === "==" || operator === "!=") return equal(a, b, budget) === (operator === "==");
  if (operator === "in" || operator === "not in") return contains(b, a, budget) === (operator === "in");
  const [order, arithmetic] = [ORDER[operator], ARITHMETIC[operator]];
  if (order) return order(compare(a, b, budget));
  if (arithmetic && typeof a === "number" && typeof b === "number") {
    const result = arithmetic(a, b) + 0;
    return Number.isSafeInteger(result) ? result : fail("This number is too large.");
  }
  if (operator === "+" && typeof a === "string" && typeof b === "string") return budget.charge(a + b);
  if (operator === "+" && Array.isArray(a) && Array.isArray(b) && typeOf(a) === typeOf(b))
    return like(a, budget.charge(a.concat(b)));
  if (operator === "|" && a instanceof Map && b instanceof Map) return budget.charge(new Map([...a, ...b]));
  if (operator === "%" && typeof a === "string") return interpolate(a, b, budget);
  const [sequence, count] = typeof a === "number" ? [b, a] : [a, b];
  if (operator === "*" && typeof count === "number" && (typeof sequence === "string" || Array.isArray(sequence)))
    return repeat(sequence, count, budget);
  return fail(`${operator} does not work on ${typeOf(a)} and ${typeOf(b)}.`);
}

export function position(sequence: readonly Value[], index: Value): number {
  const at = asInt(index) < 0 ? asInt(index) + sequence.length : asInt(index);
  return at >= 0 && at < sequence.length ? at : fail(`The index ${asInt(index)} is out of range.`);
}

function elementsOf(value: Value, budget: StepBudget): Value[] {
  if (typeof value === "string") return Array.from(budget.charge(value));
  return Array.isArray(value) ? value : fail(`A value of type ${typeOf(value)} has no index.`);
}

export function elementAt(whole: Value, index: Value, budget: StepBudget): Value {
  if (whole instanceof Map)
    return whole.has(index) ? (whole.get(index) ?? null) : fail(`There is no key ${repr(index, budget)}.`);
  const elements = elementsOf(whole, budget);
  return elements[position(elements, index)] ?? null;
}

export function slice(whole: Value, [start = null, stop = null, stride = null]: Value[], budget: StepBudget): Value {
  const elements = budget.charge(elementsOf(whole, budget));
  const step = asInt(stride ?? 1) || fail("A slice's step cannot be 0.");
  // Going backwards, index i of the value is index -1 - i of its reverse.
  const bound = (index: Value): number | undefined =>
    index === null ? undefined : step > 0 ? asInt(index) : -1 - asInt(index);
  const part = (step > 0 ? elements : elements.toReversed())
    .slice(bound(start), bound(stop))
    .filter((_, at) => at % step === 0);
  return Array.isArray(whole) ? like(whole, part) : part.map(asString).join("");
}
