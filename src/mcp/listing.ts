import type { McpConnection, ListedTool } from "./connection.ts";
import type { ListedPrompt } from "./prompts.ts";

/** Some servers announce a change each time they are listed. After this many unchanged lists, the next is delayed. */
const MAX_IDLE_LISTS = 5;
const IDLE_LIST_PAUSE_MS = 5000;

/** What a server says that it offers. It is kept when the server crashes, so that the prompt does not change. */
export interface ServerListing {
  tools: readonly ListedTool[];
  prompts: readonly ListedPrompt[];
  hasResources: boolean;
  instructions: string | undefined;
}

/** Runs `fetch` under a deadline, and deals with its failure. */
type RunInBackground = (connection: McpConnection, fetch: (signal: AbortSignal) => Promise<void>) => void;

/** Keeps a server's listing up to date. However many changes are announced, one list is fetched at a time. */
export class ListingCache {
  /** The same object until something in it changes. */
  listing: ServerListing = { tools: [], prompts: [], hasResources: false, instructions: undefined };
  readonly #isCurrent: (connection: McpConnection) => boolean;
  readonly #inBackground: RunInBackground;
  #fetching: McpConnection | undefined;
  #isStale = false;
  #idleLists = 0;

  constructor(isCurrent: (connection: McpConnection) => boolean, inBackground: RunInBackground) {
    this.#isCurrent = isCurrent;
    this.#inBackground = inBackground;
  }

  async fetch(connection: McpConnection, signal: AbortSignal): Promise<void> {
    this.#isStale = false;
    const { hasResources, instructions } = connection;
    const [tools, prompts] = await Promise.all([connection.listTools(signal), connection.listPrompts(signal)]);
    const listing = { tools, prompts, hasResources, instructions };
    if (JSON.stringify(listing) !== JSON.stringify(this.listing)) this.listing = listing;
  }

  /** Called before a request. That may really change the list, so the next announcement is not delayed. */
  expectChange(): void {
    this.#idleLists = 0;
  }

  markStale(connection: McpConnection): void {
    this.#isStale = true;
    this.refreshIfStale(connection);
  }

  /** Fetches the list again if a change has been announced since the last fetch began. */
  refreshIfStale(connection: McpConnection): void {
    if (!this.#isStale || !this.#isCurrent(connection) || connection === this.#fetching) return;
    this.#fetching = connection;
    const begin = (): void => {
      if (this.#isCurrent(connection)) this.#inBackground(connection, (signal) => this.#fetchAgain(connection, signal));
    };
    if (this.#idleLists < MAX_IDLE_LISTS) begin();
    else setTimeout(begin, IDLE_LIST_PAUSE_MS).unref();
  }

  async #fetchAgain(connection: McpConnection, signal: AbortSignal): Promise<void> {
    const before = this.listing;
    try {
      await this.fetch(connection, signal);
    } finally {
      this.#idleLists = this.listing === before ? this.#idleLists + 1 : 0;
      if (this.#fetching === connection) this.#fetching = undefined;
      this.refreshIfStale(connection);
    }
  }
}
