const CLOSERS: Record<string, string> = { "{": "}", "[": "]" };

/**
 * The outermost spans of a text that start with one of `openers` and may be JSON, by counting brackets outside strings.
 * What lies inside a span that never ends is left out, since it may be a part of an answer that was cut off.
 */
export function bracketedSpans(text: string, openers: "{" | "{["): string[] {
  const spans: string[] = [];
  let [depth, start, inString] = [0, 0, false];
  for (let at = 0; at < text.length; at++) {
    const character = text.charAt(at);
    if (depth === 0) {
      if (openers.includes(character)) [depth, start] = [1, at];
    } else if (inString && character === "\\") at++;
    else if (character === '"') inString = !inString;
    else if (inString) continue;
    else if (character === text[start]) depth++;
    else if (character === CLOSERS[text.charAt(start)] && --depth === 0) spans.push(text.slice(start, at + 1));
  }
  return spans;
}

/** What is inside each Markdown code fence. */
export function fencedBlocks(text: string): string[] {
  return text.split(/^[ \t]*```[\w ]*\r?$/m).filter((_, at) => at % 2 === 1);
}
