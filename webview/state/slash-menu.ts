import { computed, signal } from "@preact/signals";
import { BUILTIN_COMMANDS, type SlashCommand } from "../../src/protocol/app/customisations.ts";

const MAX_SHOWN = 50;

/** The `/name` that starts the text, while the caret is at its end. A second slash makes it a path. */
export function slashQueryAt(text: string, caret: number): string | null {
  const [whole, query] = /^\/([^\s/\\]{0,200})(?=\s|$)/.exec(text) ?? [];
  return whole?.length === caret ? (query ?? null) : null;
}

/** Lower is better: the name itself, its start, the start of a later word in it, any part of it, its description. */
function rankOf({ name, description }: SlashCommand, query: string): number {
  const folded = name.toLowerCase();
  const tests = [
    folded === query,
    folded.startsWith(query),
    folded.split(/[:_.-]/).some((word) => word.startsWith(query)),
    folded.includes(query),
    query.length > 2 && description.toLowerCase().includes(query),
  ];
  return tests.indexOf(true);
}

/** What `/` offers for the letters typed so far. */
export class SlashMenu {
  /** Null while the menu is closed. */
  readonly query = signal<string | null>(null);
  readonly commands = signal<readonly SlashCommand[]>(BUILTIN_COMMANDS);
  readonly matches = computed(() => {
    const query = this.query.value?.toLowerCase();
    if (query === undefined) return [];
    return this.commands.value
      .map((command) => ({ command, rank: rankOf(command, query) }))
      .filter(({ rank }) => rank >= 0)
      .sort((a, b) => a.rank - b.rank)
      .slice(0, MAX_SHOWN)
      .map(({ command }) => command);
  });
  /** The match that Enter takes, or -1 if it sends the message as it is. `/tmp` is not meant for `/create-tmp-file`. */
  readonly active = computed(() => {
    const [[first], query] = [this.matches.value, this.query.value ?? ""];
    const moved = this.matches.value.findIndex(({ name }) => name === this.#movedTo.value);
    return moved < 0 && first?.name.toLowerCase().startsWith(query.toLowerCase()) ? 0 : moved;
  });
  /** Settles once the owner's commands are listed. */
  settled = Promise.resolve();
  readonly #movedTo = signal<string | null>(null);
  readonly #load: () => Promise<SlashCommand[]>;

  constructor(load: () => Promise<SlashCommand[]>) {
    this.#load = load;
  }

  /** The commands are listed afresh each time that the menu opens, so a file that was just saved is there. */
  search(query: string | null): void {
    if (query === this.query.value) return;
    if (this.query.value === null) this.settled = this.#refresh();
    this.query.value = query;
    this.#movedTo.value = null;
  }

  move(step: number): void {
    const matches = this.matches.value;
    const from = this.active.value < 0 && step < 0 ? 0 : this.active.value;
    this.#movedTo.value = matches.at((from + step) % matches.length)?.name ?? null;
  }

  async #refresh(): Promise<void> {
    this.commands.value = [...BUILTIN_COMMANDS, ...(await this.#load().catch(() => []))];
  }
}
