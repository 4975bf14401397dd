/** A piece this long is parsed in about 15 ms. */
const PIECE_LENGTH = 65_536;
/** Longer than a private key, so that each value is whole in some piece, together with its name. */
const OVERLAP = 16_384;
const MAX_STEP_BACK = 4096;

/** The last place up to `at` where a line starts or, in minified JSON, a property. */
function boundaryBefore(text: string, at: number): number {
  const start = at - MAX_STEP_BACK;
  const before = text.slice(start, at);
  const offset = before.lastIndexOf("\n") + 1 || before.lastIndexOf(',"') + 1;
  return offset > 0 ? start + offset : at;
}

/** Cuts a long text into overlapping pieces, so that it can be parsed a little at a time. */
export function* piecesOf(text: string): Generator<string> {
  let start = 0;
  while (text.length - start > PIECE_LENGTH) {
    const end = boundaryBefore(text, start + PIECE_LENGTH);
    yield text.slice(start, end);
    start = boundaryBefore(text, end - OVERLAP);
  }
  yield text.slice(start);
}
