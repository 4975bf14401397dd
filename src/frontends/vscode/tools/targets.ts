import { distance } from "fastest-levenshtein";
import * as vscode from "vscode";
import * as z from "zod";
import { CodeModeError, invalid } from "../../../base/errors.ts";
import { SystemText } from "../../../tools/arguments.ts";
import { LINE_END, sameLines } from "../../../tools/edits/file-edit.ts";
import type { ToolContext } from "../../../tools/tool.ts";
import { type Candidate, candidatesFor, columnsOf, type Declared, describe, ownName, plainName } from "./outline.ts";
import { searchAllProjects } from "./projects.ts";
import type { Caveat } from "./results.ts";
import { askProvider, type LanguageServices, requireService, type ServiceRequest, type Settled } from "./services.ts";
import { withTimeout } from "./waiting.ts";

const MAX_LISTED = 20;
const MAX_COMPARED = 100;

export const pathArgument = SystemText.min(1);
export const lineArgument = z.int().min(1);

/** The arguments that name a symbol. */
export const targetArguments = {
  path: pathArgument,
  symbol: z.string().min(1).max(1000).optional(),
  line: lineArgument.optional(),
  column: z.int().min(1).optional(),
};
export type Target = z.infer<z.ZodObject<typeof targetArguments>>;

export const kindOf = (kind: vscode.SymbolKind): string => vscode.SymbolKind[kind].toLowerCase();

/** The editor gives every service's symbols in both of its shapes at once. */
type Symbol = vscode.DocumentSymbol & Partial<Pick<vscode.SymbolInformation, "containerName">>;

function flatten(symbols: readonly Symbol[], document: vscode.TextDocument, outer?: string): Declared[] {
  return symbols.flatMap(({ name: shown, containerName, kind, range, selectionRange: { start }, children }) => {
    const name = [outer ?? plainName(containerName ?? ""), plainName(shown)].filter(Boolean).join(".");
    // Some services point at the start of the declaration, not at its name.
    const line = document.lineAt(document.validatePosition(start)).text;
    const character = columnsOf(ownName(name), line).find((column) => column >= start.character) ?? start.character;
    const lines = { firstLine: range.start.line, lastLine: range.end.line };
    return [
      { name, kind: kindOf(kind), at: { line: start.line, character }, ...lines },
      ...flatten(children, document, name),
    ];
  });
}

export function outlineOf(services: LanguageServices, path: string, signal: AbortSignal): Promise<Settled<Declared[]>> {
  async function ask(document: vscode.TextDocument): Promise<Declared[]> {
    const symbols = await askProvider<Symbol>("DocumentSymbol", document.uri);
    return flatten(symbols, document).sort((a, b) => a.at.line - b.at.line || a.at.character - b.at.character);
  }
  return services.settle({ path, ask }, signal);
}

export async function definitionsAt(uri: vscode.Uri, position: vscode.Position): Promise<vscode.Location[]> {
  const found = await askProvider<vscode.Location | vscode.LocationLink>("Definition", uri, position);
  return found.map((place) =>
    "uri" in place ? place : new vscode.Location(place.targetUri, place.targetSelectionRange ?? place.targetRange),
  );
}

export function requireLine(document: vscode.TextDocument, line: number, name: string): void {
  if (line <= document.lineCount) return;
  throw invalid(`Line ${line} is past the end of ${name}, at line ${document.lineCount}.`);
}

const positionOf = ({ at }: Candidate): vscode.Position => new vscode.Position(at.line, at.character);

function listed(labels: string[]): string {
  const rest = labels.length - MAX_LISTED;
  return labels.slice(0, MAX_LISTED).join("; ") + (rest > 0 ? `; and ${rest} more` : "");
}

/** Keeps one of the candidates that share a definition, and drops those in comments and strings, which have none. */
async function distinct(candidates: Candidate[], uri: vscode.Uri, signal: AbortSignal): Promise<Candidate[]> {
  if (candidates.length < 2) return candidates;
  const byDefinition = new Map<string, Candidate>();
  for (const candidate of candidates.slice(0, MAX_COMPARED)) {
    const places = await withTimeout(definitionsAt(uri, positionOf(candidate)), signal);
    const key = places.map((place) => `${place.uri.path} ${JSON.stringify(place.range.start)}`).join();
    if (key !== "" && !byDefinition.has(key)) byDefinition.set(key, candidate);
  }
  return byDefinition.size > 0 ? [...byDefinition.values(), ...candidates.slice(MAX_COMPARED)] : candidates;
}

/** The position that a target names, and the text in which it does. */
async function locate(
  services: LanguageServices,
  path: string,
  { path: name, symbol, line, column }: Target,
  signal: AbortSignal,
): Promise<{ position: vscode.Position; text: string }> {
  const { answer: outline, document } = await outlineOf(services, path, signal);
  if (outline.length === 0) await requireService(document, signal);
  const text = document.getText();
  if (line !== undefined) requireLine(document, line, name);
  if (line !== undefined && column !== undefined) return { position: new vscode.Position(line - 1, column - 1), text };
  if (symbol === undefined) throw invalid("Give symbol, or both line and column.");

  const found = candidatesFor(symbol, line && line - 1, outline, text.split(LINE_END));
  const [first, ...others] = await distinct(found, document.uri, signal);
  if (first && others.length === 0) return { position: positionOf(first), text };
  if (first) {
    const labels = listed([first, ...others].map(({ label }) => label));
    const remedy = line === undefined ? "Give the full name, or line." : "Give column too.";
    throw invalid(`${symbol} is ambiguous in ${name}: ${labels}. ${remedy}`);
  }
  const editDistance = (entry: Declared): number => distance(ownName(entry.name), ownName(symbol));
  const nearest = listed(outline.toSorted((a, b) => editDistance(a) - editDistance(b)).map(describe)) || "nothing";
  const where = line === undefined ? name : `line ${line} of ${name}`;
  throw new CodeModeError("not_found", `There is no ${symbol} in ${where}. The file declares: ${nearest}.`);
}

interface RequestAtPosition<Answer> extends Omit<ServiceRequest<Answer>, "ask"> {
  ask: (uri: vscode.Uri, position: vscode.Position) => PromiseLike<Answer>;
}

/** Runs a request at a target's position, and also returns the word there. Retries if the person types meanwhile. */
export async function settleAt<Answer>(
  services: LanguageServices,
  target: Target,
  request: RequestAtPosition<Answer>,
  signal: AbortSignal,
): Promise<Settled<Answer> & { name: string }> {
  for (let tries = 0; tries < 3; tries++) {
    const { position, text } = await locate(services, request.path, target, signal);
    const result = await services.settle({ ...request, ask: ({ uri }) => request.ask(uri, position) }, signal);
    if (!sameLines(result.document.getText(), text)) continue;
    const word = result.document.getWordRangeAtPosition(position);
    return { ...result, name: word ? result.document.getText(word) : "" };
  }
  throw new CodeModeError("conflict", `${target.path} keeps changing. Call again.`);
}

/** As `settleAt`, for a request about every use of the target. */
export function settleEverywhere<Answer>(
  services: LanguageServices,
  target: Target,
  request: RequestAtPosition<Answer> & Required<Pick<ServiceRequest<Answer>, "filesIn">>,
  context: ToolContext,
  signal: AbortSignal,
): Promise<Settled<Answer> & { caveats: Caveat[] }> {
  return searchAllProjects<Answer, Settled<Answer> & { name: string }>(
    services,
    {
      ask: (alongWith) => settleAt(services, target, { ...request, alongWith }, signal),
      sought: ({ name }) => ({ text: name, isName: true }),
      filesIn: request.filesIn,
    },
    context,
    signal,
  );
}
