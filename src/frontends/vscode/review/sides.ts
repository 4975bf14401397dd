import { lstatSync } from "node:fs";
import type * as vscode from "vscode";
import { attempt } from "../../../base/errors.ts";
import type { ReviewFile } from "../../../protocol/app/changes.ts";
import type { AppClient } from "../../../protocol/app/client.ts";
import { modeName, movedFrom } from "../../../protocol/app/review-rows.ts";
import { uriOf } from "../documents.ts";
import { previewOf, type Version, versionUri } from "./versions.ts";

/** A file's two sides in a diff. `isAbsent` names a side on which there is no file. */
export interface Sides {
  path: string;
  before: vscode.Uri;
  after: vscode.Uri;
  isAbsent: { before: boolean; after: boolean };
}

type Subject = Pick<Version, "threadId" | "scope" | "view" | "path">;
type Remarks = Record<Version["side"], string>;

/** What to show for a change that would otherwise be two equal sides, or an error. */
function remarksFor({ kind, isFolder, mode, added, removed, notCovered }: ReviewFile): Remarks | undefined {
  if (notCovered) return { before: "", after: `This change cannot be shown or undone: ${notCovered}` };
  if (mode && kind === "update" && added + removed === 0)
    return { before: `Permissions: ${modeName(mode.before)}`, after: `Permissions: ${modeName(mode.after)}` };
  if (!isFolder) return undefined;
  return { before: kind === "add" ? "" : "An empty folder.", after: kind === "delete" ? "" : "An empty folder." };
}

/** Unless the diff is history, its right side is the real file, if that is a text that the editor can open. */
export async function sidesOf(client: AppClient, scheme: string, subject: Subject, file?: ReviewFile): Promise<Sides> {
  const { path, view } = subject;
  const remarks = file && remarksFor(file);
  const from = file && movedFrom(file);
  const preview = view.type === "history" || remarks ? undefined : await previewOf(client, subject);
  const isEditable = preview?.after.type === "text" && !attempt(() => lstatSync(path).isSymbolicLink());
  return {
    path,
    before: versionUri(scheme, { ...subject, side: "before", movedFrom: from, remark: remarks?.before }),
    after: isEditable ? uriOf(path) : versionUri(scheme, { ...subject, side: "after", remark: remarks?.after }),
    isAbsent: {
      before: !from && (preview ? preview.before.type === "absent" : file?.kind === "add"),
      after: preview ? preview.after.type === "absent" : file?.kind === "delete" && !file.notCovered,
    },
  };
}
