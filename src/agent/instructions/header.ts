// The one reader of Markdown headers, for instructions, skills, commands and agents.
import { messageOf } from "../../base/errors.ts";

const MAX_HEADER_CHARS = 16_384;
const MAX_FIELDS = 100;
const MAX_NESTING = 32;

/** Tools put a licence or a linter's directive above a header. */
const OPENING = /^\s*(?:<!--(?:(?!-->)[^]){0,4000}-->\s*){0,10}---[ \t]*\n/;
/** A file that was copied from a chat, with the fence around it. */
const FENCED = /^\s*(`{3,10})[\w-]*\n(---\n[^]*)\n\1$/;
const CLOSING = /^---[ \t]*$\n?/m;
const KEY = /^["']?(\w[\w-]*)["']?[ \t]*:/m;
/** One line that means the same with or without a YAML parser, as most values do. */
const PLAIN = /^(?:[ \t]*\p{L}[^\n#]*)?$/u;
const CLOSERS: Record<string, string> = { '"': '"', "'": "'", "[": "]", "{": "}" };
/** Commas part the items of a list, except in `*.{ts,tsx}` and `Bash(a, b)`. */
const ITEM = /(?:\{[^{}\n]*\}|\([^()\n]*\)|[^,\n])+/g;

/** `maxTurns`, `max_turns` and `Max-Turns` are one key. */
const normalKey = (key: string): string => key.toLowerCase().replace(/[-_]/g, "");
const unquoted = (text: string): string => text.trim().replace(/^(["'])([^]*)\1$/, "$2");

interface Field {
  written: string;
  /** Text, a list or a map. Undefined where the value is not YAML. */
  value: unknown;
}

/** A header's fields, each read as the kind of value that the caller expects. */
export class Header {
  readonly #fields: ReadonlyMap<string, Field>;

  constructor(fields: Iterable<readonly [string, Field]> = []) {
    this.#fields = new Map(Array.from(fields, ([key, field]) => [normalKey(key), field]));
  }

  /** For values that another parser has read. */
  static of(values: object): Header {
    return new Header(
      Object.entries(values).map(([key, value]) => {
        const written = typeof value === "object" ? "" : String(value);
        return [key, { written, value: typeof value === "object" ? value : written }];
      }),
    );
  }

  /** Empty if there is none. `argument-hint: [file]` is a list to YAML, and text to its author. */
  text(key: string): string {
    const { written = "", value } = this.#fields.get(normalKey(key)) ?? {};
    const text = (typeof value === "string" ? value : unquoted(written).replace(/\s+/g, " ")).trim();
    return text === "null" || text === "~" ? "" : text;
  }

  /** A YAML list, or one text with commas. Undefined if the key is missing or has no value. */
  list(key: string): string[] | undefined {
    const { written = "", value } = this.#fields.get(normalKey(key)) ?? {};
    if (!Array.isArray(value) && this.text(key) === "") return undefined;
    const texts = Array.isArray(value) ? value : [typeof value === "string" ? value : withoutListSyntax(written)];
    return texts
      .flatMap((text: unknown) => (typeof text === "string" ? (text.match(ITEM) ?? []) : []))
      .map((item) =>
        item
          .trim()
          .replace(/^["']|["']$/g, "")
          .trim(),
      )
      .filter(Boolean);
  }

  flag(key: string): boolean | undefined {
    const text = this.text(key);
    return /^(true|yes|on)$/i.test(text) ? true : /^(false|no|off)$/i.test(text) ? false : undefined;
  }

  /** The fields under a key. */
  section(key: string): Header {
    const { value } = this.#fields.get(normalKey(key)) ?? {};
    return typeof value === "object" && value !== null ? Header.of(value) : new Header();
  }
}

function withoutListSyntax(written: string): string {
  return written
    .replace(/(^|\s)#.*/g, "")
    .trim()
    .replace(/^\[([^]*)\]$/, "$1")
    .replace(/^[ \t]*-[ \t]/gm, "");
}

function nestingOf(text: string): number {
  let [depth, deepest] = [0, 0];
  for (const [bracket] of text.matchAll(/[[\]{}]/g)) {
    depth = "[{".includes(bracket) ? depth + 1 : Math.max(0, depth - 1);
    deepest = Math.max(deepest, depth);
  }
  return deepest;
}

/** Undefined for text that is not YAML. Throws, with a clause, for YAML that cannot be used. */
async function parseYaml(source: string): Promise<Record<string, unknown> | undefined> {
  if (nestingOf(source) > MAX_NESTING) throw new Error(`nests more than ${MAX_NESTING} deep`);
  const { parseDocument } = await import("../../base/yaml.ts");
  try {
    // With this schema every scalar stays text, so that `name: 1.10` keeps its zero.
    const document = parseDocument(source, { schema: "failsafe", uniqueKeys: false, prettyErrors: false });
    if (document.errors.length + document.warnings.length > 0) return undefined;
    const values = document.toJS() as Record<string, unknown>;
    // This throws for a value that holds itself.
    JSON.stringify(values);
    return values;
  } catch (error) {
    // To YAML, the glob `*.ts` is an alias of something that is missing.
    if (messageOf(error).startsWith("Unresolved alias")) return undefined;
    throw new Error(error instanceof RangeError ? "nests too deep" : "has aliases that loop or multiply", {
      cause: error,
    });
  }
}

/** A quote or a bracket that a value opens and never closes. Other values that are not YAML still read well as text. */
function unclosedIn(written: string, yaml: string): string | undefined {
  const opener = written.trim().charAt(0);
  const closer = CLOSERS[opener];
  // A quoted text may go on in lines that look like keys.
  const rest = closer === opener ? yaml.slice(yaml.indexOf(written)) : written;
  return closer && !rest.trim().includes(closer, 1) ? opener : undefined;
}

export interface Fields {
  header: Header;
  /** What is wrong with the header, as a clause. The fields that could be read are there all the same. */
  fault?: string | undefined;
}

/**
 * Each field is parsed by itself, and one that is not YAML is taken as written. Real headers are full of those, such
 * as `description: Use when: ...` and `applyTo: **.ts`, and the vendors' readers accept them.
 */
export async function readFields(source: string): Promise<Fields> {
  // Text that was copied from a web page has no-break spaces, which are not spaces to YAML.
  const yaml = source
    .replace(/\r\n?/g, "\n")
    .replaceAll("\u00A0", " ")
    .replace(/^\uFEFF/, "");
  if (yaml.length > MAX_HEADER_CHARS) return { header: new Header(), fault: "its header is over the limit of 16 KiB" };
  const indent = /^[ \t]*(?=[^\s#])/m.exec(yaml)?.[0] ?? "";
  const flush = `\n${yaml}`.replaceAll(`\n${indent}`, "\n");
  const [, ...pieces] = flush.split(KEY);
  if (pieces.length > 2 * MAX_FIELDS)
    return { header: new Header(), fault: `its header has over ${MAX_FIELDS} fields` };
  const fields: [string, Field][] = [];
  let fault: string | undefined;
  let whole: ReturnType<typeof parseYaml> | undefined;
  async function valueOf(key: string, written: string): Promise<unknown> {
    if (PLAIN.test(written.trimEnd())) return written;
    const alias = /\*(\w+)/.exec(written)?.[1];
    // An alias needs the field that defines it.
    const needsWhole = alias !== undefined && flush.includes(` &${alias}`);
    const values = await (needsWhole ? (whole ??= parseYaml(flush)) : parseYaml(`${key}: ${written}`));
    const opener = values ? undefined : unclosedIn(written, flush);
    if (opener) throw new Error(`opens a ${opener} that it does not close`);
    return values && (values[key] ?? "");
  }
  for (let at = 0; at < pieces.length; at += 2) {
    const [key = "", written = ""] = pieces.slice(at, at + 2);
    const value = await valueOf(key, written).catch((error: unknown) => {
      fault ??= `"${key}" in its header ${messageOf(error)}`;
    });
    fields.push([key, { written, value }]);
  }
  return { header: new Header(fields), fault };
}

/** Parts a Markdown file into its header and its body, which has plain line ends. */
export async function readMarkdown(source: string): Promise<Fields & { body: string }> {
  const whole = source.replace(/\r\n?/g, "\n");
  const text = FENCED.exec(whole.trimEnd())?.[2] ?? whole;
  const rest = text.replace(OPENING, "");
  const closing = rest === text ? null : CLOSING.exec(rest);
  if (!closing) {
    const isOpen = rest !== text && /^\s*[\w-]+[ \t]*:/.test(rest.slice(0, 200));
    return { header: new Header(), body: text, fault: isOpen ? "its header has no closing --- line" : undefined };
  }
  const yaml = rest.slice(0, closing.index);
  // Two horizontal rules with prose between them are not a header.
  if (yaml.trim() !== "" && !/^[ \t]*["']?[\w-]+["']?[ \t]*:/m.test(yaml)) return { header: new Header(), body: text };
  return { ...(await readFields(yaml)), body: rest.slice(closing.index + closing[0].length) };
}
