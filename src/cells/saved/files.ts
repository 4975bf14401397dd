// Finds and reads the files of saved cells. The calls are synchronous: they come before every cell and model request,
// and cost far less than a trip to the thread pool.

import { readFileSync, statSync } from "node:fs";
import path from "node:path";
import { attempt } from "../../base/errors.ts";
import { utf16EncodingOf } from "../../base/text.ts";
import { whyUnreachable } from "../../os/file-errors.ts";
import { entriesOf, entryAt } from "../../os/files.ts";
import { contains, realPath } from "../../os/paths.ts";
import { isRecent, stampOf } from "../../os/stamp.ts";
import type { WorkspaceScope } from "../../policy/workspace-scope.ts";
import { identifierOf } from "../../protocol/host/names.ts";
import { SAVED_CELLS_FOLDER } from "../../sandbox/boundaries.ts";
import { isUnconfirmed } from "../../sandbox/planted/reservation.ts";

export const MAX_FILE_BYTES: number = 100 * 1024;
export const TOO_LARGE = "It is over the limit of 100 KiB. Split it, or read its data with a tool.";
const MAX_FILES = 500;
/** Leaves out hidden files, such as an editor's locks, and declarations that are there for completion. */
const SCRIPT = /^(?!\.|.*\.d\.m?ts$).+\.m?(ts|js)$/i;

export interface FoundFile {
  file: string;
  /** The file as messages give it. */
  label: string;
  /** As a cell calls it. */
  name: string;
  /** Why it is not read at all. */
  refusal: string | undefined;
}

/** A file's text, or why it has none. */
export type FileContent = { text: string } | { problem: string };

/** What is wrong with a name for a saved cell, or undefined. */
export function problemWithName(name: string): string | undefined {
  if (/^[a-z][\w-]{0,63}$/i.test(name)) return undefined;
  return "A tool's name starts with a letter, and has at most 64 letters, digits, _ or -.";
}

function scriptsIn(folder: string): string[] {
  // Most of these folders do not exist, and an exception is the slow way to learn it.
  const names = entryAt(folder) ? entriesOf(folder).filter((name) => SCRIPT.test(name)) : [];
  return names.sort().map((name) => path.join(folder, name));
}

function refusalInWorkspace(file: string, { isTrusted, files }: WorkspaceScope): string | undefined {
  if (!isTrusted()) return "The workspace is not trusted.";
  if (isUnconfirmed(file)) return "It appeared while a command ran, and has not been confirmed.";
  const real = attempt(() => realPath(file)) ?? file;
  // Anywhere else, the model could change it with no question.
  if (!contains(path.dirname(file), real)) return `It is behind a link. Put the file itself in ${SAVED_CELLS_FOLDER}.`;
  return files.isPrivate(real) ? "It matches one of your private patterns." : undefined;
}

/** The user's files and then the workspace's. Of two with one name the first counts, so none is ever shadowed. */
export function findFiles(workspace: WorkspaceScope, isTaken: (name: string) => boolean): FoundFile[] {
  const own = path.join(workspace.boundaries.home, "tools");
  const shared = path.join(workspace.folder, SAVED_CELLS_FOLDER);
  const labels = new Map<string, string>();
  return [...new Set([own, shared])].flatMap((folder) =>
    scriptsIn(folder).map((file, at) => {
      const label = folder === own ? file : path.relative(workspace.folder, file);
      const written = path.parse(file).name;
      const name = identifierOf(written);
      const holder = isTaken(name) ? "another tool" : labels.get(name);
      const refusal =
        (at >= MAX_FILES ? `A folder can hold at most ${MAX_FILES} saved cells.` : undefined) ??
        (folder === own ? undefined : refusalInWorkspace(file, workspace)) ??
        problemWithName(written) ??
        (holder && `The name ${name} belongs to ${holder}. Rename the file.`);
      if (!refusal) labels.set(name, label);
      return { file, label, name, refusal };
    }),
  );
}

/** A string that changes with the file. Undefined while it is so new that it could change and keep its times. */
export function settledStamp(file: string): string | undefined {
  const stats = attempt(() => statSync(file));
  return stats && isRecent(stats) ? undefined : stampOf(stats);
}

export function readContent(file: string): FileContent {
  try {
    const stats = statSync(file);
    if (!stats.isFile()) return { problem: "It is not a regular file." };
    if (stats.size > MAX_FILE_BYTES) return { problem: TOO_LARGE };
    const bytes = readFileSync(file);
    const text = attempt(() => new TextDecoder(utf16EncodingOf(bytes), { fatal: true }).decode(bytes));
    return text === undefined ? { problem: "It is not UTF-8 text. Save it as UTF-8." } : { text };
  } catch (error) {
    return { problem: `It cannot be read: ${whyUnreachable(error)}.` };
  }
}
