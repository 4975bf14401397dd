import * as vscode from "vscode";
import { codeModeHome } from "../../os/home.ts";
import type { AppServer } from "../../server/app-server.ts";
import { withSignal } from "./cancellation.ts";
import { chooseFolder, workspaceFolders } from "./folders.ts";
import { showHostProblem } from "./host-commands.ts";
import { openWrapped } from "./opening.ts";

const SCHEME = "code-mode-doctor";
let provider: vscode.Disposable | undefined;

/** In a read-only editor, which opens at the top, where the failures are. The Output view would scroll to the end. */
async function openReport(report: string): Promise<void> {
  // An open document is not read again, so each report has an address of its own.
  const uri = vscode.Uri.from({ scheme: SCHEME, path: "/Code Mode Doctor", query: crypto.randomUUID() });
  provider?.dispose();
  provider = vscode.workspace.registerTextDocumentContentProvider(SCHEME, { provideTextDocumentContent: () => report });
  await vscode.window.showTextDocument(await openWrapped(uri));
}

export async function showDoctorReport(server: AppServer): Promise<void> {
  const cwd = workspaceFolders().length > 0 ? await chooseFolder() : codeModeHome();
  if (cwd === null) return;
  const progress = { location: vscode.ProgressLocation.Notification, title: "Checking Code Mode", cancellable: true };
  const result = await vscode.window.withProgress(progress, (_, token) =>
    withSignal(token, (signal) => server.runDoctor(cwd, signal)).catch((error: unknown) => {
      if (!token.isCancellationRequested) throw error;
    }),
  );
  if (!result) return;
  await openReport(result.report);
  if (result.isHostFailing) showHostProblem("The doctor could not use the host.");
}
