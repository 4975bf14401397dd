import * as vscode from "vscode";
import { toolArguments } from "../../../tools/arguments.ts";
import type { Tool } from "../../../tools/tool.ts";
import { editingTool } from "./editing.ts";
import { indentationOf } from "./indentation.ts";
import { askProvider, type LanguageServices, requireService } from "./services.ts";
import { pathArgument } from "./targets.ts";
import { withTimeout } from "./waiting.ts";
import { type Step, textStep } from "./workspace-edit.ts";

/** As the editor would choose for the file in a tab. */
function optionsFor(document: vscode.TextDocument): vscode.FormattingOptions {
  const settings = vscode.workspace.getConfiguration("editor", document);
  const chosen = { tabSize: settings.get("tabSize", 4), insertSpaces: settings.get("insertSpaces", true) };
  return { ...chosen, ...(settings.get("detectIndentation") === true && indentationOf(document.getText())) };
}

async function formatted({ uri }: vscode.TextDocument, options: vscode.FormattingOptions): Promise<Step[]> {
  const edits = await askProvider<vscode.TextEdit>("FormatDocument", uri, options);
  return edits.map((edit) => textStep(uri, edit));
}

export function format(services: LanguageServices): Tool {
  return editingTool(services, {
    name: "format",
    description: "Formats a file with the editor's formatter.",
    input: toolArguments({ path: pathArgument }),
    async propose(_input, path, _context, signal) {
      const ask = (document: vscode.TextDocument): Promise<Step[]> => formatted(document, optionsFor(document));
      const { answer, document, settled } = await services.settle({ path, ask, forEdit: true }, signal);
      if (answer.length > 0) return { steps: answer, settled };
      // "Nothing to change" and "no formatter" both give no edits. Only a formatter gives edits for an odd indent size.
      await requireService(document, signal);
      const probe = await withTimeout(formatted(document, { tabSize: 7, insertSpaces: true }), signal);
      const caveat = probe.length === 0 && "Either the file is formatted already, or its language has no formatter.";
      return { steps: [], settled, caveats: [caveat] };
    },
  });
}
