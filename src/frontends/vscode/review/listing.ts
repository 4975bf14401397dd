import type { ChangeList } from "../../../protocol/app/changes.ts";
import type { AppClient } from "../../../protocol/app/client.ts";
import type { ChangeSelection } from "../../../protocol/app/sidebar.ts";

/** The rows of a selection, with both halves of any move that it names. */
export async function listChanges(client: AppClient, { threadId, scope, paths }: ChangeSelection): Promise<ChangeList> {
  const list = await client.request("changes/list", { threadId, scope });
  if (!paths) return list;
  const chosen = new Set<string | null>(paths);
  return { ...list, files: list.files.filter(({ path, partner }) => chosen.has(path) || chosen.has(partner)) };
}
