import * as vscode from "vscode";
import * as z from "zod";
import type { AppClient } from "../../protocol/app-client.ts";
import { type FileSide, ReviewScope } from "../../protocol/changes.ts";
import { parseJson } from "../../protocol/errors.ts";
import { ThreadId } from "../../protocol/ids.ts";
import { uriOf } from "../documents.ts";

export const SCHEME = "code-mode-change";

const Version = z.object({
  threadId: ThreadId,
  scope: ReviewScope,
  path: z.string(),
  side: z.enum(["before", "after"]),
  /** The editor keeps a document's text by its address, so each opening of a review has addresses of its own. */
  openedAt: z.number(),
  /** It is one of many in a changes editor. */
  inList: z.boolean(),
});
export type Version = z.infer<typeof Version>;

export const nameOf = (path: string): string => vscode.workspace.asRelativePath(uriOf(path));

export function versionUri(version: Version): vscode.Uri {
  const path = `/${nameOf(version.path).replace(/^\/+/, "")}`;
  return vscode.Uri.from({ scheme: SCHEME, path, query: JSON.stringify(version) });
}

export function versionAt(uri: vscode.Uri): Version | undefined {
  return uri.scheme === SCHEME ? parseJson(Version, uri.query) : undefined;
}

function textOf(side: FileSide, name: Version["side"]): string {
  if (side.type === "binary") return `A binary file, ${name} the change.`;
  if (side.type === "large") return `A file too large to compare, ${name} the change.`;
  return side.type === "text" ? side.text : "";
}

/** Gives the diff editors each file as it was before and after an edit, whatever has become of it since. */
export function provideVersions(client: AppClient): vscode.Disposable {
  const startedAt = Date.now();
  return vscode.workspace.registerTextDocumentContentProvider(SCHEME, {
    async provideTextDocumentContent(uri) {
      const version = versionAt(uri);
      // Loading hundreds of files for a changes editor that a reload brought back would hold up the whole window.
      if (!version || (version.inList && version.openedAt < startedAt)) return undefined;
      const { threadId, scope, path, side } = version;
      return textOf((await client.request("changes/read", { threadId, scope, path }))[side], side);
    },
  });
}
