import * as vscode from "vscode";
import * as z from "zod";
import { attempt, CodeModeError, invalid } from "../../../base/errors.ts";
import { toolArguments } from "../../../tools/arguments.ts";
import type { Tool } from "../../../tools/tool.ts";
import { editingTool } from "./editing.ts";
import { type PublishedDiagnostics, withTabs } from "./published.ts";
import { completeUnless, listOf, mayBeUnsupported, readingTool, STILL_CHANGING } from "./results.ts";
import { askProvider, type LanguageServices, requireService, type Settled } from "./services.ts";
import { lineArgument, pathArgument, requireLine } from "./targets.ts";
import { typeScriptDiagnostics } from "./typescript.ts";
import { until } from "./waiting.ts";
import { filesOf, type Step, stepsOf } from "./workspace-edit.ts";

const MAX_RESOLVED = 200;
const PUBLISH_MS = 15_000;
/** TypeScript attaches these to its edits. They count usage, or start an interactive rename of a new name. */
const NEEDLESS_COMMAND =
  /^(_typescript\.(applyCodeActionCommand|applyFixAllCodeAction|compositeCommand|did\w+)|editor\.action\.rename)$/;

const where = {
  path: pathArgument,
  line: lineArgument.optional(),
  end_line: lineArgument.optional(),
  kind: z.string().min(1).optional().describe("Such as quickfix or source.organizeImports."),
};
type Where = z.infer<z.ZodObject<typeof where>>;

interface Action {
  title: string;
  kind: string;
  steps: Step[];
  /** A command that the editor would run after the edit. It can do anything, so no tool runs it. */
  skippedCommand: string | undefined;
}

function rangeOf(document: vscode.TextDocument, { path, line, end_line: endLine = line }: Where): vscode.Range {
  const [first, last] = [line ?? 1, endLine ?? document.lineCount];
  if (last < first) throw invalid(`end_line ${last} is before line ${first}.`);
  requireLine(document, last, path);
  const start = new vscode.Position(first - 1, document.lineAt(first - 1).firstNonWhitespaceCharacterIndex);
  return new vscode.Range(start, document.lineAt(last - 1).range.end);
}

/** Only the actions that are edits. The rest need the editor's interface, or are nothing but a command. */
async function actionsIn(
  { uri }: vscode.TextDocument,
  range: vscode.Range,
  kind: string | undefined,
): Promise<Action[]> {
  const offered = await askProvider<vscode.CodeAction>("CodeAction", uri, range, kind, MAX_RESOLVED);
  return offered.flatMap(({ title, kind: own, edit, command }) => {
    const steps = attempt(() => stepsOf(edit)) ?? [];
    const skippedCommand = command && !NEEDLESS_COMMAND.test(command.command) ? command.command : undefined;
    return steps.length > 0 ? { title, kind: own?.value ?? "", steps, skippedCommand } : [];
  });
}

/** Quick fixes come from published diagnostics, so this waits until those match the current text. */
async function awaitPublished(
  document: vscode.TextDocument,
  published: PublishedDiagnostics,
  signal: AbortSignal,
): Promise<boolean> {
  const expected = await typeScriptDiagnostics(document, signal);
  if (!expected) return published.of([document], signal).then(() => true);
  const keys = (diagnostics: vscode.Diagnostic[]): string =>
    diagnostics
      .map(({ code, range }) => JSON.stringify([code, range.start]))
      .sort()
      .join();
  const current = (): vscode.Diagnostic[] =>
    vscode.languages
      .getDiagnostics(document.uri)
      .filter(({ source, severity }) => source === "ts" && severity !== vscode.DiagnosticSeverity.Hint);
  return until(() => keys(current()) === keys(expected), PUBLISH_MS, signal);
}

export function codeActionTools(services: LanguageServices, published: PublishedDiagnostics): Tool[] {
  async function find(
    input: Where,
    path: string,
    applying: string | undefined,
    signal: AbortSignal,
  ): Promise<Settled<Action[]>> {
    const document = await services.files.open(path, signal);
    rangeOf(document, input);
    const request = {
      path,
      ask: (current: vscode.TextDocument) => actionsIn(current, rangeOf(current, input), input.kind),
      filesIn: (actions: Action[]) => filesOf(actions.flatMap(({ title, steps }) => (title === applying ? steps : []))),
      forEdit: true,
    };
    const needsDiagnostics = !/^(source\.organizeImports|refactor)/.test(input.kind ?? "");
    const result = await withTabs(needsDiagnostics ? [document.uri] : [], async () => {
      const isPublished = !needsDiagnostics || (await awaitPublished(document, published, signal));
      const found = await services.settle(request, signal);
      return { ...found, settled: found.settled && isPublished };
    });
    if (result.answer.length === 0) await requireService(document, signal);
    return result;
  }

  const list = readingTool(services, {
    name: "code_actions",
    description: "The quick fixes and refactorings for some lines, or for a whole file.",
    input: toolArguments(where),
    output: listOf(z.object({ title: z.string(), kind: z.string() })),
    async read(input, path, _context, signal) {
      const { answer, document, settled } = await find(input, path, undefined, signal);
      return {
        items: answer.map(({ title, kind }) => ({ title, kind })),
        ...completeUnless(!settled && STILL_CHANGING, answer.length === 0 && mayBeUnsupported(document)),
      };
    },
  });

  const apply = editingTool(services, {
    name: "apply_code_action",
    description: "Applies the one of `code_actions` that has this title.",
    input: toolArguments({ ...where, title: z.string().min(1) }),
    async propose(input, path, _context, signal) {
      const { answer, settled } = await find(input, path, input.title, signal);
      const matches = answer.filter(({ title }) => title === input.title);
      const [action] = matches;
      if (!action) {
        const titles =
          answer
            .slice(0, 20)
            .map(({ title }) => JSON.stringify(title))
            .join(", ") || "none";
        throw new CodeModeError("not_found", `No code action here has that title. On offer: ${titles}.`);
      }
      if (new Set(matches.map(({ steps }) => JSON.stringify(steps))).size > 1) {
        throw invalid(`${matches.length} code actions here have that title. Narrow it with line or kind.`);
      }
      const caveat =
        action.skippedCommand && `The edit was made, but its follow-up command ${action.skippedCommand} was not run.`;
      return { steps: action.steps, settled, caveats: [caveat] };
    },
  });
  return [list, apply];
}
