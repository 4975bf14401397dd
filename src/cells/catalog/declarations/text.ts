import { sliceWhole } from "../../../base/text.ts";

/** Someone else's text as one bounded line, with no invisible characters. */
export function oneLine(text: string, maxChars: number): string {
  const start = sliceWhole(text, 0, maxChars * 4).toWellFormed();
  const line = start
    .replace(/[\s\p{Cc}]+/gu, " ")
    .replace(/\p{Cf}/gu, "")
    .trim();
  const whole = line.length <= maxChars && start.length === text.length;
  return escapePromptTags(whole ? line : `${sliceWhole(line, 0, maxChars)}…`).replace(/`{3,}/g, "`");
}

/** Keeps text from opening or closing one of the prompt's own tags. */
export function escapePromptTags(text: string): string {
  return text.replace(/<(?=\/?(code_mode_notice|instructions)\b)/gi, "&lt;");
}

/** A JSON value as source that cannot end a code fence or a tag. */
export function literal(value: unknown): string {
  const escape = (unit: string): string => `\\u${unit.charCodeAt(0).toString(16).padStart(4, "0")}`;
  return JSON.stringify(value).replace(/`|<(?=\/?\w+_)|[\p{Cf}\u2028\u2029]/gu, (found) =>
    found.split("").map(escape).join(""),
  );
}

export function comment(text: string): string {
  return `/** ${text.replaceAll("*/", "*\\/")}${text.includes("\n") ? "\n" : " "}*/`;
}

const SYLLABLE_OR_CHARACTER = /[ _-]?[A-Z]?[b-df-hj-np-tv-z]{0,2}[aeiou]{1,2}[b-df-hj-np-tv-z]{0,2}|[^]/gu;

/**
 * An upper estimate of the tokens in a text, too high for English by about half. The usual estimate from bytes is far
 * too low for hashes and for many scripts.
 */
export function estimateMaxTokens(text: string): number {
  const beyondAscii = Buffer.byteLength(text) - text.length;
  return (text.match(SYLLABLE_OR_CHARACTER)?.length ?? 0) + beyondAscii;
}
