import type { Word } from "./command.ts";
import type { BashNode } from "./syntax.ts";

const BARE = new Set(["word", "number", "variable_name", "regex", "extglob_pattern", "$", "==", "=~"]);
const INERT_IN_QUOTES = new Set(['"', "string_content", "$"]);
const ESCAPES: Record<string, string> = { n: "\n", t: "\t", r: "\r", "\\": "\\", "'": "'", '"': '"' };
/** A word's shape is its text with each quoted part replaced by this, which leaves only what the shell acts on. */
const QUOTED = "_";

/** The grammar gives some words in several nodes. This joins the nodes that touch. */
export function groupWords(nodes: readonly BashNode[]): BashNode[][] {
  const groups: BashNode[][] = [];
  for (const node of nodes) {
    const last = groups.at(-1);
    if (last?.at(-1)?.to === node.from) last.push(node);
    else groups.push([node]);
  }
  return groups;
}

const pieces = (node: BashNode): BashNode[] =>
  node.type === "concatenation" || node.type === "command_name" ? node.children.flatMap(pieces) : [node];

/** The text of `$'...'`, or undefined if it uses an escape that depends on the shell or the locale. */
function ansiText(body: string): string | undefined {
  let known = true;
  const text = body.replace(
    /\\(?:x([\da-fA-F]{1,2})|([0-7]{1,3})|(.))/gs,
    (_, hex?: string, octal?: string, name?: string) => {
      const code = hex ? parseInt(hex, 16) : parseInt(octal ?? "0", 8);
      const character = code > 0 && code < 128 ? String.fromCharCode(code) : ESCAPES[name ?? ""];
      known &&= character !== undefined;
      return character ?? "";
    },
  );
  return known ? text : undefined;
}

function encloses(shape: string, open: string, close: string): string | undefined {
  const [from, to] = [shape.indexOf(open), shape.lastIndexOf(close)];
  return from >= 0 && to > from ? shape.slice(from, to) : undefined;
}

/** Gives undefined if bash would not take these nodes for one word. */
export function readWord(group: readonly BashNode[], script: string): Word | undefined {
  const word = { text: "", known: true, splits: false };
  let shape = "";
  for (const node of group.flatMap(pieces)) {
    const source = script.slice(node.from, node.to);
    if (BARE.has(node.type)) {
      word.text += source.replace(/\\(.)/gs, "$1");
      shape += source.replace(/\\./gs, QUOTED);
      continue;
    }
    shape += QUOTED;
    if (node.type === "raw_string") {
      word.text += source.slice(1, -1);
    } else if (node.type === "string") {
      word.text += source.slice(1, -1).replace(/\\(?:\n|([$`"\\]))/g, "$1");
      const expands = /`|\$[\w{([@*#?!$-]/.test(source.replace(/\\./gs, QUOTED));
      word.known &&= !expands && node.children.every(({ type }) => INERT_IN_QUOTES.has(type));
      word.splits ||= expands && source.includes("@");
    } else {
      const text = node.type === "ansi_c_string" ? ansiText(source.slice(2, -1)) : undefined;
      word.text += text ?? source;
      word.splits ||= text === undefined;
    }
  }
  if (/[ \t\n;&|<>()'"]/.test(shape)) return undefined;
  word.splits ||=
    /[*?`]|\$./.test(shape) ||
    encloses(shape, "[", "]") !== undefined ||
    /,|\.\./.test(encloses(shape, "{", "}") ?? "");
  // To zsh, `=name` is the path of that program.
  word.known &&= !word.splits && !/(^|[=:])~|^=\w/.test(shape);
  return word;
}

/**
 * The scripts that bash would run while it expands `text`, in which quotes mean nothing, as in a here-document.
 * A substitution that never closes is given whole, so that parsing it fails.
 */
export function substitutionsIn(text: string): string[] {
  const found: string[] = [];
  for (let at = 0; at < text.length; at++) {
    const start = at;
    if (text[at] === "\\") {
      at++;
    } else if (text[at] === "`") {
      for (at++; at < text.length && text[at] !== "`"; at++) if (text[at] === "\\") at++;
      found.push(at < text.length ? text.slice(start + 1, at).replace(/\\([$`\\])/g, "$1") : "(");
    } else if (text.startsWith("$(", at)) {
      at++;
      for (let open = 1; open > 0 && ++at < text.length;) open += text[at] === "(" ? 1 : text[at] === ")" ? -1 : 0;
      // With its brackets, so that one cut short at a quoted `)` does not parse.
      found.push(`_=${text.slice(start, at + 1)}`);
    }
  }
  return found;
}
