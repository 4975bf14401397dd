// Taken before the cell runs, so that replacing a global does not change how its calls, output and store work.
export const { parse, stringify } = JSON;
export const { create, defineProperty, getPrototypeOf } = Object;
export const { isArray } = Array;
export const { apply } = Reflect;
export const { Error, Map, Promise, RangeError, RegExp, Set, String, TypeError } = globalThis;
// oxlint-disable-next-line typescript/unbound-method -- It is only ever applied to a string.
const { includes } = String.prototype;

/** A map that depends on no prototype. */
export function table<Value>(): Record<string | number, Value | undefined> {
  return create(null) as Record<string, Value>;
}

export function defineGlobal(name: string, value: unknown): void {
  defineProperty(globalThis, name, {
    __proto__: null,
    value,
    writable: true,
    configurable: true,
  } as PropertyDescriptor);
}

/** A global that costs nothing until the cell reads it. */
export function defineLazyGlobal(name: string, make: () => unknown): void {
  defineProperty(globalThis, name, {
    configurable: true,
    get() {
      const value = make();
      defineGlobal(name, value);
      return value;
    },
    set: (value: unknown) => defineGlobal(name, value),
  });
}

/** The JSON text of a value, or a `TypeError` that says what `subject` may be. */
export function toJson(value: unknown, subject: string): string {
  const json = stringify(value) as string | undefined;
  if (json === undefined) throw new TypeError(`${subject} must be a JSON value, not ${typeof value}.`);
  // JSON writes any Map or Set as `{}`. A replacer is slow, so it runs only if there may be one.
  if (apply(includes, json, ["{}"])) {
    stringify(value, (_, inner: unknown) => {
      if (!(inner instanceof Map || inner instanceof Set) || inner.size === 0) return inner;
      const kind = inner instanceof Map ? "Map" : "Set";
      throw new TypeError(`${subject} is JSON, which cannot hold a ${kind}. Spread it into an array: [...value].`);
    });
  }
  return json;
}
