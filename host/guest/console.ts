import { format } from "./format.ts";
import { String } from "./intrinsics.ts";
import { text } from "./output.ts";

/** Like `text`, but it never throws. */
function show(value: unknown): string {
  try {
    return typeof value === "function" ? `[Function ${value.name}]` : format(value);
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
