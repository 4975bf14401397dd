// Finds the names and values in configuration of any common format: .env, shell, INI, TOML, YAML, JSON, HCL,
// properties, XML, PHP and connection strings. A parser for each would not do, since `cat` also prints comments and
// broken files, and prints a value as it is spelled.

export interface Assignment {
  name: string;
  /** As it is spelled, without its quotes. */
  value: string;
  /** The text that leads up to the value on its line, from the name on. */
  prefix: string;
}

const NAME = String.raw`(?<![\w.-])[.-]{0,2}(?<name>[A-Za-z_][\w.-]{0,99})`;
/** A colon inside a word, as in a URL or an address, is an operator only after a line's first name. */
const COLON = String.raw`:(?![^\s"'])|(?<=["'\s]|^[ \t]{0,80}[\w.-]{1,100}):(?!//)`;
const OPERATOR = String.raw`["']?\]?[ \t]{0,80}(?:=>|[:?]?=|${COLON})`;
/** As in `<password>x` and `define("PASSWORD", "x")`. */
const OTHER_OPERATOR = String.raw`(?<=<[\w.-]{1,100})>|(?<=\([ \t]?["'][\w.-]{1,100})["'],`;
/** As in `.netrc`, `.yarnrc` and `--password x`. In other places a space would make assignments of prose. */
const SPACE = String.raw`(?<=--[\w-]{1,99}|_auth\w{0,9}"?|(?:^|login \S{1,99} )[ \t]{0,9}(?:password|requirepass))"?[ \t]`;
const START = new RegExp(`${NAME}(?:${OPERATOR}|${OTHER_OPERATOR}|${SPACE})[ \\t]*`, "g");

const QUOTED = /"((?:[^"\\]|\\.){0,16384})"|'((?:[^']|''){0,16384})'|`([^`]{0,16384})`/y;
/** Up to where the next assignment of a connection string, query or command line may start. */
const WORD = /(?:(?:Bearer|Basic|Token) )?[^\s;&,"'<=]{1,16384}=*/y;
/** What may come before the assignment that a line is about. */
const LINE_START = /^[\s#;/"'$@*-]*(?:(?:export|set|setx|env|ENV|declare -x|readonly)\s+"?|\S*[:/])?$/;
const MAX_LINE_START = 200;
const COMMENT = /\s(?:#|\/\/).*/;
/** After these, the value is on the next lines. */
const OPENS_BLOCK = /^(?:[|>][+-]?|[[{("'`]|"""|'''|<<[-~]?["']?\w+["']?)?$/;
const CLOSES_BLOCK = /^(?:[\]})"'`]+,?|EO[A-Z]+|\[.*\])$/;
/** In `name: PASSWORD` followed by `value: x`, the first gives the name of the second. */
const GIVES_NAME = /^(?:name|key|ParameterKey)$/i;
const GIVES_VALUE = /^(?:value|default|ParameterValue)$/i;

function matchAt(pattern: RegExp, text: string, index: number): RegExpExecArray | null {
  pattern.lastIndex = index;
  return pattern.exec(text);
}

const restOf = (line: string, index: number): string => line.slice(index).replace(COMMENT, "").trimEnd();

const quotedIn = (list: string): string[] =>
  Array.from(list.matchAll(/"([^"]*)"|'([^']*)'/g), ([, a, b]) => a ?? b ?? "");

/** The values that may start at `index`. Formats differ on where a bare one ends, so it can have two readings. */
function valuesAt(line: string, index: number, isFirst: boolean): { value: string; offset: number }[] {
  const quoted = matchAt(QUOTED, line, index);
  if (quoted) return [{ value: quoted[1] ?? quoted[2] ?? quoted[3] ?? "", offset: 1 }];
  const list = matchAt(/\[\s*["'][^[\]{}]*\]/y, line, index)?.[0];
  if (list) return quotedIn(list).map((value) => ({ value, offset: 2 }));
  // A quote that its line does not close starts a value of several lines.
  const offset = matchAt(/["'`]*/y, line, index)?.[0].length ?? 0;
  const word = matchAt(WORD, line, index + offset)?.[0] ?? "";
  const rest = isFirst ? restOf(line, index + offset).replace(/[,;]$/, "") : word;
  return [...new Set([rest, word])].map((value) => ({ value, offset }));
}

/** Also those inside a value, such as the password in a connection string. */
export function assignmentsIn(text: string): Assignment[] {
  const found: Assignment[] = [];
  /** The name whose value goes on in the next lines. */
  let open: string | undefined;
  let label: { name: string; at: number } | undefined;
  for (const line of text.split(/\r\n?|\n/)) {
    // The padding of base64 is no operator.
    const starts = /^\s*[\w+/]{16,}=+["'`]?$/.test(line) ? [] : [...line.matchAll(START)];
    const item = line.trim();
    if (starts.length === 0 && open !== undefined) {
      if (CLOSES_BLOCK.test(item)) open = undefined;
      else if (!item.startsWith("#")) found.push({ name: open, value: itemValue(item), prefix: "" });
    }
    for (const [n, { 0: lead, index, groups }] of starts.entries()) {
      let name = groups?.name ?? "";
      if (label && GIVES_VALUE.test(name)) {
        if (found[label.at]?.value === label.name) found.splice(label.at, 1);
        [name, label] = [label.name, undefined];
      }
      const start = index + lead.length;
      const isFirst = n === 0 && index <= MAX_LINE_START && LINE_START.test(line.slice(0, index));
      const values = valuesAt(line, start, isFirst);
      if (n === 0) {
        const rest = restOf(line, start);
        open = OPENS_BLOCK.test(rest) || (/^["'`]/.test(rest) && !matchAt(QUOTED, rest, 0)) ? name : undefined;
      }
      if (GIVES_NAME.test(name)) label = { name: values[0]?.value ?? "", at: found.length };
      else if (open === name || line[start] === "{") label = { name, at: -1 };
      for (const { value, offset } of values) found.push({ name, value, prefix: line.slice(index, start + offset) });
    }
  }
  return found.filter(({ value }) => value !== "");
}

/** A line of a list or of a long string, without its punctuation. */
function itemValue(line: string): string {
  return line.replace(/^(?:- +)?["'`]?|["'`]?,?$/g, "");
}
