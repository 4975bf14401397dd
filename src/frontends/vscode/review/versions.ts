import * as vscode from "vscode";
import * as z from "zod";
import { parseJson } from "../../../base/errors.ts";
import { type FileSide, ReviewScope } from "../../../protocol/app/changes.ts";
import type { AppClient } from "../../../protocol/app/client.ts";
import type { AppResult } from "../../../protocol/app/methods.ts";
import { ItemId, ThreadId } from "../../../protocol/ids.ts";
import { uriOf } from "../documents.ts";
import { SCHEMES } from "./tabs.ts";

const Version = z.object({
  threadId: ThreadId,
  scope: ReviewScope,
  path: z.string(),
  side: z.enum(["before", "after"]),
  /** VS Code caches a document's text by its URI, so each opening of a review needs new URIs. */
  openedAt: z.number(),
  /** The newest edit that the diff shows. Absent beside the person's own file. */
  lastEdit: ItemId.optional(),
});
export type Version = z.infer<typeof Version>;

export const nameOf = (path: string): string => vscode.workspace.asRelativePath(uriOf(path));

export function versionUri(scheme: string, version: Version): vscode.Uri {
  const path = `/${nameOf(version.path).replace(/^\/+/, "")}`;
  return vscode.Uri.from({ scheme, path, query: JSON.stringify(version) });
}

export function versionAt(uri: vscode.Uri): Version | undefined {
  return Object.values(SCHEMES).includes(uri.scheme) ? parseJson(Version, uri.query) : undefined;
}

function textOf(side: FileSide, name: Version["side"]): string {
  if (side.type === "binary") return `A binary file, ${name} the change.`;
  if (side.type === "large") return `A file too large to compare, ${name} the change.`;
  return side.type === "text" ? side.text : "";
}

/** Gives the diff editors each file as it was before and after an edit, whatever has become of it since. */
export function versionReader(client: AppClient): (uri: vscode.Uri) => Promise<string | undefined> {
  /** The editor asks for the two sides of a diff together, and one request gives both. */
  const reading = new Map<string, Promise<AppResult<"changes/read">>>();
  return async (uri) => {
    const version = versionAt(uri);
    if (!version) return undefined;
    const { threadId, scope, path, side, openedAt } = version;
    const key = `${openedAt} ${path}`;
    const sides =
      reading.get(key) ?? client.request("changes/read", { threadId, scope, path }).finally(() => reading.delete(key));
    reading.set(key, sides);
    return textOf((await sides)[side], side);
  };
}
