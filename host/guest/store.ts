import { formatNumber } from "../../src/base/text.ts";
import { HOST_LIMITS, mebibytes } from "../../src/protocol/host/limits.ts";
import { ask, tell } from "./bridge.ts";
import { apply, parse, RangeError, String, table, toJson, TypeError } from "./intrinsics.ts";
import { isOver } from "./web/service.ts";

const { storeKeyChars, storeKeys, storeValueBytes, sessionStoreBytes } = HOST_LIMITS;
const CACHED_CHARS = 8_000_000;
const PART_CHARS = 500_000;
// oxlint-disable-next-line typescript/unbound-method -- It is only ever applied to a string.
const { slice } = String.prototype;

/** The cell's own writes, as JSON text. Null deletes. */
const written = table<string | null>();
/** A cache of what the cell has loaded from its snapshot of the store. Null means that there is no such key. */
const loaded = table<string | null>();
let [loadedChars, writtenChars, writtenKeys] = [0, 0, 0];

function toKey(key: unknown): string {
  if (typeof key !== "string" && typeof key !== "number") throw new TypeError("A store key must be a string.");
  const name = String(key);
  if (name.length <= storeKeyChars) return name;
  throw new RangeError(`A store key is over the limit of ${formatNumber(storeKeyChars)} characters.`);
}

export function preload(key: string, json: string): void {
  loaded[key] = json;
}

function read(key: string): string | null {
  const known = key in written ? written[key] : loaded[key];
  if (known !== undefined) return known;
  const json = (ask("load", key) as string | undefined) ?? null;
  const chars = key.length + (json?.length ?? 0);
  if (loadedChars + chars <= CACHED_CHARS) {
    loaded[key] = json;
    loadedChars += chars;
  }
  return json;
}

/** The supervisor checks the whole store at the commit. Writes that pass a limit on their own fail here, early. */
function write(key: string, json: string | null): void {
  const before = written[key];
  const chars = writtenChars + (before === undefined ? key.length : -(before?.length ?? 0)) + (json?.length ?? 0);
  const keys = writtenKeys + (json === null ? 0 : 1) - (typeof before === "string" ? 1 : 0);
  if (chars > sessionStoreBytes || keys > storeKeys) {
    const limit = keys > storeKeys ? `${formatNumber(storeKeys)} keys` : mebibytes(sessionStoreBytes);
    throw new RangeError(`That would pass the store limit of ${limit}. Store less.`);
  }
  written[key] = json;
  writtenChars = chars;
  writtenKeys = keys;
}

export function store(key: unknown, value: unknown): void {
  const name = toKey(key);
  if (value === undefined) throw new TypeError("undefined cannot be stored. To remove a key, call store.delete(key).");
  const json = toJson(value, "A stored value");
  if (isOver(storeValueBytes, json)) {
    throw new RangeError(`The value is over the limit of ${mebibytes(storeValueBytes)}. Split it among several keys.`);
  }
  write(name, json);
}

let keysAtStart: Set<string> | undefined;
const storedKeys = (): Set<string> => (keysAtStart ??= new Set(parse(ask("keys", "") as string) as string[]));

store.keys = (): string[] => {
  const keys = new Set(storedKeys());
  for (const key in written) {
    if (written[key] === null) keys.delete(key);
    else keys.add(key);
  }
  return [...keys].sort();
};

/** Says whether there was such a key. */
store.delete = (key: unknown): boolean => {
  const name = toKey(key);
  const present = name in written ? written[name] !== null : storedKeys().has(name);
  if (present) write(name, null);
  return present;
};

export function load(key: unknown): unknown {
  const json = read(toKey(key));
  return json === null ? undefined : parse(json);
}

/** A large value goes in parts, so that neither the runner nor the supervisor holds a second copy of it. */
export function sendWrites(): void {
  for (const key in written) {
    let rest = written[key] as string | null;
    for (; rest !== null && rest.length > PART_CHARS; rest = apply(slice, rest, [PART_CHARS])) {
      tell("writePart", apply(slice, rest, [0, PART_CHARS]));
    }
    tell("write", key, rest);
    delete written[key];
  }
}
