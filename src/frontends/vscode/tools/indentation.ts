/** The step by which most of a text's lines indent. Undefined if none does. */
export function indentationOf(text: string): { insertSpaces: boolean; tabSize?: number } | undefined {
  // The stars of a block comment stand one space in, whatever the step.
  const indents = Array.from(text.matchAll(/^([ \t]*)[^\s*]/gm), ([, indent = ""]) => indent);
  const steps = indents.flatMap((indent, index) => {
    const step = indent.length - (indents[index - 1]?.length ?? 0);
    return step <= 0 ? [] : indent.startsWith("\t") ? "tab" : step > 1 && step <= 8 ? step : [];
  });
  const [commonest] = [...Map.groupBy(steps, (step) => step)].sort((a, b) => b[1].length - a[1].length);
  if (!commonest) return undefined;
  return commonest[0] === "tab" ? { insertSpaces: false } : { insertSpaces: true, tabSize: commonest[0] };
}
