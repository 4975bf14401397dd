import * as vscode from "vscode";
import type { RemoteHostAccess } from "../../cells/hosts/providers.ts";
import { askInDialog } from "./messages.ts";

// Tokens and confirmations are stored by URL, so that a changed setting never sends a token or files to another host.
export const tokenName = (url: string): string => `hostToken.${url}`;
const confirmedName = (url: string): string => `hostConfirmed.${url}`;

export function remoteHostAccess({ globalState, secrets }: vscode.ExtensionContext): RemoteHostAccess {
  const isNew = (url: string): boolean => !globalState.get(confirmedName(url));
  return {
    isNew,
    async confirm(url) {
      if (!isNew(url)) return true;
      const detail =
        "Cells will run there. It will see their source, every result of the tools that they call (such as your files), " +
        "and each thread's store. It gets no model keys, and approvals are still asked here.";
      // The first button has the focus, and a cell may raise this dialog while the person is typing.
      const pressed = await askInDialog(`Use the host at ${url}?`, detail, "Open Settings", "Use Host");
      if (pressed === "Open Settings")
        void vscode.commands.executeCommand("workbench.action.openSettings", "codeMode.host");
      const confirmed = pressed === "Use Host";
      if (confirmed) await globalState.update(confirmedName(url), true);
      return confirmed;
    },
    token: async (url) => (await secrets.get(tokenName(url))) ?? process.env.CODE_MODE_HOST_TOKEN,
  };
}
