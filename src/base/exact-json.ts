const MAY_BE_ROUNDED = /[\s,:[-]\d{16}|^\d{16}/;

/** As `JSON.parse`, but an integer that a number would round, such as a 64-bit id, becomes what `keep` makes of it. */
export function parseExactJson(text: string, keep: (digits: string) => unknown): unknown {
  if (!MAY_BE_ROUNDED.test(text)) return JSON.parse(text);
  return JSON.parse(text, (_key, value: unknown, { source = "" }: { source?: string } = {}) =>
    typeof value === "number" && !Number.isSafeInteger(value) && /^-?\d+$/.test(source) ? keep(source) : value,
  );
}

/** An object that `JSON.stringify` writes as exactly this text. */
export const rawJson = (text: string): unknown => (JSON as JSON & { rawJSON(text: string): unknown }).rawJSON(text);
