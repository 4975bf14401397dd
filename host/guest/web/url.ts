import { String, TypeError } from "../intrinsics.ts";
import { type Pair, service, URL_PARTS, type UrlParts } from "./service.ts";

const toText = (value: unknown): string => String(value).toWellFormed();

function toPairs(init: unknown): Pair[] {
  if (typeof init !== "object" || init === null) return init === "" ? [] : service("parseQuery", toText(init));
  const entries = Symbol.iterator in init ? [...(init as Iterable<Iterable<unknown>>)] : Object.entries(init);
  return entries.map((entry) => {
    const pair = typeof entry === "object" ? [...entry].map(toText) : [];
    if (pair.length !== 2) throw new TypeError("Each query pair must be a [name, value] tuple.");
    return pair as Pair;
  });
}

const matching =
  (name: unknown, value?: unknown) =>
  (pair: Pair): boolean =>
    pair[0] === toText(name) && (value === undefined || pair[1] === toText(value));

export function makeUrlGlobals(): Record<"URL" | "URLSearchParams", unknown> {
  /** Gives a URL's parameters new pairs, and says whom to tell when they change. */
  let bind: (params: URLSearchParams, query: string, changed: () => void) => void;

  class URLSearchParams {
    #pairs: Pair[];
    #changed: (() => void) | undefined;

    static {
      bind = (params, query, changed) => {
        params.#pairs = toPairs(query);
        params.#changed = changed;
      };
    }

    constructor(init: unknown = "") {
      this.#pairs = toPairs(init);
    }

    get size(): number {
      return this.#pairs.length;
    }

    append(name: unknown, value: unknown): void {
      this.#pairs.push([toText(name), toText(value)]);
      this.#changed?.();
    }

    delete(name: unknown, value?: unknown): void {
      const matches = matching(name, value);
      this.#pairs = this.#pairs.filter((pair) => !matches(pair));
      this.#changed?.();
    }

    get(name: unknown): string | null {
      return this.#pairs.find(matching(name))?.[1] ?? null;
    }

    getAll(name: unknown): string[] {
      return this.#pairs.filter(matching(name)).map(([, value]) => value);
    }

    has(name: unknown, value?: unknown): boolean {
      return this.#pairs.some(matching(name, value));
    }

    set(name: unknown, value: unknown): void {
      const matches = matching(name);
      const first = this.#pairs.find(matches);
      if (!first) return this.append(name, value);
      first[1] = toText(value);
      this.#pairs = this.#pairs.filter((pair) => pair === first || !matches(pair));
      this.#changed?.();
    }

    sort(): void {
      this.#pairs.sort(([one], [other]) => Number(one > other) - Number(one < other));
      this.#changed?.();
    }

    *entries(): Generator<Pair> {
      // By index, because the standard lets the list change under an iterator.
      for (let at = 0; at < this.#pairs.length; at++) yield [...(this.#pairs[at] as Pair)];
    }

    keys(): Iterator<string> {
      return this.entries().map(([name]) => name);
    }

    values(): Iterator<string> {
      return this.entries().map(([, value]) => value);
    }

    forEach(callback: (value: string, name: string, params: this) => void, receiver?: unknown): void {
      for (const [name, value] of this.entries()) callback.call(receiver, value, name, this);
    }

    toString(): string {
      return service("formatQuery", this.#pairs);
    }

    [Symbol.iterator](): Generator<Pair> {
      return this.entries();
    }

    get [Symbol.toStringTag](): string {
      return "URLSearchParams";
    }
  }

  class URL {
    #parsed: UrlParts;
    #params: URLSearchParams | undefined;
    /** Changed parameters are written back only when the URL is next read, so that a loop of changes stays linear. */
    #paramsChanged = false;

    static {
      for (const part of URL_PARTS) {
        const get = function (this: URL): string {
          return this.#parts[part];
        };
        const set = function (this: URL, value: unknown): void {
          this.#change(part, toText(value));
          if (this.#params && (part === "href" || part === "search")) this.#bind(this.#params);
        };
        Object.defineProperty(this.prototype, part, { get, ...(part !== "origin" && { set }), configurable: true });
      }
    }

    static parse(input: unknown, base?: unknown): URL | null {
      try {
        return new URL(input, base);
      } catch {
        return null;
      }
    }

    static canParse(input: unknown, base?: unknown): boolean {
      return URL.parse(input, base) !== null;
    }

    constructor(input: unknown, base?: unknown) {
      this.#parsed = service("parseUrl", toText(input), base === undefined ? undefined : toText(base));
    }

    get searchParams(): URLSearchParams {
      return (this.#params ??= this.#bind(new URLSearchParams()));
    }

    toString(): string {
      return this.#parts.href;
    }

    toJSON(): string {
      return this.#parts.href;
    }

    get [Symbol.toStringTag](): string {
      return "URL";
    }

    get #parts(): UrlParts {
      if (this.#paramsChanged) this.#parsed = service("changeUrl", this.#parsed.href, "search", String(this.#params));
      this.#paramsChanged = false;
      return this.#parsed;
    }

    #change(part: keyof UrlParts, value: string): void {
      this.#parsed = service("changeUrl", this.#parts.href, part, value);
    }

    #bind(params: URLSearchParams): URLSearchParams {
      bind(params, this.#parts.search, () => (this.#paramsChanged = true));
      return params;
    }
  }

  return { URL, URLSearchParams };
}
