import { clone } from "../bridge.ts";
import { defineProperty, Error } from "../intrinsics.ts";
import { namedError } from "./service.ts";

/** What V8 throws where the serializer would have to run a getter, which isolated-vm forbids. */
const GETTER_REFUSED = "illegal access";

/** The same graph with each getter's value in its place. What has no properties to clone is left as it is. */
function readGetters(value: unknown, copies: Map<unknown, unknown>): unknown {
  if (typeof value !== "object" || value === null) return value;
  if (copies.has(value)) return copies.get(value);
  const read = (inner: unknown): unknown => readGetters(inner, copies);
  const remember = <Copy>(copy: Copy): Copy => (copies.set(value, copy), copy);
  if (value instanceof Map) {
    const map = remember(new Map<unknown, unknown>());
    for (const [key, inner] of value) map.set(read(key), read(inner));
    return map;
  }
  if (value instanceof Set) {
    const set = remember(new Set<unknown>());
    for (const inner of value) set.add(read(inner));
    return set;
  }
  if (!Array.isArray(value) && Object.prototype.toString.call(value) !== "[object Object]") return value;
  const copy = remember(Array.isArray(value) ? Object.assign([], { length: value.length }) : {});
  for (const [key, inner] of Object.entries(value)) {
    defineProperty(copy, key, { value: read(inner), enumerable: true, writable: true, configurable: true });
  }
  return copy;
}

function cloneAny(value: unknown): unknown {
  try {
    return clone(value);
  } catch (error) {
    if (error !== GETTER_REFUSED) throw error;
    return clone(readGetters(value, new Map()));
  }
}

export function structuredClone(value: unknown, options?: { transfer?: Iterable<ArrayBuffer> }): unknown {
  let copy;
  try {
    copy = cloneAny(value);
  } catch (error) {
    const refused = error instanceof Error && error.message.endsWith("could not be cloned.");
    throw refused ? namedError("DataCloneError", error.message) : error;
  }
  for (const buffer of options?.transfer ?? []) buffer.transfer(0);
  return copy;
}
