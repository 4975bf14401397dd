export interface DiffLine {
  kind: "inserted" | "removed" | "same" | "remark";
  /** Includes the leading `+`, `-` or space. */
  text: string;
  /** In the new file, or in the old one for a line that is removed. */
  number?: number;
  /** The part of `text` that differs from the line that it replaces, or that replaces it. */
  changed?: [start: number, end: number];
}

/** The lines of unified hunks. */
export function diffLines(hunks: string): DiffLine[] {
  let [before, after] = [1, 1];
  const lines = hunks
    .replace(/\n+$/, "")
    .split("\n")
    .map((text): DiffLine => {
      if (text.startsWith("+")) return { kind: "inserted", text, number: after++ };
      if (text.startsWith("-")) return { kind: "removed", text, number: before++ };
      if (text.startsWith(" ")) return { kind: "same", text, number: (before++, after++) };
      const header = /^@@ -(\d+)\S* \+(\d+)/.exec(text);
      if (header) [before, after] = [Number(header[1]), Number(header[2])];
      return { kind: "remark", text };
    });
  const signs = lines.map(({ text }) => text[0] ?? " ").join("");
  for (const { index, 1: removed = "", 2: inserted = "" } of signs.matchAll(/(-+)(\+*)/g)) {
    if (removed.length !== inserted.length) continue;
    for (let at = index; at < index + removed.length; at++)
      markChange(lines[at] as DiffLine, lines[at + removed.length] as DiffLine);
  }
  return lines;
}

/** Marks the part of each line that lies between the two lines' common prefix and common suffix, in whole words. */
function markChange(one: DiffLine, other: DiffLine): void {
  const [ours = [], theirs = []] = [one, other].map(({ text }) => text.slice(1).match(/\w+|[^]/gu) ?? []);
  const shared = (mine: string[], yours: string[]): string[] => {
    const differing = mine.findIndex((word, index) => word !== yours[index]);
    return differing === -1 ? mine : mine.slice(0, differing);
  };
  const head = shared(ours, theirs);
  const tail = shared(ours.slice(head.length).reverse(), theirs.slice(head.length).reverse());
  if ([...head, ...tail].join("").trim() === "") return;
  for (const line of [one, other]) line.changed = [1 + head.join("").length, line.text.length - tail.join("").length];
}
