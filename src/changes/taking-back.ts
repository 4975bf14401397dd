// Works out what a file would be without some of its changes. It writes nothing.
import { modeOf, sameVersion, type Transition } from "../journal/state/file-history.ts";
import { decodeFile } from "../tools/edits/encoding.ts";
import { sameLines } from "../tools/edits/file-edit.ts";
import type { FileState } from "../tools/edits/file-state.ts";
import { mergeTexts } from "./lines.ts";
import { type Side, sideOf, type Versions } from "./versions.ts";

export interface TakenBack {
  /** The file without the changes. Where somebody else changed the same lines, their change is gone too. */
  forced: Side;
  /** The same, but with such lines left as they are. */
  sparing: Side;
  hasConflict: boolean;
}

interface Merged {
  side: Side;
  hasConflict: boolean;
}

const hasLines = ({ type }: Side): boolean => type === "file" || type === "buffer";

/** A text in the form that `like` has: editor text if it is unsaved, and bytes in its encoding if it is on disk. */
export async function stateLike(path: string, like: FileState, text: string, versions: Versions): Promise<FileState> {
  if (like.type === "buffer") return { type: "buffer", text };
  const file = like.type === "file" ? await decodeFile(path, like.bytes, versions.buffers) : undefined;
  const mode = like.type === "file" ? like.mode : undefined;
  return { type: "file", bytes: (await file?.encode(text)) ?? Buffer.from(text), mode };
}

/** Undefined unless all three have lines. */
async function mergeLines(
  path: string,
  sides: [ancestor: Side, ours: Side, theirs: Side],
  winner: "ours" | "theirs",
  versions: Versions,
): Promise<Merged | undefined> {
  if (!sides.every(hasLines)) return undefined;
  const states = await Promise.all(sides.map((side) => versions.load(side)));
  // Merging bytes needs no encoding, and so works for any that has ASCII's line ends.
  const asBytes = states.every((state) => state.type === "file" && !state.bytes.includes(0));
  const [ancestor, ours, theirs] = await Promise.all(
    states.map(async (state, at) =>
      asBytes && state.type === "file"
        ? state.bytes.toString("latin1")
        : versions.textOf(path, { ...(sides[at] as Side), state }),
    ),
  );
  if (ancestor === undefined || ours === undefined || theirs === undefined) return undefined;
  const { text, hasConflict } = mergeTexts({ ancestor, ours, theirs }, winner);
  const state: FileState = asBytes
    ? { type: "file", bytes: Buffer.from(text, "latin1"), mode: undefined }
    : await stateLike(path, states[2] as FileState, text, versions);
  return { side: sideOf(state), hasConflict };
}

/** Saving a buffer changes nothing that the person would see, so a buffer is compared by its text. */
async function looksSame(path: string, one: Side, other: Side, versions: Versions): Promise<boolean> {
  if (one.type === other.type || !hasLines(one) || !hasLines(other)) return sameVersion(one, other);
  const [first, second] = await Promise.all([one, other].map((side) => versions.textOf(path, side)));
  return first !== undefined && second !== undefined && sameLines(first, second);
}

/** `ours` with what somebody else did to turn `ancestor` into `theirs`. */
async function merge(
  path: string,
  [ancestor, ours, theirs]: [Side, Side, Side],
  winner: "ours" | "theirs",
  versions: Versions,
): Promise<Merged> {
  let merged: Merged | undefined;
  if (await looksSame(path, ancestor, theirs, versions)) merged = { side: ours, hasConflict: false };
  else if (sameVersion(ancestor, ours) || (await looksSame(path, ours, theirs, versions)))
    merged = { side: theirs, hasConflict: false };
  merged ??= await mergeLines(path, [ancestor, ours, theirs], winner, versions);
  const { side, hasConflict } = merged ?? { side: winner === "ours" ? ours : theirs, hasConflict: true };

  // A mode that somebody else has set is theirs to keep.
  const [old, own, other] = [ancestor, ours, theirs].map((each) =>
    each.type === side.type ? modeOf(each) : undefined,
  );
  const mode = old !== undefined && other !== undefined && old !== other ? other : (own ?? other);
  const hasMode = side.type === "file" || side.type === "folder";
  return { side: hasMode && mode !== undefined ? { ...side, mode } : side, hasConflict };
}

/** Leaves out the edits to unsaved text that the person then closed without saving. */
function withoutDiscarded(transitions: readonly Transition[], current: Side): Transition[] {
  let next = current;
  const left = transitions.toReversed().filter(({ before, after }) => {
    if (after.type === "buffer" && next.type === "file" && after.onDisk === next.hash && after.hash !== next.hash)
      return false;
    next = before;
    return true;
  });
  return left.reverse();
}

/** Starts from the file before the first change, and adds all that others did between the changes and after them. */
async function carry(
  path: string,
  transitions: readonly Transition[],
  current: Side,
  winner: "ours" | "theirs",
  versions: Versions,
): Promise<Merged> {
  const startOf = ({ before, sparing }: Transition): Side => (winner === "theirs" && sparing) || before;
  let side = transitions[0] ? startOf(transitions[0]) : current;
  let hasConflict = false;
  for (const [at, { after, sparing, savedAs }] of transitions.entries()) {
    const following = transitions[at + 1];
    const next = following ? startOf(following) : current;
    const ancestor = next.type === "file" && next.hash === savedAs ? next : after;
    const merged = await merge(path, [ancestor, side, next], winner, versions);
    side = merged.side;
    hasConflict ||= merged.hasConflict || sparing !== undefined;
  }
  return { side, hasConflict };
}

/** Takes these changes, oldest first, out of the file as it is now. Rejects with `not_found` if a copy is gone. */
export async function takeBack(
  path: string,
  all: readonly Transition[],
  current: Side,
  versions: Versions,
): Promise<TakenBack> {
  const transitions = withoutDiscarded(all, current);
  const { side: forced, hasConflict } = await carry(path, transitions, current, "ours", versions);
  if (!hasConflict) return { forced, sparing: forced, hasConflict };
  const { side: sparing } = await carry(path, transitions, current, "theirs", versions);
  // If the result is what the file holds anyway, nothing of anybody's is lost.
  const isHarmless = sameVersion(forced, sparing) || (await looksSame(path, forced, current, versions));
  return { forced, sparing: isHarmless ? forced : sparing, hasConflict: !isHarmless };
}
