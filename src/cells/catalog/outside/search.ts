import type { ToolDeclaration } from "../../../tools/tool.ts";
import type { MiniSearch } from "./minisearch.ts";

type Searchable = Pick<ToolDeclaration, "name" | "description" | "outside">;

const DESCRIPTION_CHARS = 2000;
const MAX_QUERY_WORDS = 32;
/** The words of a name or a sentence: `getHTTPStatus2` has four. Scripts with no spaces go by the character. */
const WORD =
  /[\p{sc=Han}\p{sc=Hiragana}\p{sc=Katakana}\p{sc=Thai}]|\p{Lu}+(?!\p{Ll})|\p{Lu}?[\p{Ll}\p{M}]+|[\p{Lo}\p{M}]+|\p{N}+/gu;
const JOINED_WORD = /[A-Za-z]*[a-z][A-Z][A-Za-z]*/g;

/** `GitHub` is found by `github` too. */
const tokenize = (text: string): string[] => [...(text.match(WORD) ?? []), ...(text.match(JOINED_WORD) ?? [])];
const singular = (word: string): string => word.toLowerCase().replace(/(?<=..)(ies|y|s)$/, "");

async function buildIndex(tools: readonly Searchable[]): Promise<MiniSearch> {
  const library = await import("./minisearch.ts");
  const fields = ["name", "server", "description", "serverDescription"];
  const index = new library.MiniSearch({ fields, tokenize, processTerm: singular });
  const documents = tools.map((tool, id) => ({
    id,
    name: tool.name,
    server: tool.outside?.server,
    description: tool.description.slice(0, DESCRIPTION_CHARS),
    serverDescription: tool.outside?.serverDescription?.slice(0, 200),
  }));
  await index.addAllAsync(documents, { chunkSize: 200 });
  return index;
}

/** Finds outside tools, or skills, by words, the best first. A blank query matches all. The first search builds the index. */
export function toolSearch<Each extends Searchable>(
  tools: readonly Each[],
): (query: string) => Promise<readonly Each[]> {
  let index: Promise<MiniSearch> | undefined;
  return async (query) => {
    const wanted = query.trim().replace(/^tools\./, "");
    if (wanted === "") return tools;
    const hits = (await (index ??= buildIndex(tools))).search(tokenize(wanted).slice(0, MAX_QUERY_WORDS).join(" "), {
      boost: { name: 3, server: 2 },
      prefix: (word) => word.length > 2,
      fuzzy: (word) => (/^\D{5}/.test(word) ? 1 : false),
    });
    const named = tools.filter(({ name }) => name === wanted || name.endsWith(`__${wanted}`));
    return [...new Set([...named, ...hits.flatMap(({ id }) => tools[id as number] ?? [])])];
  };
}
