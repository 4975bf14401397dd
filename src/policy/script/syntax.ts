import { readFile } from "node:fs/promises";
import path from "node:path";
import type { Parser, ParseState, Tree, TreeCursor } from "web-tree-sitter";
import { CodeModeError, messageOf } from "../../base/errors.ts";

const BYTES_A_CHARACTER = 2;
/** The parser asks for the text a piece at a time, which shows how often it reads the same part again. */
const PIECE = 256;
/** The parser can pause only when it reports, which it does every 100 steps. */
const MAX_PIECES_A_REPORT = 2000;
/** No more pipes than this fit in those steps. Any others are text, as in a here-document. */
const MAX_PIPES_A_REPORT = 20;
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

/** The work that is left for a script and those nested in it. Counted, not timed, so a busy machine decides the same. */
export class Allowance {
  reports = 300;
  pieces = 20_000;
  /** Recovering from an error after a pipeline is one step, which grows with the square of the pipeline's length. */
  pipes = 600;
}

type NewParser = () => Parser;
let loading: Promise<NewParser> | undefined;

async function load(binDir: string): Promise<NewParser> {
  const [library, wasmBinary, grammar] = await Promise.all([
    import("./tree-sitter.ts"),
    readFile(path.join(binDir, "web-tree-sitter.wasm")),
    readFile(path.join(binDir, "tree-sitter-bash.wasm")),
  ]);
  await library.Parser.init({ wasmBinary });
  const language = await library.Language.load(grammar);
  return () => new library.Parser().setLanguage(language);
}

export function loadParser(binDir: string): Promise<NewParser> {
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

/** The parser stops at each progress report, so that its work can be counted. Gives undefined once too much is spent. */
function parseWithin(parser: Parser, text: string, left: Allowance): Tree | undefined {
  let [reached, piecesSinceReport] = [0, 0];
  const isSpent = (): boolean =>
    Math.min(left.reports, left.pieces, left.pipes) < 0 || piecesSinceReport > MAX_PIECES_A_REPORT;
  const read = (index: number): string => {
    left.pieces--;
    piecesSinceReport++;
    // Between two reports, only the end of its text stops the parser.
    return isSpent() ? "" : text.slice(index, index + PIECE);
  };
  const progressCallback = ({ currentOffset }: ParseState): boolean => {
    const passed = text.slice(reached, currentOffset / BYTES_A_CHARACTER);
    reached += passed.length;
    left.pipes -= passed.split("|", MAX_PIPES_A_REPORT + 1).length - 1;
    left.reports--;
    return true;
  };
  for (; ; piecesSinceReport = 0) {
    const tree = parser.parse(read, null, { progressCallback });
    if (isSpent()) {
      tree?.delete();
      return undefined;
    }
    if (tree) return tree;
  }
}

interface Parsed {
  root: Syntax;
  hasError: boolean;
}

function copyAndFree(tree: Tree): Parsed | undefined {
  const cursor = tree.walk();
  try {
    const root = copy(cursor, 0);
    return root && { root, hasError: tree.rootNode.hasError };
  } finally {
    cursor.delete();
    tree.delete();
  }
}

/** Gives undefined for a script that is too involved. */
export async function parseBash(script: string, left: Allowance, binDir: string): Promise<Parsed | undefined> {
  const parser = (await loadParser(binDir))();
  try {
    const tree = parseWithin(parser, script.replace(MISREAD, "_"), left);
    return tree && copyAndFree(tree);
  } finally {
    parser.delete();
  }
}
