import type { ChangeList } from "../../../protocol/app/changes.ts";
import type { AppClient } from "../../../protocol/app/client.ts";
import type { ChangeSelection } from "../../../protocol/app/sidebar.ts";

export const NOTHING_WAITS = "no change is waiting for review.";

/**
 * The rows of a selection, with both halves of any move that it names. Only the `checked` ones are compared with their
 * files, which is most of the time that a long list takes.
 */
export async function listChanges(
  client: AppClient,
  { threadId, scope, paths }: ChangeSelection,
  checked = paths,
): Promise<ChangeList> {
  const list = await client.request("changes/list", { threadId, scope, checked });
  if (!paths) return list;
  const chosen = new Set<string | null>(paths);
  return { ...list, files: list.files.filter(({ path, partner }) => chosen.has(path) || chosen.has(partner)) };
}
