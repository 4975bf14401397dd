import * as vscode from "vscode";
import * as z from "zod";
import { parseJson } from "../../../base/errors.ts";
import { type FileSide, ReviewFile, ReviewScope } from "../../../protocol/app/changes.ts";
import type { AppClient } from "../../../protocol/app/client.ts";
import { ItemId, ThreadId } from "../../../protocol/ids.ts";
import { uriOf } from "../documents.ts";
import { SCHEMES } from "./tabs.ts";

const View = z.discriminatedUnion("type", [
  /** What undoing the pending changes would write, beside the file as it is now. */
  z.object({ type: z.literal("current") }),
  /** The same for an undo, restore or redo that has met a conflict. */
  z.object({ type: z.literal("compare"), kept: z.boolean().optional(), undoId: ItemId.optional() }),
  /** The file before and after a change. VS Code caches a text by its URI, so each opening needs a new one. */
  z.object({ type: z.literal("history"), status: ReviewFile.shape.status, openedAt: z.number() }),
]);
export type View = z.infer<typeof View>;

/** One side of a diff that is not the real file. Its URI holds all of this. */
const Version = z.object({
  threadId: ThreadId,
  scope: ReviewScope,
  view: View,
  path: z.string(),
  side: z.enum(["before", "after"]),
  /** For the left side of a moved file: where it was. */
  movedFrom: z.string().optional(),
  /** Shown in place of a text, for a change that has no lines. */
  remark: z.string().optional(),
});
export type Version = z.infer<typeof Version>;

export const nameOf = (path: string): string => vscode.workspace.asRelativePath(uriOf(path));

/** It has the path of the real file, since a changes editor marks two sides with different paths as a rename. */
export function versionUri(scheme: string, version: Version): vscode.Uri {
  return uriOf(version.movedFrom ?? version.path).with({ scheme, query: JSON.stringify(version) });
}

export function versionAt(uri: vscode.Uri): Version | undefined {
  return Object.values(SCHEMES).includes(uri.scheme) ? parseJson(Version, uri.query) : undefined;
}

/** The file that a diff is of. */
export type Subject = Pick<Version, "threadId" | "scope" | "view" | "path">;

export function readSides(
  client: AppClient,
  { threadId, scope, view, path }: Subject,
): Promise<Record<Version["side"], FileSide>> {
  if (view.type === "history") return client.request("changes/read", { threadId, scope, path });
  const { kept, undoId } = view.type === "compare" ? view : {};
  return client.request("changes/preview", { threadId, scope, path, kept, undoId });
}

function textOf(side: FileSide, name: Version["side"]): string {
  if (side.type === "binary") return `A binary file, ${name} the change.`;
  if (side.type === "large") return `A file too large to compare, ${name} the change.`;
  return side.type === "text" ? side.text : "";
}

export async function readVersion(client: AppClient, uri: vscode.Uri): Promise<string | undefined> {
  const version = versionAt(uri);
  if (!version || version.remark !== undefined) return version?.remark;
  const sides = await readSides(client, { ...version, path: version.movedFrom ?? version.path });
  return textOf(sides[version.side], version.side);
}
