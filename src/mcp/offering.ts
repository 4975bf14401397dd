import type { McpConnection, ListedTool } from "./connection.ts";

/** Some servers announce a change whenever they are listed. After so many lists with nothing new, the next one waits. */
const MAX_IDLE_LISTS = 5;
const IDLE_LIST_PAUSE_MS = 5000;

/** What a server has said that it has. It outlasts a session, so that a crash leaves the prompt as it is. */
export interface Offering {
  tools: readonly ListedTool[];
  hasResources: boolean;
  instructions: string | undefined;
}

interface ListerPorts {
  isCurrent(connection: McpConnection): boolean;
  /** Runs `fetch` under a deadline, and deals with its failure. */
  inBackground(connection: McpConnection, fetch: (signal: AbortSignal) => Promise<void>): void;
}

/** Keeps a server's offering up to date. However many changes are announced, one list is fetched at a time. */
export class Lister {
  /** The same object until something in it changes. */
  offering: Offering = { tools: [], hasResources: false, instructions: undefined };
  readonly #ports: ListerPorts;
  #fetching: McpConnection | undefined;
  #isStale = false;
  #idleLists = 0;

  constructor(ports: ListerPorts) {
    this.#ports = ports;
  }

  async fetch(connection: McpConnection, signal: AbortSignal): Promise<void> {
    this.#isStale = false;
    const { hasResources, instructions } = connection;
    const offering = { tools: await connection.listTools(signal), hasResources, instructions };
    if (JSON.stringify(offering) !== JSON.stringify(this.offering)) this.offering = offering;
  }

  /** A request may well change the list, so the next announcement is believed at once. */
  expectChange(): void {
    this.#idleLists = 0;
  }

  announced(connection: McpConnection): void {
    this.#isStale = true;
    this.catchUp(connection);
  }

  /** Fetches the list again if a change has been announced since the last fetch began. */
  catchUp(connection: McpConnection): void {
    const ports = this.#ports;
    if (!this.#isStale || !ports.isCurrent(connection) || connection === this.#fetching) return;
    this.#fetching = connection;
    const begin = (): void => {
      if (ports.isCurrent(connection)) ports.inBackground(connection, (signal) => this.#fetchAgain(connection, signal));
    };
    if (this.#idleLists < MAX_IDLE_LISTS) begin();
    else setTimeout(begin, IDLE_LIST_PAUSE_MS).unref();
  }

  async #fetchAgain(connection: McpConnection, signal: AbortSignal): Promise<void> {
    const before = this.offering;
    try {
      await this.fetch(connection, signal);
    } finally {
      this.#idleLists = this.offering === before ? this.#idleLists + 1 : 0;
      if (this.#fetching === connection) this.#fetching = undefined;
      this.catchUp(connection);
    }
  }
}
