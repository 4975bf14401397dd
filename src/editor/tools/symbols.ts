import * as vscode from "vscode";
import * as z from "zod";
import { CodeModeError } from "../../protocol/errors.ts";
import { toolArguments } from "../../tools/arguments.ts";
import { displayPath } from "../../tools/paths.ts";
import type { Tool, ToolContext } from "../../tools/tool.ts";
import { realPathOf } from "../documents.ts";
import { plainName } from "./outline.ts";
import { byPlace, completeUnless, listOf, readingTool, revealable, STILL_CHANGING } from "./results.ts";
import { type LanguageServices, requireService } from "./services.ts";
import { kindOf, outlineOf, pathArgument } from "./targets.ts";
import { projectGap } from "./typescript.ts";

/** Services cut their matches off without saying so, gopls at this many and TypeScript at 256. */
const MAY_BE_CUT = 100;
const SOURCE_FILES = "**/*.{ts,tsx,js,jsx,py,go,rs,java,kt,cs,c,cc,cpp,rb,php,swift,dart}";
const NOT_SOURCE = "**/{node_modules,dist,build,out,target,vendor,.*}/**";

const Found = z.object({ name: z.string(), kind: z.string(), path: z.string(), line: z.number(), column: z.number() });

export function documentSymbols(services: LanguageServices): Tool {
  return readingTool(services, {
    name: "document_symbols",
    description: "What a file declares, with names such as `Class.method`.",
    input: toolArguments({ path: pathArgument }),
    output: listOf(z.object({ name: z.string(), kind: z.string(), line: z.number(), end_line: z.number() })),
    async read(_input, path, _context, signal) {
      const { answer, document, settled } = await outlineOf(services, path, signal);
      if (answer.length === 0) await requireService(document, signal);
      const items = answer.map(({ name, kind, at, lastLine }) => ({
        name,
        kind,
        line: at.line + 1,
        end_line: lastLine + 1,
      }));
      return { items, ...completeUnless(!settled && STILL_CHANGING) };
    },
  });
}

/** A service loads a project only once one of its files is open. The commonest language stands for the folder. */
async function typicalFile(context: ToolContext): Promise<string> {
  const uris = await vscode.workspace.findFiles(
    new vscode.RelativePattern(context.cwd, SOURCE_FILES),
    NOT_SOURCE,
    2000,
  );
  const paths = uris.map(realPathOf).filter((path) => context.mayReveal(path));
  const byEnding = Map.groupBy(paths.sort(), (path) => path.slice(path.lastIndexOf(".")));
  const [commonest = []] = [...byEnding.values()].sort((a, b) => b.length - a.length);
  const typical = commonest[Math.floor(commonest.length / 2)];
  if (typical) return typical;
  throw new CodeModeError("not_found", "No source file was found to load a project from. Give one as path.");
}

async function search(query: string): Promise<z.infer<typeof Found>[]> {
  const symbols = await vscode.commands.executeCommand<vscode.SymbolInformation[]>(
    "vscode.executeWorkspaceSymbolProvider",
    query,
  );
  return symbols
    .map(({ name, containerName, kind, location: { uri, range } }) => ({
      name: [containerName, plainName(name)].filter(Boolean).join("."),
      kind: kindOf(kind),
      path: realPathOf(uri),
      line: range.start.line + 1,
      column: range.start.character + 1,
    }))
    .sort(byPlace);
}

export function workspaceSymbols(services: LanguageServices): Tool {
  return readingTool(services, {
    name: "workspace_symbols",
    description:
      "Declarations whose names loosely match, in loaded projects. `path`: any file of a project to load first.",
    input: toolArguments({ query: z.string().min(1).max(1000), path: pathArgument.optional() }),
    output: listOf(Found),
    async read(input, given, context, signal) {
      const path = input.path === undefined ? await typicalFile(context) : given;
      const { answer, document, settled } = await services.settle({ path, ask: () => search(input.query) }, signal);
      if (answer.length === 0) await requireService(document, signal);
      const { rows, gap } = revealable(answer, context);
      const cut = answer.length >= MAY_BE_CUT && "The service may have cut this many matches off. Use a longer query.";
      return {
        items: rows.map((row) => ({ ...row, path: displayPath(context.cwd, row.path) })),
        ...completeUnless(!settled && STILL_CHANGING, cut, gap, projectGap(document)),
      };
    },
  });
}
