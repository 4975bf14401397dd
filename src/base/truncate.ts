const BYTES_PER_TOKEN = 4;

export function countTokens(bytes: number): number {
  return Math.ceil(bytes / BYTES_PER_TOKEN);
}

const isContinuation = (byte: number | undefined): boolean => ((byte ?? 0) & 0xc0) === 0x80;

/** Fits text to a token budget in Codex's format: equal head and tail, with the cut marked and measured. */
export function truncate(text: string, maxTokens: number, encoded?: Uint8Array): string {
  const budget = maxTokens * BYTES_PER_TOKEN;
  // A UTF-16 unit is at most three bytes, so short text needs no encoding.
  if (text.length * 3 <= budget) return text;
  const bytes = encoded ?? new TextEncoder().encode(text);
  if (bytes.length <= budget) return text;

  let [headEnd, tailStart] = [budget / 2, bytes.length - budget / 2];
  while (isContinuation(bytes[headEnd])) headEnd--;
  while (isContinuation(bytes[tailStart])) tailStart++;
  let lines = text.endsWith("\n") ? 0 : 1;
  for (let at = text.indexOf("\n"); at >= 0; at = text.indexOf("\n", at + 1)) lines++;

  const decoder = new TextDecoder("utf-8", { ignoreBOM: true });
  const [head, tail] = [decoder.decode(bytes.subarray(0, headEnd)), decoder.decode(bytes.subarray(tailStart))];
  return (
    `Warning: truncated output (original token count: ${countTokens(bytes.length)})\nTotal output lines: ${lines}\n\n` +
    `${head}…${countTokens(tailStart - headEnd)} tokens truncated…${tail}`
  );
}
