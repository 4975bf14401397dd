import { digest } from "../os/digest.ts";

/** The longest tool name that every provider takes. */
const MAX_NAME = 64;
const MAX_SERVER_PART = 40;
const HASH_LENGTH = 8;

/** Gives each name an identifier of its own. One that has been given out never changes, and is never given again. */
class Namer {
  readonly #given = new Map<string, string>();
  readonly #taken = new Set<string>();
  readonly #clean: (name: string) => string;
  readonly #maxLength: number;

  constructor(clean: (name: string) => string, maxLength: number) {
    this.#clean = clean;
    this.#maxLength = maxLength;
  }

  /** The order of `names` does not matter. A name that is already a valid identifier gets to keep it. */
  add(names: readonly string[]): void {
    const rank = (name: string): number => (this.#clean(name) === name ? 0 : 1);
    for (const name of names.toSorted().sort((a, b) => rank(a) - rank(b))) this.of(name);
  }

  of(name: string): string {
    const known = this.#given.get(name);
    if (known) return known;
    let identifier = this.#clean(name);
    const stem = identifier.slice(0, this.#maxLength - HASH_LENGTH - 1).replace(/_+$/, "") || "x";
    for (let salt = 0; !identifier || identifier.length > this.#maxLength || this.#taken.has(identifier); salt++)
      identifier = `${stem}_${digest([name, salt], HASH_LENGTH)}`;
    this.#given.set(name, identifier);
    this.#taken.add(identifier);
    return identifier;
  }
}

/** The server's part of a tool name. It never holds `__` or ends in `_`, so two servers' tool names cannot collide. */
export function serverPart(name: string): string {
  return name.replace(/[^A-Za-z0-9]+/g, "_").replace(/^_|_$/g, "");
}

export const toolPart = (name: string): string => name.replace(/\W/g, "_");

/** What an MCP tool would be called if no name were ever shortened or taken. People write this in their files. */
export function fullMcpName(server: string, tool: string): string {
  return `mcp__${serverPart(server)}__${toolPart(tool)}`;
}

export function serverNamer(): Namer {
  return new Namer(serverPart, MAX_SERVER_PART);
}

/** Makes the part of a tool name that follows `prefix`. */
export function toolNamer(prefix: string): Namer {
  return new Namer(toolPart, MAX_NAME - prefix.length);
}
