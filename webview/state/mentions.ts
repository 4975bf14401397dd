import { signal } from "@preact/signals";
import type { Suggestion } from "../../src/protocol/app/editor-requests.ts";
import type { EditorLink } from "./editor-link.ts";

const PROBLEMS: Suggestion = {
  icon: "warning",
  detail: "The editor's errors and warnings",
  attachment: { kind: "problems", label: "problems" },
};
/** Fewer letters match too many symbols to be of use. */
const SYMBOLS_FROM = 2;

/** The `@word` that ends at the caret. An `@` inside a word, as in an address, starts none. */
export function mentionAt(text: string, caret: number): { start: number; query: string } | null {
  const query = /(?:^|[\s(])@([^\s@]{0,200})$/.exec(text.slice(Math.max(0, caret - 202), caret))?.[1];
  return query === undefined ? null : { start: caret - query.length - 1, query };
}

/** Words that follow an `@` in comments and code, and that a file's name often starts with. */
const TAGS = /^(params?|returns?|throws|types?|see|example|todo|test|import|media|property|override|deprecated)$/i;

/**
 * Whether Enter may take a suggestion that the person has not moved to. Nearly any word loosely matches some file or
 * symbol, so it must be the start of the file's name or path.
 */
function isMeant({ detail, attachment: { label } }: Suggestion, query: string): boolean {
  const name = query.includes("/") ? `/${detail}/${label}` : `/${label}`;
  return !TAGS.test(query) && name.toLowerCase().includes(`/${query.toLowerCase()}`);
}

/** What `@` offers for the letters typed so far. */
export class Mentions {
  /** Null while the list is closed. */
  readonly query = signal<string | null>(null);
  readonly suggestions = signal<Suggestion[]>([]);
  /** The suggestion that Enter takes, or -1 if it sends the message as it is. */
  readonly active = signal(-1);
  readonly searching = signal(false);
  readonly awaitingSymbols = signal(false);
  /** Settles once the files for the current query are listed. */
  settled = Promise.resolve();
  readonly #editor: EditorLink;
  #searches = 0;

  constructor(editor: EditorLink) {
    this.#editor = editor;
  }

  search(query: string | null): void {
    if (query === this.query.value) return;
    const search = ++this.#searches;
    const isNewest = (): boolean => search === this.#searches;
    this.query.value = query;
    this.searching.value = query !== null;
    this.active.value = -1;
    if (query === null) this.suggestions.value = [];
    else this.settled = this.#find(query, isNewest);
  }

  move(step: number): void {
    const { length } = this.suggestions.value;
    const from = this.active.value < 0 && step < 0 ? 0 : this.active.value;
    this.active.value = (from + step + length) % length;
  }

  /** A language service may take seconds, so symbols join the list at its end when they come. */
  async #find(query: string, isNewest: () => boolean): Promise<void> {
    const files = await this.#editor.ask("findFiles", { query }).catch(() => []);
    if (!isNewest()) return;
    const problems = "problems".startsWith(query.toLowerCase()) ? [PROBLEMS] : [];
    this.suggestions.value = [...problems, ...files];
    this.active.value = this.suggestions.value.findIndex((suggestion) => isMeant(suggestion, query));
    this.searching.value = false;
    this.awaitingSymbols.value = query.length >= SYMBOLS_FROM;
    if (this.awaitingSymbols.value) void this.#addSymbols(query, isNewest);
  }

  async #addSymbols(query: string, isNewest: () => boolean): Promise<void> {
    const symbols = await this.#editor.ask("findSymbols", { query }).catch(() => []);
    if (!isNewest()) return;
    this.suggestions.value = [...this.suggestions.value, ...symbols];
    this.awaitingSymbols.value = false;
  }
}
