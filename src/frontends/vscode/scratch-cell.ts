import { existsSync } from "node:fs";
import { mkdir, writeFile } from "node:fs/promises";
import { join } from "node:path";
import * as vscode from "vscode";
import { digest } from "../../os/digest.ts";
import type { AppClient } from "../../protocol/app/client.ts";
import type { ThreadId } from "../../protocol/ids.ts";
import { realPathOf } from "./documents.ts";
import { threadFolder } from "./folders.ts";

/** The manifest gives a file of this name its Run button and key. */
const NAME = "scratch.cell.js";

const FIRST_TEXT = `// Type "tools." for the tools. Ctrl+Enter (⌘Enter) runs the selection, or all of it, in the open thread.
const paths = await tools.list_files({});
text(paths.slice(0, 10));
`;

/** A cell has top-level await, and neither Node's globals nor a browser's. */
const PROJECT = {
  compilerOptions: { target: "esnext", module: "esnext", moduleDetection: "force", lib: ["esnext"], types: [] },
  typeAcquisition: { enable: false },
  files: [NAME, "tools.d.ts"],
};

export const scratchFolder = (storage: vscode.Uri): string => realPathOf(vscode.Uri.joinPath(storage, "scratch"));

/** Opens the scratch file of a thread's folder. It lies outside the workspace, beside the tools' declarations. */
export async function openScratchCell(
  client: AppClient,
  storage: vscode.Uri,
  threadId: ThreadId | null,
): Promise<void> {
  const cwd = await threadFolder(client, threadId);
  if (cwd === null) return;
  const folder = join(scratchFolder(storage), digest(cwd, 12));
  const { source } = await client.request("catalog/declarations", { cwd });
  await mkdir(folder, { recursive: true });
  await writeFile(join(folder, "tools.d.ts"), source);
  await writeFile(join(folder, "jsconfig.json"), JSON.stringify(PROJECT, null, 2));
  const file = join(folder, NAME);
  if (!existsSync(file)) await writeFile(file, FIRST_TEXT);
  await vscode.window.showTextDocument(vscode.Uri.file(file), { preview: false });
}
