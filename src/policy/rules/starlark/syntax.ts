import { setImmediate } from "node:timers/promises";

const MAX_DEPTH = 200;
/** Parsing the largest file can take a second, so the parser yields to the event loop every few milliseconds. */
const STEPS_PER_YIELD = 10_000;

/** A mistake in a program. Code that does not know the position leaves `offset` for the evaluator to fill in. */
export class StarlarkError extends Error {
  offset: number | undefined;

  constructor(message: string, offset?: number) {
    super(message);
    this.offset = offset;
  }
}

export function fail(message: string, offset?: number): never {
  throw new StarlarkError(message, offset);
}

/** A node of the Python grammar, of which Starlark's is a part. */
export interface SyntaxNode {
  name: string;
  text: string;
  from: number;
  children: SyntaxNode[];
}

/** Python that is not Starlark. It is refused even in code that never runs. */
const PYTHON_ONLY =
  /^((While|Import|Try|With|Raise|Delete|Assert|Scope|Print|Match|Decorated|Yield)Statement|ClassDefinition|(Set|SetComprehension|Comprehension|Await|Yield|Named)Expression|ContinuedString)$/;

/** Text that was copied from a page or a terminal brings along characters that look like others, or like nothing. */
function refuseLookalike(code: string, offset: number): void {
  const found = /(?![ \t\n])[\p{Z}\p{C}\p{Pi}\p{Pf}]/u.exec(code);
  const number = found?.[0].codePointAt(0)?.toString(16).toUpperCase().padStart(4, "0");
  if (found) fail(`The character U+${number} is not a plain space or quote. Type this again.`, offset + found.index);
}

/** The statements of a program. */
export async function parse(source: string): Promise<SyntaxNode[]> {
  const { parser } = await import("./python.ts");

  // The grammar wants a last line that is complete.
  const run = parser.configure({ strict: true }).startParse(`${source}\n`);
  let tree;
  try {
    for (let steps = 1; !(tree = run.advance()); steps++) if (steps % STEPS_PER_YIELD === 0) await setImmediate();
  } catch {
    const isAtEnd = source.slice(run.parsedPos).trim() === "";
    if (isAtEnd) fail("The file ends too early. Close the open bracket or quote.", source.trimEnd().length);
    const near = Math.max(0, run.parsedPos - 1);
    refuseLookalike(source.slice(near, near + 3), near);
    fail("This is not valid Starlark. Check the brackets, commas and quotes up to here.", run.parsedPos);
  }

  const cursor = tree.cursor();
  function copy(depth: number): SyntaxNode {
    const { name, from, to } = cursor;
    if (depth > MAX_DEPTH) fail(`This is nested more than ${MAX_DEPTH} deep.`, from);
    if (cursor.type.isError) fail("This is not valid Starlark.", from);
    if (name === "ContinuedString") fail("Put a comma or + between these strings.", from);
    if (PYTHON_ONLY.test(name)) fail("This is Python that Starlark does not have.", from);
    const node: SyntaxNode = { name, from, text: source.slice(from, to), children: [] };
    if (name === "VariableName") refuseLookalike(node.text, from);
    if (!cursor.firstChild()) return node;
    do if (cursor.name !== "Comment") node.children.push(copy(depth + 1));
    while (cursor.nextSibling());
    cursor.parent();
    return node;
  }
  const statements: SyntaxNode[] = [];
  for (let more = cursor.firstChild(); more; more = cursor.nextSibling()) {
    if (cursor.name !== "Comment") statements.push(copy(0));
  }
  return statements;
}

/** The runs of nodes between separators, leaving out empty ones. */
export function splitAt(nodes: readonly SyntaxNode[], separator: string): SyntaxNode[][] {
  const runs: SyntaxNode[][] = [[]];
  for (const node of nodes) {
    if (node.name === separator) runs.push([]);
    else runs.at(-1)?.push(node);
  }
  return runs.filter((run) => run.length > 0);
}

const ESCAPES: Record<string, string> = {
  "\n": "",
  "\\": "\\",
  "'": "'",
  '"': '"',
  a: "\x07",
  b: "\b",
  f: "\f",
  n: "\n",
  r: "\r",
  t: "\t",
  v: "\v",
};

function unescape(escape: string): string {
  const body = escape.slice(1);
  if (/^[xuU]$/.test(body)) fail(`The escape ${escape} lacks its digits. Write \\\\ for a backslash.`);
  if (!/^([0-7]|[xuU].)/.test(body)) return ESCAPES[body] ?? escape;
  const code = /^\d/.test(body) ? parseInt(body, 8) : parseInt(body.slice(1), 16);
  return code > 0x10ffff ? fail(`${escape} is not a character.`) : String.fromCodePoint(code);
}

/** The value of a string literal. The braces of an f-string stay as they are. */
export function stringValue(literal: string): string {
  const [opening = "", prefix = "", quote = ""] = /^(\w*)("""|'''|"|')/.exec(literal) ?? [];
  if (!/^(f?r?|rf)$/.test(prefix)) fail(`Starlark has no ${prefix}"..." strings.`);
  const rest = literal.slice(opening.length);
  if (!rest.replace(/\\./gs, "_").endsWith(quote)) fail("This string has no closing quote.");
  if (rest.includes("\ufffd")) fail("This string is not UTF-8. Save the file as UTF-8.");
  const body = rest.slice(0, -quote.length);
  if (prefix.includes("r")) return body;
  return body.replace(/\\([0-7]{1,3}|x[\da-fA-F]{2}|u[\da-fA-F]{4}|U[\da-fA-F]{8}|.)/gs, unescape);
}
