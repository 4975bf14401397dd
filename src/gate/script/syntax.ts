import { readFile } from "node:fs/promises";
import path from "node:path";
import type { Parser, TreeCursor } from "web-tree-sitter";
import { CodeModeError, messageOf } from "../../protocol/errors.ts";

/**
 * The parser reports every 100 steps. Recovering from an error after a pipeline takes time and memory that grow with
 * the square of its length, all in one step, so only this limit keeps it from running out of memory.
 */
const MAX_REPORTS = 300;
const MAX_DEPTH = 500;
/**
 * The grammar loses the `-` of `python - <<EOF`, and joins a line that starts with a backslash to the one before.
 * It is given a letter in their place. Words are read from the real text.
 */
const MISREAD = /(?<= )-(?= ?<<)|(?<=\n)\\(?=\w)/g;

/** A node of the bash grammar, copied out of WebAssembly memory. */
export interface Syntax {
  type: string;
  from: number;
  to: number;
  children: Syntax[];
}

let loading: Promise<Parser> | undefined;

async function load(binDir: string): Promise<Parser> {
  const [library, wasmBinary, grammar] = await Promise.all([
    import("./tree-sitter.ts"),
    readFile(path.join(binDir, "web-tree-sitter.wasm")),
    readFile(path.join(binDir, "tree-sitter-bash.wasm")),
  ]);
  await library.Parser.init({ wasmBinary });
  return new library.Parser().setLanguage(await library.Language.load(grammar));
}

export function bashParser(binDir: string): Promise<Parser> {
  return (loading ??= load(binDir).catch((error: unknown) => {
    loading = undefined;
    const message = `The shell parser did not load, so the command cannot be checked: ${messageOf(error)}. Install Code Mode again.`;
    throw new CodeModeError("internal", message, { cause: error });
  }));
}

function copy(cursor: TreeCursor, depth: number): Syntax | undefined {
  if (depth > MAX_DEPTH) return undefined;
  const node: Syntax = { type: cursor.nodeType, from: cursor.startIndex, to: cursor.endIndex, children: [] };
  if (!cursor.gotoFirstChild()) return node;
  do {
    const child = copy(cursor, depth + 1);
    if (!child) return undefined;
    node.children.push(child);
  } while (cursor.gotoNextSibling());
  cursor.gotoParent();
  return node;
}

/** Gives undefined for a script that is too involved, or that is not parsed by the deadline. */
export function parseBash(
  parser: Parser,
  text: string,
  deadline: number,
): { root: Syntax; hasError: boolean } | undefined {
  let reports = 0;
  const progressCallback = (): boolean => ++reports > MAX_REPORTS || performance.now() > deadline;
  const tree = parser.parse(text.replace(MISREAD, "_"), null, { progressCallback });
  if (!tree) {
    // It would otherwise resume this text when it is given the next.
    parser.reset();
    return undefined;
  }
  const cursor = tree.walk();
  try {
    const root = copy(cursor, 0);
    return root && { root, hasError: tree.rootNode.hasError };
  } finally {
    cursor.delete();
    tree.delete();
  }
}
