import { sliceWhole } from "../../base/text.ts";
import { escapePromptTags, oneLine } from "../../cells/catalog/declarations/text.ts";

const MAX_FILE_CHARS = 40_000;
const MAX_TOTAL_CHARS = 80_000;

/** One piece of a thread's instructions, which comes, changes and goes by itself. */
export interface Section {
  /** What it is called when the model is told that it has gone. */
  key: string;
  text: string;
  /** The file whose text this is, for the person. */
  file?: string;
  /** It tells the model how things stand, and is nobody's instruction. */
  isFact?: true;
}

/** An instruction file that applies. */
export interface ApplyingFile {
  label: string;
  body: string;
  /** The files that it is for, or empty for all. */
  scope: string;
}

const attribute = (name: string, value: string): string => value && ` ${name}=${JSON.stringify(oneLine(value, 400))}`;

export function tagged(from: string, scope: string, body: string): string {
  return `<instructions${attribute("from", from)}${attribute("for", scope)}>\n${escapePromptTags(body)}\n</instructions>`;
}

/** Each text once, within the budget, which the first files use first. `cut` names those that did not fit. */
export function sectionsOf(files: readonly ApplyingFile[]): { sections: Section[]; cut: string[] } {
  const sections = new Map<string, Section>();
  const scopesByText = new Map<string, string[]>();
  const cut: string[] = [];
  let left = MAX_TOTAL_CHARS;
  for (const { label, body, scope } of files) {
    const words = body.replace(/\s+/g, " ");
    const scopes = scopesByText.get(words) ?? [];
    const key = scope ? `${label} (for ${oneLine(scope, 400)})` : label;
    // A file that only imports others has nothing of its own to say.
    if (words.split(" ").every((word) => /^(@|$)/.test(word)) || scopes.includes("") || scopes.includes(scope))
      continue;
    scopesByText.set(words, [...scopes, scope]);
    const kept = sliceWhole(body, 0, Math.min(left, MAX_FILE_CHARS));
    left -= kept.length;
    if (kept !== body) cut.push(label);
    const text = kept === body ? body : `${kept}\n[Cut here. Read the file for the rest.]`;
    sections.set(key, { key, file: label, text: tagged(label, scope, text) });
  }
  return { sections: [...sections.values()], cut };
}
