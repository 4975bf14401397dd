import type { Tool } from "../../../tools/tool.ts";
import type { MiniSearch } from "./minisearch.ts";
import { serverOf } from "./servers.ts";

const DESCRIPTION_CHARS = 2000;
const MAX_QUERY_WORDS = 32;
/** The words of a name or a sentence: `getHTTPStatus2` has four. Scripts with no spaces go by the character. */
const WORD =
  /[\p{sc=Han}\p{sc=Hiragana}\p{sc=Katakana}\p{sc=Thai}]|\p{Lu}+(?!\p{Ll})|\p{Lu}?[\p{Ll}\p{M}]+|[\p{Lo}\p{M}]+|\p{N}+/gu;
const JOINED_WORD = /[A-Za-z]*[a-z][A-Z][A-Za-z]*/g;

/** `GitHub` is found by `github` too. */
const tokenize = (text: string): string[] => [...(text.match(WORD) ?? []), ...(text.match(JOINED_WORD) ?? [])];
const singular = (word: string): string => word.toLowerCase().replace(/(?<=..)(ies|y|s)$/, "");

/** Finds outside tools by words. The index is built for the first search. */
export class ToolSearch {
  readonly #tools: readonly Tool[];
  #index: Promise<MiniSearch> | undefined;

  constructor(tools: readonly Tool[]) {
    this.#tools = tools;
  }

  /** The best first. A blank query matches every tool. */
  async find(query: string): Promise<readonly Tool[]> {
    const wanted = query.trim().replace(/^tools\./, "");
    if (wanted === "") return this.#tools;
    const index = await (this.#index ??= this.#build());
    const hits = index.search(tokenize(wanted).slice(0, MAX_QUERY_WORDS).join(" "), {
      boost: { name: 3, server: 2 },
      prefix: (word) => word.length > 2,
      fuzzy: (word) => (/^\D{5}/.test(word) ? 1 : false),
    });
    const named = this.#tools.filter(({ name }) => name === wanted || name.endsWith(`__${wanted}`));
    return [...new Set([...named, ...hits.flatMap(({ id }) => this.#tools[id as number] ?? [])])];
  }

  async #build(): Promise<MiniSearch> {
    const library = await import("./minisearch.ts");
    const fields = ["name", "server", "description", "serverDescription"];
    const index = new library.MiniSearch({ fields, tokenize, processTerm: singular });
    await index.addAllAsync(
      this.#tools.map((tool, id) => ({
        id,
        name: tool.name,
        server: serverOf(tool),
        description: tool.description.slice(0, DESCRIPTION_CHARS),
        serverDescription: tool.outside?.serverDescription?.slice(0, 200),
      })),
      { chunkSize: 200 },
    );
    return index;
  }
}
