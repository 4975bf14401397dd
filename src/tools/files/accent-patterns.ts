// An accented letter can be one character, or a letter and combining marks. They look the same, so both must be found.

/** A character with the marks that combine with it. Korean syllables decompose into letters, not marks. */
export const CLUSTER = /[\p{L}\P{ASCII}][\p{M}\u1160-\u11ff]*/u;

/** The parts of a regular expression that hold letters: a quotation, an escape, a group's name, a class, or a cluster. */
const PATTERN_PART = new RegExp(
  String.raw`\\Q.*?(?:\\E|$)|\\.|\(\?P?<[\p{L}\d_]+>|(\[\^?\]?(?:\\.|\[[^[\]]*\]|[^\\\]])*\])|(${CLUSTER.source})`,
  "gsu",
);

/** The ways to write a cluster, the given one first. Vietnamese keyboards compose one mark and add the other. */
export function spellingsOf(cluster: string): string[] {
  const [composed, decomposed] = [cluster.normalize("NFC"), cluster.normalize("NFD")];
  const [letter = "", first = "", second = ""] = decomposed;
  const partly = [(letter + first).normalize() + second, (letter + second).normalize() + first];
  return [...new Set([cluster, composed, decomposed, ...partly.filter((each) => each.normalize() === composed)])];
}

/** A regular expression that also matches the other spellings of its accented letters. */
export function withAnySpelling(pattern: string): string {
  return pattern.replace(PATTERN_PART, (part, set: string | undefined, cluster: string | undefined) => {
    // Another spelling of a letter that a class leaves out must not become a match.
    const letters = cluster ?? (set?.startsWith("[^") ? undefined : set);
    const clusters = letters?.match(new RegExp(CLUSTER, "gu")) ?? [];
    const spellings = clusters.map(spellingsOf).filter(({ length }) => length > 1);
    return spellings.length > 0 ? `(?:${[...new Set([...spellings.flat(), part])].join("|")})` : part;
  });
}
