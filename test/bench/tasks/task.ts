export type Call = [name: string, args: object];

/** What a script can do in the model's place. Each use is one reply, so one request. */
export interface Player {
  /** Calls tools in one reply, and gives their results as the model reads them. */
  call: (...calls: Call[]) => Promise<string[]>;
  /** Gives what the cell printed. */
  cell: (source: string) => Promise<string>;
}

/** Gives the final message. It may use only what the prompt says and what the results have shown. */
export type Script = (player: Player) => Promise<string>;

export interface Task {
  name: string;
  prompt: string;
  files: Record<string, string>;
  /** The kinds of `server.ts` to start. */
  servers?: string[];
  /** Throws unless the task was done. `changes` are what the servers were asked to change. */
  check(outcome: { cwd: string; answer: string; changes: any[] }): void;
  codeMode: Script;
  direct: Script;
}

export const range = <Item>(length: number, make: (n: number) => Item) => Array.from({ length }, (_, n) => make(n));

/** The same well-spread number below `limit` for the same arguments. */
export const pick = (n: number, salt: number, limit: number) =>
  (Math.imul(Math.imul(n + 1, 2_654_435_761) ^ (Math.imul(n + salt, 40_503) >>> 3), 2_246_822_519 + 2 * salt) >>> 9) %
  limit;

export const patch = (parts: string[]) => ["*** Begin Patch", ...parts, "*** End Patch"].join("\n");

/** The rows of a direct `search`. */
export const rowsOf = (output: string) =>
  Array.from(output.matchAll(/^(.+?):\d+:(.*)$/gm), ([, path, text]) => ({ path, text }));
