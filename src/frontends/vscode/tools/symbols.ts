import * as vscode from "vscode";
import * as z from "zod";
import { CodeModeError } from "../../../base/errors.ts";
import { displayPath } from "../../../os/paths.ts";
import { toolArguments } from "../../../tools/arguments.ts";
import type { Tool, ToolContext } from "../../../tools/tool.ts";
import { realPathOf } from "../documents.ts";
import { plainName } from "./outline.ts";
import { searchAllProjects } from "./projects.ts";
import {
  byPlace,
  completeUnless,
  listOf,
  mayBeUnsupported,
  readingTool,
  STILL_CHANGING,
  withoutPrivate,
} from "./results.ts";
import { askProvider, type LanguageServices, requireService, type Settled } from "./services.ts";
import { kindOf, outlineOf, pathArgument } from "./targets.ts";

/** Services cut their matches off without saying so, gopls at this many and TypeScript at 256. */
const MAY_BE_CUT = 100;
const SOURCE_FILES = "**/*.{ts,tsx,js,jsx,py,go,rs,java,kt,cs,c,cc,cpp,rb,php,swift,dart}";
const NOT_SOURCE = "**/{node_modules,dist,build,out,target,vendor,.*}/**";

const Found = z.object({ name: z.string(), kind: z.string(), path: z.string(), line: z.number(), column: z.number() });
type Found = z.infer<typeof Found>;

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
      const empty = answer.length === 0 && mayBeUnsupported(document);
      return { items, ...completeUnless(!settled && STILL_CHANGING, empty) };
    },
  });
}

/** A file in the folder's commonest language. A service loads a project only once one of its files is open. */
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

async function search(query: string): Promise<Found[]> {
  const symbols = await askProvider<vscode.SymbolInformation>("WorkspaceSymbol", query);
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
      "Declarations whose names loosely match. `path`: any file in the language to search, if not the commonest.",
    input: toolArguments({
      query: z
        .string()
        .min(1)
        .max(1000)
        .regex(/^[^\0\r\n]*$/, "Must be one line"),
      path: pathArgument.optional(),
    }),
    output: listOf(Found),
    async read(input, given, context, signal) {
      const path = input.path === undefined ? await typicalFile(context) : given;
      const { answer, document, settled, caveats } = await searchAllProjects<Found[], Settled<Found[]>>(
        services,
        {
          ask: (alongWith) => services.settle({ path, alongWith, ask: () => search(input.query) }, signal),
          sought: () => ({ text: input.query, isName: false }),
          filesIn: (found) => found.map((symbol) => symbol.path),
        },
        context,
        signal,
      );
      const empty = answer.length === 0 && mayBeUnsupported(document);
      if (answer.length === 0) await requireService(document, signal);
      const { rows, caveat } = withoutPrivate(answer, context);
      const cut = answer.length >= MAY_BE_CUT && "The service may have cut this many matches off. Use a longer query.";
      return {
        items: rows.map((row) => ({ ...row, path: displayPath(context.cwd, row.path) })),
        ...completeUnless(!settled && STILL_CHANGING, cut, caveat, empty, ...caveats),
      };
    },
  });
}
