import * as vscode from "vscode";
import type { SignInProvider } from "../../../mcp/sign-in.ts";
import { withoutIcons } from "../messages.ts";
import { askText, pickOne } from "../quick-input.ts";

export function editorSignIn(secrets: vscode.SecretStorage): SignInProvider {
  return {
    secrets,
    async askInput({ id, description = id, default: value, password, options }, server) {
      const box = { title: `MCP server ${server}: ${description}` };
      if (!options) {
        const prompt = "It is kept in VS Code's secret storage.";
        return (await askText({ ...box, prompt, value, password }))?.trim();
      }
      const items = options.map((option) => ({ label: withoutIcons(option), option }));
      return (await pickOne(items, box))?.option;
    },
    async openBrowser(page, callback) {
      // In a remote window this forwards the port to the machine that has the browser.
      await vscode.env.asExternalUri(vscode.Uri.parse(callback.href));
      // VS Code also takes a string, which it leaves as it is. A Uri would decode the `&` and `+` inside a parameter.
      return vscode.env.openExternal(page.href as unknown as vscode.Uri);
    },
  };
}
