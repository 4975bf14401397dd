import { Error, getPrototypeOf, isArray, Map, Promise, RegExp, Set, String, stringify } from "./intrinsics.ts";

const PLAIN: unknown = getPrototypeOf({});

const tagOf = (value: object): string =>
  String((value as { [Symbol.toStringTag]?: unknown })[Symbol.toStringTag] ?? "");

/** An error's own fields, its cause and the errors that it gathers. Undefined if it has none. */
function detailsOf(error: Error): object | undefined {
  const { name: _name, message: _message, stack: _stack, ...own } = { ...(error as object) } as Partial<Error>;
  const details = { ...own, cause: error.cause, errors: (error as Partial<AggregateError>).errors };
  return Object.values(details).some((detail) => detail !== undefined) ? details : undefined;
}

/** What stands for a value that JSON would lose or refuse. Any other value stands for itself. */
function standIn(value: unknown): unknown {
  if (typeof value === "function") return `[Function ${value.name}]`;
  if (typeof value === "bigint" || typeof value === "symbol") return String(value);
  if (typeof value === "number") return Number.isFinite(value) ? value : String(value);
  if (typeof value !== "object" || value === null || isArray(value) || getPrototypeOf(value) === PLAIN) return value;
  if (value instanceof Error) {
    const details = detailsOf(value);
    return details ? { error: String(value), ...details } : String(value);
  }
  if (value instanceof Map || value instanceof Set) return [...value];
  if (value instanceof ArrayBuffer) return [...new Uint8Array(value)];
  if (value instanceof DataView) return [...new Uint8Array(value.buffer, value.byteOffset, value.byteLength)];
  if (ArrayBuffer.isView(value)) return [...(value as Uint8Array)];
  if (value instanceof Promise) return "[Promise: await it]";
  const tag = tagOf(value);
  // oxlint-disable-next-line typescript/no-base-to-string -- Each of these has a `toString` of its own.
  if (value instanceof RegExp || tag === "URL" || tag === "URLSearchParams") return String(value);
  if (tag === "" || Object.keys(value).length > 0) return value;
  // Reading an iterator would use it up, and it may have no end.
  return Symbol.iterator in value ? `[${tag}: spread it into an array]` : `[${tag}]`;
}

/** `onValue` sees each value that is written, and may throw to stop. */
function toJson(root: unknown, onValue?: (value: unknown) => void): string {
  /** The objects that are being written, from the innermost outwards. */
  type Open = { given: unknown; shown: unknown; outer: Open } | undefined;
  let open: Open;
  function replace(this: unknown, _: string, given: unknown): unknown {
    onValue?.(given);
    if (typeof given === "string") return given;
    const shown = standIn(given);
    if (typeof shown !== "object" || shown === null) return shown;
    while (open && open.shown !== this) open = open.outer;
    for (let at = open; at; at = at.outer) if (at.given === given) return "[Circular]";
    open = { given, shown, outer: open };
    return shown;
  }
  return (stringify(root, replace) as string | undefined) ?? "undefined";
}

/** A primitive as it prints, and an object as JSON, with a stand-in for whatever JSON has no form for. */
export function format(value: unknown, onValue?: (value: unknown) => void): string {
  if (typeof value !== "object" || value === null) return String(value);
  if (value instanceof Error) {
    const details = detailsOf(value);
    return details ? `${String(value)} ${toJson(details, onValue)}` : String(value);
  }
  const json = toJson(value, onValue);
  // A stand-in that is the whole value needs no quotes.
  return json[0] === '"' && typeof standIn(value) === "string" ? (standIn(value) as string) : json;
}
