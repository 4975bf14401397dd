import { randomUUID } from "node:crypto";
import { CodeModeError } from "../base/errors.ts";
import type { Part, Version } from "../journal/change-records.ts";
import { modeOf, sameMode } from "../journal/state/file-history.ts";
import { digest } from "../os/digest.ts";
import type { Hunk } from "../protocol/app/changes.ts";
import type { ItemId } from "../protocol/ids.ts";
import { linesOf } from "../tools/edits/diff.ts";
import { applyReplacements, overlap, type Replacement, replacementsBetween } from "./lines.ts";
import { stateLike, type TakenBack } from "./taking-back.ts";
import type { Side, Versions } from "./versions.ts";

/** One file's pending changes as hunks. Each replacement turns the file as it is now back. */
export interface FileHunks {
  now: string[];
  hunks: (Hunk & { replacement: Replacement })[];
  /** What an undo would do if it left other people's lines as they are. */
  sparing: Replacement[];
}

const idOf = ({ start, end, lines }: Replacement, now: readonly string[]): string =>
  digest([start, now.slice(start, end), lines], 16);

/** Undefined unless both sides are the text of a file. */
export async function hunksOf(
  path: string,
  current: Side,
  { forced, sparing, hasConflict }: TakenBack,
  versions: Versions,
): Promise<FileHunks | undefined> {
  const linesIn = async (side: Side): Promise<string[] | undefined> => {
    const text = side.type === "file" || side.type === "buffer" ? await versions.textOf(path, side) : undefined;
    return text === undefined ? undefined : linesOf(text);
  };
  const [now, before] = [await linesIn(current), await linesIn(forced)];
  if (!now || !before) return undefined;
  const replacements = replacementsBetween(now, before);
  const spared = hasConflict ? replacementsBetween(now, (await linesIn(sparing)) ?? now) : replacements;
  const harmless = new Set(hasConflict ? spared.map((each) => idOf(each, now)) : []);
  let shift = 0;
  const hunks = replacements.map((replacement) => {
    const { start, end, lines } = replacement;
    const id = idOf(replacement, now);
    const range = { start: start + shift, end: start + shift + lines.length };
    shift += lines.length - (end - start);
    return { id, before: range, after: { start, end }, conflict: hasConflict && !harmless.has(id), replacement };
  });
  return { now, hunks, sparing: spared };
}

const linesChangedBy = (replacements: readonly Replacement[]): Part["lines"] => ({
  added: replacements.reduce((all, { start, end }) => all + end - start, 0),
  removed: replacements.reduce((all, { lines }) => all + lines.length, 0),
});

/**
 * Splits a file's pending changes into two steps: one hunk, and the rest. A hunk that is to be kept comes first, and one
 * that is to be undone comes last, so that the rest ends at the file as it will then be.
 */
export async function splitAtHunk(
  { path, current, takenBack }: { path: string; current: Side; takenBack: TakenBack },
  hunkId: string,
  fate: "keep" | "undo",
  versions: Versions,
): Promise<{ parts: Part[]; hunk: ItemId }> {
  const { now = [], hunks = [], sparing = [] } = (await hunksOf(path, current, takenBack, versions)) ?? {};
  const chosen = hunks.find(({ id }) => id === hunkId);
  if (!chosen) throw new CodeModeError("conflict", "The file has changed since that hunk was shown. Look at it again.");
  const own = chosen.replacement;
  const others = hunks.filter((each) => each !== chosen);
  const rest = others.map(({ replacement }) => replacement);
  const spared = sparing.filter((each) => !overlap(each, own));
  const like = await versions.load(current);
  const oldMode = modeOf(takenBack.forced);
  const [hunk, restId] = [randomUUID() as ItemId, randomUUID() as ItemId];

  /** A change of mode is in no hunk, so it stays with the rest. */
  async function versionWith(id: ItemId, replacements: readonly Replacement[], isOld: boolean): Promise<Version> {
    const state = await stateLike(path, like, applyReplacements(now, replacements), versions);
    const [version] = await versions.keep(id, [isOld && state.type === "file" ? { ...state, mode: oldMode } : state]);
    return version as Version;
  }
  const isKept = fate === "keep";
  const undone = isKept ? [] : [own];
  const hunkPart: Part = {
    id: hunk,
    before: await versionWith(hunk, isKept ? [...rest, own] : [own], isKept),
    after: await versionWith(hunk, isKept ? rest : [], isKept),
    lines: linesChangedBy([own]),
  };
  if (rest.length === 0 && sameMode(takenBack.forced, current)) return { parts: [hunkPart], hunk };
  const hasConflict = others.some(({ conflict }) => conflict);
  const restPart: Part = {
    id: restId,
    before: await versionWith(restId, [...rest, ...undone], true),
    ...(hasConflict && { sparing: await versionWith(restId, [...spared, ...undone], true) }),
    after: await versionWith(restId, undone, false),
    lines: linesChangedBy(rest),
  };
  return { parts: isKept ? [hunkPart, restPart] : [restPart, hunkPart], hunk };
}
