import type { McpConnection } from "./connection.ts";

/** A server's connections. The current one takes new requests. Any other is closed when its last request ends. */
export class Connections {
  current: McpConnection | undefined;
  /** Each connection, with the number of its open requests. */
  readonly #all = new Map<McpConnection, number>();

  get isEmpty(): boolean {
    return this.#all.size === 0;
  }

  get isIdle(): boolean {
    return this.#all.values().every((open) => open === 0);
  }

  add(connection: McpConnection): void {
    this.#all.set(connection, 0);
  }

  async use<Result>(connection: McpConnection, work: () => Promise<Result>): Promise<Result> {
    this.#count(connection, 1);
    try {
      return await work();
    } finally {
      this.#count(connection, -1);
    }
  }

  /** Stops using the current connection, and closes those with no open request. */
  retireCurrent(): void {
    this.current = undefined;
    for (const connection of this.#all.keys()) this.#count(connection, 0);
  }

  async end(connection: McpConnection): Promise<void> {
    await connection.close();
    this.#all.delete(connection);
  }

  async endAll(): Promise<void> {
    this.current = undefined;
    await Promise.all([...this.#all.keys()].map((connection) => this.end(connection)));
  }

  #count(connection: McpConnection, change: number): void {
    const open = (this.#all.get(connection) ?? 0) + change;
    this.#all.set(connection, open);
    if (open <= 0 && connection !== this.current) void this.end(connection);
  }
}
