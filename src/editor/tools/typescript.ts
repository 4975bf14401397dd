// VS Code's TypeScript extension takes a few requests for its server. With them, answers need no guess at timing.

import { existsSync } from "node:fs";
import { dirname, join } from "node:path";
import * as vscode from "vscode";
import * as z from "zod";
import { answered, pause } from "./waiting.ts";

const EXTENSION = "vscode.typescript-language-features";
const LANGUAGES = new Set(["typescript", "typescriptreact", "javascript", "javascriptreact"]);
const TRIES = 10;

const Place = z.object({ line: z.int(), offset: z.int() });
const Reply = z.object({
  body: z.array(z.object({ start: Place, end: Place, text: z.string(), code: z.int(), category: z.string() })),
});

export function isTypeScript({ languageId }: vscode.TextDocument): boolean {
  return LANGUAGES.has(languageId) && vscode.extensions.getExtension(EXTENSION) !== undefined;
}

/** Undefined if the server does not answer, as when another extension has taken its place. */
async function request(
  command: "syntacticDiagnosticsSync" | "semanticDiagnosticsSync",
  { uri }: vscode.TextDocument,
  signal: AbortSignal,
): Promise<vscode.Diagnostic[] | undefined> {
  // Until the extension has started and taken the document, it refuses.
  for (let tries = 0; tries < TRIES; tries++) {
    const sent = vscode.workspace
      .openTextDocument(uri)
      .then(() => vscode.commands.executeCommand("typescript.tsserverRequest", command, { file: uri }));
    const reply = Reply.safeParse(await answered(Promise.resolve(sent).catch(String), signal));
    if (reply.success) return reply.data.body.map(toDiagnostic);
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

/** While a project loads, a second server answers from the open files alone. This request waits for the first. */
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

function hasProjectFile(folder: string): boolean {
  if (["tsconfig.json", "jsconfig.json"].some((name) => existsSync(join(folder, name)))) return true;
  return dirname(folder) !== folder && hasProjectFile(dirname(folder));
}

/** Why a search of the whole project from this document may miss files, if it may. */
export function projectGap(document: vscode.TextDocument): string | undefined {
  if (!isTypeScript(document) || hasProjectFile(dirname(document.uri.fsPath))) return undefined;
  return "With no tsconfig.json or jsconfig.json, TypeScript sees only open files and their imports. Check with search.";
}
