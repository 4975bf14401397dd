import { Error, String, stringify } from "./intrinsics.ts";
import { text } from "./output.ts";

const readsAsText = (value: object): boolean =>
  value instanceof Error || value instanceof RegExp || String(Reflect.get(value, Symbol.toStringTag)).startsWith("URL");

/** Like `text`, but it never throws, and it shows what JSON would drop: maps, sets, errors, cycles and promises. */
function show(value: unknown): string {
  if (typeof value !== "object" || value === null || readsAsText(value)) {
    return typeof value === "function" ? `[Function ${value.name}]` : String(value);
  }
  const path: { given: unknown; shown: unknown }[] = [];
  function replace(this: unknown, _: string, given: unknown): unknown {
    if (typeof given === "bigint" || typeof given === "function" || typeof given === "symbol") return show(given);
    if (typeof given === "number" && !Number.isFinite(given)) return show(given);
    if (typeof given !== "object" || given === null) return given;
    if (readsAsText(given)) return show(given);
    if (given instanceof Promise) return "[Promise: await it]";
    while (path.length > 0 && path.at(-1)?.shown !== this) path.pop();
    if (path.some((step) => step.given === given)) return "[Circular]";
    const listed = given instanceof Map || given instanceof Set || (ArrayBuffer.isView(given) && "length" in given);
    const shown = listed ? [...(given as Iterable<unknown>)] : given;
    path.push({ given, shown });
    return shown;
  }
  try {
    return `${stringify(value, replace)}`;
  } catch {
    return "[an object that cannot be shown]";
  }
}

function substitute(specifier: string, value: unknown): string {
  if (specifier === "%c") return "";
  if (typeof value === "symbol") return show(value);
  if (specifier === "%i") return String(Math.trunc(Number(value)));
  return specifier === "%d" || specifier === "%f" ? String(Number(value)) : show(value);
}

function log(...values: unknown[]): void {
  const [first, ...rest] = values;
  if (typeof first !== "string" || rest.length === 0) return text(values.map(show).join(" "));
  const head = first.replace(/%[sdifoOjc%]/g, (specifier) => {
    if (specifier === "%%") return "%";
    return rest.length > 0 ? substitute(specifier, rest.shift()) : specifier;
  });
  text([head, ...rest.map(show)].join(" "));
}

/** Whatever a method would print is one text item. */
export function makeConsole(): unknown {
  const counts = new Map<string, number>();
  const starts = new Map<string, number>();
  const logFirst = (value: unknown): void => log(value);
  const logLabel = (...label: unknown[]): void => (label.length > 0 ? log(...label) : undefined);
  const timeLog = (label = "default"): void => log(`${label}: ${Date.now() - (starts.get(label) ?? Date.now())} ms`);
  return {
    ...Object.fromEntries(["log", "info", "warn", "error", "debug", "trace", "dirxml"].map((name) => [name, log])),
    dir: logFirst,
    table: logFirst,
    group: logLabel,
    groupCollapsed: logLabel,
    groupEnd() {},
    clear() {},
    assert: (holds: unknown, ...values: unknown[]) => (holds ? undefined : log("Assertion failed:", ...values)),
    count: (label = "default") => log(`${label}: ${counts.set(label, (counts.get(label) ?? 0) + 1).get(label)}`),
    countReset: (label = "default") => void counts.delete(label),
    time: (label = "default") => void starts.set(label, Date.now()),
    timeLog,
    timeEnd: timeLog,
  };
}
