import type * as vscode from "vscode";
import type { RemoteHostAccess } from "../../cells/hosts/providers.ts";
import { confirm } from "./messages.ts";

// Tokens and confirmations are stored by URL, so that a changed setting never sends a token or files to another host.
export const tokenName = (url: string): string => `hostToken.${url}`;
const confirmedName = (url: string): string => `hostConfirmed.${url}`;

export function remoteHostAccess({ globalState, secrets }: vscode.ExtensionContext): RemoteHostAccess {
  return {
    async confirm(url) {
      if (globalState.get(confirmedName(url))) return true;
      const detail =
        "Cells will run there. It will see their source, every result of the tools that they call (such as your files), " +
        "and each thread's store. It gets no model keys, and approvals are still asked here.";
      const confirmed = await confirm(`Use the host at ${url}?`, detail, "Use Host");
      if (confirmed) await globalState.update(confirmedName(url), true);
      return confirmed;
    },
    token: async (url) => (await secrets.get(tokenName(url))) ?? process.env.CODE_MODE_HOST_TOKEN,
  };
}
