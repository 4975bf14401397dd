// The names and descriptions that the model is always given, within a fixed budget.
import { estimateMaxTokens, oneLine } from "../../cells/catalog/declarations/text.ts";

/** Descriptions are cut to the first of these lengths at which all fit. */
const LENGTHS = [1024, 500, 350, 250, 180, 130, 90];
const SHORTEST = 90;

interface Described {
  name: string;
  description: string;
}

/** The texts of as many entries as fit, from the first on. */
function fitting(entries: readonly Described[], write: (entry: Described) => string, budget: number): string[] {
  const texts: string[] = [];
  let left = budget;
  for (const entry of entries) {
    const text = write(entry);
    if ((left -= estimateMaxTokens(text) + 1) < 0) break;
    texts.push(text);
  }
  return texts;
}

/**
 * A line for each entry. If that takes over `budget` tokens, the first entries get half of it, the next get their names
 * alone, and `isWhole` is false.
 */
export function indexText(
  entries: readonly Described[],
  budget: number,
  mask: (text: string) => string,
): { text: string; isWhole: boolean } {
  const lines = (length: number, tokens: number): string[] =>
    fitting(entries, ({ name, description }) => `- ${name}: ${oneLine(mask(description), length)}`, tokens);
  for (const length of LENGTHS) {
    const all = lines(length, budget);
    if (all.length === entries.length) return { text: all.join("\n"), isWhole: true };
  }
  const described = lines(SHORTEST, budget / 2);
  const names = fitting(entries.slice(described.length), ({ name }) => `${name},`, budget / 2);
  const hasMore = described.length + names.length < entries.length;
  const others = `Also ${names.join(" ").replace(/,$/, "")}${hasMore ? " and more" : ""}.`;
  return { text: [...described, others].join("\n"), isWhole: false };
}
