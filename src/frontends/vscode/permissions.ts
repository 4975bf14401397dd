import { revealHidden } from "../../base/reveal.ts";
import { count } from "../../base/text.ts";
import { codeModeHome } from "../../os/home.ts";
import { WorkspaceGrants } from "../../policy/grants.ts";
import { describeAccess } from "../../protocol/app/questions.ts";
import { showStatus, withoutIcons } from "./messages.ts";
import { pickMany } from "./quick-input.ts";

export async function revokeGrants(): Promise<void> {
  const grants = new WorkspaceGrants(codeModeHome());
  const items = grants.all().map((grant) => ({
    label: withoutIcons(revealHidden(describeAccess(grant.access).text)),
    description: withoutIcons(revealHidden(`for ${grant.workspace}`)),
    grant,
  }));
  if (items.length === 0)
    return showStatus("no port or folder is always allowed. Hosts and commands are in your rules.");
  const picked = await pickMany(items, { placeHolder: "The grants to revoke" });
  if (!picked?.length) return;
  grants.revoke(picked.map(({ grant }) => grant));
  showStatus(`revoked ${count(picked.length, "grant")}.`);
}
