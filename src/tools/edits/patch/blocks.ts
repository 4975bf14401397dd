import type { Lines } from "./lines.ts";

/** Comments, conditional directives and access labels, which are often less indented than the block that holds them. */
const OUTDENTED_IN_BLOCK = /^(?:#|\/\/|(?:ifn?eq|ifn?def|else|endif)(?:\s|$)|(?:public|protected|private)\b[\w ]*:$)/;
/** Strings and comments. The second group is the text of a string of several lines that is still open. */
const QUOTED = /("""|'''|`)(?:.*?\1|(.*))|"[^"\n]*"|'[^'\n]*'|(?:#|\/\/)[^\n]*/gs;

/** The quote of the string that is open at the end of `text`, or nothing. */
function openQuote(text: string): string {
  if (!/"""|'''|`/.test(text)) return "";
  for (const [, quote = "", unclosed] of text.matchAll(QUOTED)) if (unclosed !== undefined) return quote;
  return "";
}

/**
 * The first line after the block that a line opens, or undefined if it opens none. A block is what is indented under
 * its first line, which holds for nearly every language as it is usually formatted.
 */
export function blockEnd(lines: Lines, header: number): number | undefined {
  const depth = lines.depthOf(header) ?? 0;
  // In YAML, a list may be level with its key.
  const holdsList = /^(?!- ).*:$/.test(lines.at(header)?.trim() ?? "");
  let [opened, quote, scanned, at] = [false, "", header, header + 1];
  for (; at < lines.length; at++) {
    const own = lines.depthOf(at);
    if (own === undefined) continue;
    if (own > depth) {
      opened = true;
      continue;
    }
    quote = openQuote(quote + lines.slice(scanned, at));
    scanned = at;
    const line = lines.at(at)?.trim() ?? "";
    if (quote || OUTDENTED_IN_BLOCK.test(line) || lines.at(at - 1)?.endsWith("\\")) continue;
    if (own < depth) break;
    if (holdsList && line.startsWith("- ")) opened = true;
    else if (/^[\]}][^{[(:]*$/.test(line)) return opened ? at + 1 : undefined;
    else if (!/^[)\]{}]/.test(line)) break;
  }
  return opened ? at : undefined;
}

/** How a signature goes on, on a line of its own, in Java, Rust, C#, C++ and their kind. */
const SIGNATURE_GOES_ON = /^(?:\{$|(?:throws|where|extends|implements|noexcept)\b|: |[-=]> )/;
const MAX_SIGNATURE_LINES = 20;

/** A line without the comment that follows its code. */
function codeOf(line = ""): string {
  return line
    .trim()
    .replace(QUOTED, (found) => (/^(?:#\s|\/\/)/.test(found) ? "" : found))
    .trim();
}

/**
 * Whether lines added below this one would land inside a signature, and not in its body. An `anchor` that is spelled
 * out up to an open bracket or a comma shows that this is meant.
 */
export function signatureGoesOn(lines: Lines, at: number, anchor: string): boolean {
  const [line, below] = [codeOf(lines.at(at)), codeOf(lines.at(at + 1))];
  if (/[([,\\]$/.test(line)) return line.at(-1) !== codeOf(anchor).at(-1) && /[(,\\]/.test(line);
  if (!/[\w)>]$/.test(line) || !SIGNATURE_GOES_ON.test(below)) return false;
  // SQL has such words too, but no body in braces.
  const rest = Array.from({ length: MAX_SIGNATURE_LINES }, (_, offset) => codeOf(lines.at(at + 1 + offset)));
  return rest.find((each) => /^$|[{;]$|\{\s*\}$/.test(each))?.includes("{") ?? false;
}
