import * as vscode from "vscode";
import * as z from "zod";
import { contains, displayPath } from "../../../os/paths.ts";
import { toolArguments } from "../../../tools/arguments.ts";
import { LINE_END } from "../../../tools/edits/file-edit.ts";
import type { Tool, ToolContext } from "../../../tools/tool.ts";
import { realPathOf } from "../documents.ts";
import { currentText } from "./files.ts";
import {
  byPlace,
  completeness,
  completeUnless,
  listOf,
  mayBeUnsupported,
  readingTool,
  STILL_CHANGING,
  withoutPrivate,
} from "./results.ts";
import { askProvider, type LanguageServices } from "./services.ts";
import { definitionsAt, settleAt, settleEverywhere, targetArguments } from "./targets.ts";

const MAX_LINE_LENGTH = 300;

const Place = z.object({ path: z.string(), line: z.number(), column: z.number(), text: z.string() });
type Place = z.infer<typeof Place>;

/** Sorted and without duplicates, with real paths and no text yet. */
function placesOf(locations: readonly vscode.Location[]): Place[] {
  const places = locations.map(({ uri, range: { start } }) => ({
    path: uri.scheme === "file" ? realPathOf(uri) : "",
    line: start.line + 1,
    column: start.character + 1,
    text: "",
  }));
  return places.sort(byPlace).filter((place, index) => index === 0 || byPlace(place, places[index - 1] as Place) !== 0);
}

async function withText(places: Place[], { cwd, buffers }: ToolContext): Promise<Place[]> {
  const result: Place[] = [];
  for (const [path, inFile] of Map.groupBy(places, (place) => place.path)) {
    const lines = (await currentText(path, buffers))?.split(LINE_END) ?? [];
    for (const place of inFile) {
      const text = (lines[place.line - 1] ?? "").trim().slice(0, MAX_LINE_LENGTH);
      result.push({ ...place, path: displayPath(cwd, path), text });
    }
  }
  return result;
}

interface PlaceSearch {
  name: string;
  description: string;
  find: (uri: vscode.Uri, position: vscode.Position) => PromiseLike<vscode.Location[]>;
  wholeProject: boolean;
}

function placeTool(services: LanguageServices, { find, wholeProject, ...declaration }: PlaceSearch): Tool {
  return readingTool(services, {
    ...declaration,
    input: toolArguments(targetArguments),
    output: listOf(Place),
    async read(target, path, context, signal) {
      const request = {
        path,
        ask: async (uri: vscode.Uri, position: vscode.Position) => placesOf(await find(uri, position)),
        filesIn: (places: Place[]) =>
          [...new Set(places.map((place) => place.path))].filter((file) => context.mayReveal(file)),
      };
      const { answer, document, settled, caveats } = wholeProject
        ? await settleEverywhere(services, target, request, context, signal)
        : { ...(await settleAt(services, target, request, signal)), caveats: [] };
      const { rows, caveat } = withoutPrivate(answer, context);
      const empty = answer.length === 0 && mayBeUnsupported(document);
      return {
        items: await withText(rows, context),
        ...completeUnless(!settled && STILL_CHANGING, caveat, empty, ...caveats),
      };
    },
  });
}

function hover(services: LanguageServices): Tool {
  return readingTool(services, {
    name: "hover",
    description: "A symbol's type and documentation. Addressed as in `definition`.",
    input: toolArguments(targetArguments),
    output: z.object({ text: z.string(), ...completeness }),
    async read(target, path, context, signal) {
      async function ask(uri: vscode.Uri, position: vscode.Position): Promise<{ text: string; sources: string[] }> {
        const hovers = await askProvider<vscode.Hover>("Hover", uri, position);
        const parts = hovers.flatMap(({ contents }) =>
          contents.map((part) => (typeof part === "string" ? part : part.value)),
        );
        const sources = placesOf(await definitionsAt(uri, position)).map((place) => place.path);
        return { text: parts.map((part) => part.trim()).join("\n\n"), sources };
      }
      const { answer, document, settled } = await settleAt(services, target, { path, ask }, signal);
      // The standard library's declarations come with the editor, and are nobody's secret.
      const editor = realPathOf(vscode.Uri.file(vscode.env.appRoot));
      if (answer.sources.every((source) => contains(editor, source) || context.mayReveal(source))) {
        const empty = answer.text === "" && mayBeUnsupported(document);
        return { text: answer.text, ...completeUnless(!settled && STILL_CHANGING, empty) };
      }
      return { text: "", ...completeUnless("It is declared outside the workspace, or in a private file.") };
    },
  });
}

export function navigationTools(services: LanguageServices): Tool[] {
  return [
    placeTool(services, {
      name: "definition",
      description:
        "Where a symbol is defined, by the editor's language service. `symbol` is a name that `path` declares or uses, " +
        "such as `Class.method`; add `line` if it is ambiguous. Lines and columns count from 1.",
      find: definitionsAt,
      wholeProject: false,
    }),
    placeTool(services, {
      name: "references",
      description: "Every use of a symbol, with its declaration. Addressed as in `definition`.",
      find: (uri, position) => askProvider("Reference", uri, position),
      wholeProject: true,
    }),
    hover(services),
  ];
}
