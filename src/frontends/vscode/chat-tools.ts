import * as vscode from "vscode";
import type { CodeToolName } from "../../cells/code-tools.ts";
import type { AppClient } from "../../protocol/app/client.ts";
import type { AppServer } from "../../server/app-server.ts";
import { ServedCells } from "../../server/served-cells.ts";
import { splitImage } from "../../tools/files/images.ts";
import { withSignal } from "./cancellation.ts";
import { workspaceFolders } from "./folders.ts";

export type CallChatTool = (
  name: CodeToolName,
  input: unknown,
  token: vscode.CancellationToken,
) => Promise<vscode.LanguageModelToolResult>;

/**
 * `exec` and `wait` as language-model tools. VS Code does not say which chat is calling, so a window's chats share a
 * thread, in its first folder. The window's own prompts ask that thread's questions.
 */
export function chatTools(server: AppServer, client: AppClient): CallChatTool {
  const byFolder = new Map<string, ServedCells>();
  return async (name, input, token) => {
    const [cwd] = workspaceFolders();
    if (cwd === undefined) throw new Error("Code Mode works on the files of a folder, and this window has none open.");
    const cells =
      byFolder.get(cwd) ?? new ServedCells(server, client, { cwd, title: "Cells from Chat", hasDeclarations: false });
    byFolder.set(cwd, cells);

    const { content } = await withSignal(token, (signal) => cells.call(name, input, signal));
    return new vscode.LanguageModelToolResult(
      content.map((piece) => {
        if (piece.type === "text") return new vscode.LanguageModelTextPart(piece.text);
        const { data, mimeType } = splitImage(piece);
        return vscode.LanguageModelDataPart.image(Buffer.from(data, "base64"), mimeType);
      }),
    );
  };
}
