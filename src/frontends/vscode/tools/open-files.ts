import * as vscode from "vscode";
import * as z from "zod";
import { displayPath } from "../../../os/paths.ts";
import { toolArguments } from "../../../tools/arguments.ts";
import type { Tool } from "../../../tools/tool.ts";
import { allTabs, documentAt, fileIn, pathOf, realPathOf } from "../documents.ts";
import { completeUnless, listOf, readingTool, withoutPrivate } from "./results.ts";
import type { LanguageServices } from "./services.ts";

const Selection = z.object({
  line: z.number(),
  column: z.number(),
  end_line: z.number(),
  end_column: z.number(),
  text: z.string(),
});

function selectionsIn({ document, selections }: vscode.TextEditor): z.infer<typeof Selection>[] {
  return selections.map((range) => ({
    line: range.start.line + 1,
    column: range.start.character + 1,
    end_line: range.end.line + 1,
    end_column: range.end.character + 1,
    text: document.getText(range),
  }));
}

export function openFiles(services: LanguageServices): Tool {
  return readingTool(services, {
    name: "open_files",
    description: "The files in the person's tabs. Those in sight have the cursor or selection.",
    input: toolArguments({}) as z.ZodType<object>,
    output: listOf(
      z.object({ path: z.string(), active: z.boolean(), unsaved: z.boolean(), selections: z.array(Selection) }),
    ),
    read(_input, _path, context) {
      const { activeTextEditor, visibleTextEditors } = vscode.window;
      const visible = [activeTextEditor ?? [], visibleTextEditors]
        .flat()
        .filter(({ document }) => document.uri.scheme === "file");
      const inTabs = allTabs().flatMap((tab) => fileIn(tab) ?? []);
      const paths = new Set([...inTabs.map(realPathOf), ...visible.map(({ document }) => pathOf(document))]);
      const { rows, caveat } = withoutPrivate(
        Array.from(paths, (path) => ({ path })),
        context,
      );
      const items = rows.map(({ path }) => {
        const editor = visible.find(({ document }) => pathOf(document) === path);
        return {
          path: displayPath(context.cwd, path),
          active: editor !== undefined && editor === activeTextEditor,
          unsaved: documentAt(path)?.isDirty ?? false,
          selections: editor ? selectionsIn(editor) : [],
        };
      });
      return Promise.resolve({ items, ...completeUnless(caveat) });
    },
  });
}
