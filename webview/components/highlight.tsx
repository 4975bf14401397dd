import { common, createLowlight } from "lowlight";
import type { ComponentChild } from "preact";

const highlighter = createLowlight(common);
type Highlighted = ReturnType<typeof highlighter.highlight>["children"][number];

/** Code past this much is shown plain: colouring it would hold up typing. */
const MAX_HIGHLIGHTED = 12_000;

/** A language is compiled at its first use, which would otherwise fall in the middle of a stream. */
export function warmUpHighlighter(): void {
  for (const language of ["js", "ts"])
    requestIdleCallback(() => highlighter.highlight(language, "const a = f(`b`, 1);"));
}

/** The code's lines, each as coloured pieces. */
export function highlightLines(source: string, language: string): ComponentChild[][] {
  const lines: ComponentChild[][] = [[]];
  const write = (text: string, classes?: string): void => {
    for (const [index, piece] of text.split("\n").entries()) {
      if (index > 0) lines.push([]);
      if (piece) lines.at(-1)?.push(classes ? <span class={classes}>{piece}</span> : piece);
    }
  };
  const walk = (node: Highlighted, classes?: string): void => {
    if (node.type === "text") write(node.value, classes);
    if (node.type !== "element") return;
    for (const child of node.children) walk(child, (node.properties.className as string[]).join(" "));
  };
  const end = source.length <= MAX_HIGHLIGHTED ? source.length : source.lastIndexOf("\n", MAX_HIGHLIGHTED) + 1;
  const coloured = highlighter.registered(language) ? source.slice(0, end) : "";
  if (coloured) for (const node of highlighter.highlight(language, coloured).children) walk(node);
  write(source.slice(coloured.length));
  return lines;
}
