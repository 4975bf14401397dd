import { lstatSync } from "node:fs";
import type * as vscode from "vscode";
import { attempt } from "../../../base/errors.ts";
import type { ReviewFile } from "../../../protocol/app/changes.ts";
import type { AppClient } from "../../../protocol/app/client.ts";
import { modeName, movedFrom } from "../../../protocol/app/review-rows.ts";
import { uriOf } from "../documents.ts";
import { readSides, type Subject, type Version, versionUri } from "./versions.ts";

/** A file's two sides in a diff. `isAbsent` names a side on which there is no file. */
export interface Sides {
  path: string;
  before: vscode.Uri;
  after: vscode.Uri;
  isAbsent: { before: boolean; after: boolean };
}

type Remarks = Record<Version["side"], string>;

const modeRemarks = ({ before, after }: NonNullable<ReviewFile["mode"]>): Remarks => ({
  before: `Permissions: ${modeName(before)}`,
  after: `Permissions: ${modeName(after)}`,
});

/** What to show for a change that has no texts to read. */
function remarksFor({ kind, isFolder, mode, notCovered }: ReviewFile): Remarks | undefined {
  if (notCovered) return { before: "", after: `This change cannot be shown or undone. ${notCovered}` };
  if (!isFolder) return undefined;
  if (kind === "update") return mode ? modeRemarks(mode) : undefined;
  return { before: kind === "add" ? "" : "An empty folder.", after: kind === "delete" ? "" : "An empty folder." };
}

/** Unless the diff is history, its right side is the real file, if that is a text that the editor can open. */
export async function sidesOf(client: AppClient, scheme: string, subject: Subject, file?: ReviewFile): Promise<Sides> {
  const { path, view } = subject;
  const from = file && movedFrom(file);
  let remarks = file && remarksFor(file);
  const isHistory = view.type === "history";
  const { before, after } = remarks || (isHistory && !file?.mode) ? {} : await readSides(client, subject);
  if (file?.mode && before?.type === "text" && after?.type === "text" && before.text === after.text)
    remarks = modeRemarks(file.mode);
  const isEditable =
    !isHistory && !remarks && after?.type === "text" && !attempt(() => lstatSync(path).isSymbolicLink());
  return {
    path,
    before: versionUri(scheme, { ...subject, side: "before", movedFrom: from, remark: remarks?.before }),
    after: isEditable ? uriOf(path) : versionUri(scheme, { ...subject, side: "after", remark: remarks?.after }),
    isAbsent: {
      before: !from && (before ? before.type === "absent" : file?.kind === "add"),
      after: after ? after.type === "absent" : file?.kind === "delete" && !file.notCovered,
    },
  };
}
