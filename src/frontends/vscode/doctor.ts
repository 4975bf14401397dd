import * as vscode from "vscode";
import { codeModeHome } from "../../os/home.ts";
import type { AppServer } from "../../server/app-server.ts";
import { chooseFolder, workspaceFolders } from "./folders.ts";

let output: vscode.OutputChannel | undefined;

/** Shows the doctor's report in the Output view. */
export async function showDoctorReport(server: AppServer): Promise<void> {
  const cwd = workspaceFolders().length > 0 ? await chooseFolder() : codeModeHome();
  if (cwd === null) return;
  const progress = { location: vscode.ProgressLocation.Notification, title: "Checking Code Mode", cancellable: true };
  const cancel = new AbortController();
  try {
    const { report } = await vscode.window.withProgress(progress, (_, token) => {
      token.onCancellationRequested(() => cancel.abort());
      return server.runDoctor(cwd, cancel.signal);
    });
    output ??= vscode.window.createOutputChannel("Code Mode Doctor");
    output.replace(report);
    output.show();
  } catch (error) {
    if (!cancel.signal.aborted) throw error;
  }
}
