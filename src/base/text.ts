/** `text.slice`, moved inwards so that it never splits a surrogate pair. */
export function sliceWhole(text: string, start: number, end: number = text.length): string {
  const splitsPair = (at: number): boolean => at > 0 && (text.codePointAt(at - 1) ?? 0) > 0xffff;
  return text.slice(splitsPair(start) ? start + 1 : start, splitsPair(end) ? end - 1 : end);
}

/** The text, or its first `maxLength` characters and an ellipsis. */
export function clip(text: string, maxLength: number): string {
  return text.length > maxLength ? `${sliceWhole(text, 0, maxLength)}…` : text;
}

/** The encoding that a file's byte order mark names, if it is UTF-16. Windows PowerShell writes such files. */
export function utf16EncodingOf([first, second]: Uint8Array): "utf-16le" | "utf-16be" | undefined {
  if (first === 0xff && second === 0xfe) return "utf-16le";
  return first === 0xfe && second === 0xff ? "utf-16be" : undefined;
}

/** As in "2,000". */
export function formatNumber(amount: number): string {
  return String(amount).replace(/\B(?=(\d{3})+$)/g, ",");
}

/** As in "1 file" and "2,000 files". */
export function count(amount: number, noun: string): string {
  return `${formatNumber(amount)} ${noun}${amount === 1 ? "" : "s"}`;
}

/** As in "a, b and 3 more". */
export function listSome(names: readonly string[], most = 5): string {
  return names.slice(0, most).join(", ") + (names.length > most ? ` and ${names.length - most} more` : "");
}

export const isAscii = (text: string): boolean => !/[\u0080-\uffff]/.test(text);

/** A regular expression, for JavaScript or ripgrep, that matches just this text. */
export const escapeRegExp = (text: string): string => text.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&");

/** In cents, unless that would show a small sum as nothing. */
export function formatDollars(amount: number): string {
  const digits = amount > 0 && amount < 0.01 ? { maximumSignificantDigits: 2 } : {};
  return amount.toLocaleString("en-US", { style: "currency", currency: "USD", ...digits });
}

export function formatDuration(ms: number): string {
  if (ms < 999.5) return `${Math.max(1, Math.round(ms))} ms`;
  if (ms < 59_950) return `${(ms / 1000).toFixed(1)} s`;
  const seconds = Math.round(ms / 1000);
  return `${Math.floor(seconds / 60)} min ${seconds % 60} s`;
}

/** For a clock that ticks once a second. */
export function formatElapsed(ms: number): string {
  const seconds = Math.floor(ms / 1000);
  return seconds < 60 ? `${seconds} s` : formatDuration(seconds * 1000);
}

export function countNewlines(text: string): number {
  let newlines = 0;
  for (let at = text.indexOf("\n"); at >= 0; at = text.indexOf("\n", at + 1)) newlines++;
  return newlines;
}

/** A last line counts whether or not it ends in a newline. */
export const countLines = (text: string): number => countNewlines(text) + (text === "" || text.endsWith("\n") ? 0 : 1);
