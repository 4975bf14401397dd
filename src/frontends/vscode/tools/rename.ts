import * as vscode from "vscode";
import * as z from "zod";
import { CodeModeError, invalid } from "../../../base/errors.ts";
import { toolArguments } from "../../../tools/arguments.ts";
import type { Tool } from "../../../tools/tool.ts";
import { editingTool } from "./editing.ts";
import type { LanguageServices } from "./services.ts";
import { settleEverywhere, targetArguments } from "./targets.ts";
import { filesOf, type Step, stepsOf } from "./workspace-edit.ts";

/** Language services insert the new name without checking it. */
const NewName = z
  .string()
  .max(1000)
  .regex(/^\S(.*\S)?$/, "Must be one name, with no space around it");

export function rename(services: LanguageServices): Tool {
  return editingTool(services, {
    name: "rename",
    description:
      "Renames a symbol and all its uses, by meaning. Addressed as in `definition`. Gives the changed files.",
    input: toolArguments({ ...targetArguments, new_name: NewName }),
    async propose(input, path, context, signal) {
      if (input.symbol?.includes(".") && input.new_name.includes(".")) {
        throw invalid("Give new_name without the class or module before it.");
      }
      const ask = async (uri: vscode.Uri, position: vscode.Position): Promise<Step[]> =>
        stepsOf(
          await vscode.commands.executeCommand("vscode.executeDocumentRenameProvider", uri, position, input.new_name),
        );
      const request = { path, ask, filesIn: filesOf, forEdit: true };
      const { answer, settled, caveats } = await settleEverywhere(services, input, request, context, signal);
      if (answer.length === 0)
        throw new CodeModeError("tool_failed", "The language service cannot rename this. Use apply_patch.");
      return { steps: answer, settled, caveats };
    },
  });
}
