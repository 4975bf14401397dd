// VS Code's TypeScript extension forwards a few requests to tsserver. They answer when ready, so nothing is polled.

import * as vscode from "vscode";
import * as z from "zod";
import { withTimeout, pause } from "./waiting.ts";

const EXTENSION = "vscode.typescript-language-features";
const LANGUAGES = new Set(["typescript", "typescriptreact", "javascript", "javascriptreact"]);
export const SOURCE = /\.[cm]?[jt]sx?$/;
const TRIES = 10;

const Place = z.object({ line: z.int(), offset: z.int() });
const Reply = z.object({
  body: z.array(z.object({ start: Place, end: Place, text: z.string(), code: z.int(), category: z.string() })),
});

export function isTypeScript({ languageId }: vscode.TextDocument): boolean {
  return LANGUAGES.has(languageId) && vscode.extensions.getExtension(EXTENSION) !== undefined;
}

type Command = "syntacticDiagnosticsSync" | "semanticDiagnosticsSync";

/** Undefined if the server refuses, or another extension has taken its place. */
async function send(
  command: Command,
  file: vscode.Uri | string,
  signal: AbortSignal,
): Promise<vscode.Diagnostic[] | undefined> {
  const sent = vscode.commands.executeCommand("typescript.tsserverRequest", command, { file });
  return Reply.safeParse(await withTimeout(Promise.resolve(sent).catch(String), signal)).data?.body.map(toDiagnostic);
}

/** Retries, since the extension refuses until it has started and opened the document. */
async function request(
  command: Command,
  { uri }: vscode.TextDocument,
  signal: AbortSignal,
): Promise<vscode.Diagnostic[] | undefined> {
  for (let tries = 0; tries < TRIES; tries++) {
    await withTimeout(vscode.workspace.openTextDocument(uri), signal);
    const diagnostics = await send(command, uri, signal);
    if (diagnostics) return diagnostics;
    await pause(200, signal);
  }
  return undefined;
}

function toDiagnostic({ start, end, text, code, category }: z.infer<typeof Reply>["body"][number]): vscode.Diagnostic {
  const range = new vscode.Range(start.line - 1, start.offset - 1, end.line - 1, end.offset - 1);
  const { Error, Warning, Information } = vscode.DiagnosticSeverity;
  const severity = category === "error" ? Error : category === "warning" ? Warning : Information;
  return Object.assign(new vscode.Diagnostic(range, text, severity), { source: "ts", code });
}

/** Waits for the project to load. Until then, a syntax-only server answers other requests from the open files alone. */
export async function projectLoaded(document: vscode.TextDocument, signal: AbortSignal): Promise<boolean> {
  return isTypeScript(document) && (await request("syntacticDiagnosticsSync", document, signal)) !== undefined;
}

export async function typeScriptDiagnostics(
  document: vscode.TextDocument,
  signal: AbortSignal,
): Promise<vscode.Diagnostic[] | undefined> {
  const syntactic = isTypeScript(document) && (await request("syntacticDiagnosticsSync", document, signal));
  const semantic = syntactic && (await request("semanticDiagnosticsSync", document, signal));
  return syntactic && semantic ? [...syntactic, ...semantic] : undefined;
}

/** Much quicker than opening the file. Undefined unless it belongs to a project that is loaded. */
export async function closedFileDiagnostics(
  { fsPath }: vscode.Uri,
  signal: AbortSignal,
): Promise<vscode.Diagnostic[] | undefined> {
  if (!/\.[cm]?tsx?$/.test(fsPath)) return undefined;
  const syntactic = await send("syntacticDiagnosticsSync", fsPath, signal);
  const semantic = syntactic && (await send("semanticDiagnosticsSync", fsPath, signal));
  return syntactic && semantic && [...syntactic, ...semantic];
}

/** Whether a file, open or not, belongs to a project that is loaded. */
export async function isLoaded({ fsPath }: vscode.Uri, signal: AbortSignal): Promise<boolean> {
  return (await send("syntacticDiagnosticsSync", fsPath, signal)) !== undefined;
}
