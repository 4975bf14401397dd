import { common, createLowlight } from "lowlight";
import type { ComponentChild } from "preact";

const highlighter = createLowlight(common);
type Highlighted = ReturnType<typeof highlighter.highlight>["children"][number];

/** Code past this much is shown plain: colouring it would hold up typing. */
const MOST_HIGHLIGHTED = 12_000;

// A language is compiled at its first use, which would otherwise fall in the middle of a stream.
for (const language of ["js", "ts"]) requestIdleCallback(() => highlighter.highlight(language, "const a = f(`b`, 1);"));

/** The code's lines, each as coloured pieces. */
export function highlightLines(source: string, language: string): ComponentChild[][] {
  const lines: ComponentChild[][] = [[]];
  const write = (text: string, look?: string): void => {
    for (const [index, piece] of text.split("\n").entries()) {
      if (index > 0) lines.push([]);
      if (piece) lines.at(-1)?.push(look ? <span class={look}>{piece}</span> : piece);
    }
  };
  const walk = (node: Highlighted, look?: string): void => {
    if (node.type === "text") write(node.value, look);
    if (node.type !== "element") return;
    for (const child of node.children) walk(child, (node.properties.className as string[]).join(" "));
  };
  const end = source.length <= MOST_HIGHLIGHTED ? source.length : source.lastIndexOf("\n", MOST_HIGHLIGHTED) + 1;
  const coloured = highlighter.registered(language) ? source.slice(0, end) : "";
  if (coloured) for (const node of highlighter.highlight(language, coloured).children) walk(node);
  write(source.slice(coloured.length));
  return lines;
}
