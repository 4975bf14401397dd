import { readFile } from "node:fs/promises";
import path from "node:path";
import type { Parser, ParseState, Tree, TreeCursor } from "web-tree-sitter";
import { CodeModeError, messageOf } from "../../base/errors.ts";

const BYTES_PER_CHARACTER = 2;
/** The parser is given the text a chunk at a time, so that we can count how often it reads the same part again. */
const CHUNK_LENGTH = 256;
/** The parser can be cancelled only when it reports progress, every 100 steps, so its reads in between are bounded. */
const MAX_CHUNKS_PER_REPORT = 2000;
/** At most this many real pipes fit in 100 steps. Any other `|` is text, as in a here-document. */
const MAX_PIPES_PER_REPORT = 20;
const MAX_DEPTH = 500;
/**
 * The grammar loses the `-` of `python - <<EOF`, and joins a line that starts with a backslash to the one before.
 * It is given a letter in their place. Words are read from the real text.
 */
const MISREAD = /(?<= )-(?= ?<<)|(?<=\n)\\(?=\w)/g;

/** A node of the bash grammar, copied out of WebAssembly memory. */
export interface BashNode {
  type: string;
  from: number;
  to: number;
  children: BashNode[];
}

/** Limits the parsing of a script and those nested in it. Work is counted, not timed, so load changes no answer. */
export class ParseBudget {
  reports = 300;
  chunks = 20_000;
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

function copy(cursor: TreeCursor, depth: number): BashNode | undefined {
  if (depth > MAX_DEPTH) return undefined;
  const node: BashNode = { type: cursor.nodeType, from: cursor.startIndex, to: cursor.endIndex, children: [] };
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
function parseWithin(parser: Parser, text: string, budget: ParseBudget): Tree | undefined {
  let [reached, chunksSinceReport] = [0, 0];
  const isSpent = (): boolean =>
    Math.min(budget.reports, budget.chunks, budget.pipes) < 0 || chunksSinceReport > MAX_CHUNKS_PER_REPORT;
  const read = (index: number): string => {
    budget.chunks--;
    chunksSinceReport++;
    // Between two reports, the only way to stop the parser is to pretend that the text has ended.
    return isSpent() ? "" : text.slice(index, index + CHUNK_LENGTH);
  };
  const progressCallback = ({ currentOffset }: ParseState): boolean => {
    const passed = text.slice(reached, currentOffset / BYTES_PER_CHARACTER);
    reached += passed.length;
    budget.pipes -= passed.split("|", MAX_PIPES_PER_REPORT + 1).length - 1;
    budget.reports--;
    return true;
  };
  for (; ; chunksSinceReport = 0) {
    const tree = parser.parse(read, null, { progressCallback });
    if (isSpent()) {
      tree?.delete();
      return undefined;
    }
    if (tree) return tree;
  }
}

interface Parsed {
  root: BashNode;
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
export async function parseBash(script: string, budget: ParseBudget, binDir: string): Promise<Parsed | undefined> {
  const parser = (await loadParser(binDir))();
  try {
    const tree = parseWithin(parser, script.replace(MISREAD, "_"), budget);
    return tree && copyAndFree(tree);
  } finally {
    parser.delete();
  }
}
