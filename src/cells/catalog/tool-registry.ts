import type { BuiltinTool } from "../../tools/builtin.ts";
import type { Tool, ToolDeclaration, ToolSource } from "../../tools/tool.ts";
import { Catalog, RESERVED, sortedByName } from "./catalog.ts";
import { declarationFile } from "./declarations/file.ts";

/** How the tools of MCP servers and of other extensions begin. */
const OUTSIDE_NAME = /^((mcp|ext)__|(list|read)_mcp_resource)/;
const NONE: readonly Tool[] = [];

/** A catalog, and the sources' lists that it was made from. */
export interface Snapshot {
  lists: readonly (readonly Tool[])[];
  catalog: Catalog;
}

/** The tools that an owner offers its threads: its own, and the outside tools of each workspace. */
export class ToolRegistry {
  /** Offered for direct calls as well as to cells. */
  readonly everyday: readonly BuiltinTool[];
  readonly forCells: readonly BuiltinTool[];
  /** Like `everyday`, for the threads that need them. */
  readonly occasional: readonly BuiltinTool[];
  readonly ours: readonly BuiltinTool[];
  readonly #sources: readonly ToolSource[];
  /** Threads with the same tools share a catalog, and with it a search index. */
  #latest: Snapshot | undefined;

  constructor(everyday: readonly BuiltinTool[], forCells: readonly BuiltinTool[], sources: readonly ToolSource[]) {
    this.everyday = sortedByName(everyday.filter(({ isUndeclared }) => !isUndeclared));
    this.occasional = sortedByName(everyday.filter(({ isUndeclared }) => isUndeclared));
    this.forCells = sortedByName(forCells);
    this.ours = [...this.everyday, ...this.occasional, ...this.forCells];
    this.#sources = sources;
  }

  /** Whether one of our tools has this name, or a server's or an extension's could. */
  isReserved(name: string): boolean {
    return RESERVED.includes(name) || OUTSIDE_NAME.test(name) || this.ours.some((tool) => tool.name === name);
  }

  /** The same with only the tools that `allows` picks, for a child agent. */
  narrowed(allows: (tool: ToolDeclaration) => boolean): ToolRegistry {
    const sources = this.#sources.map((source): ToolSource => {
      const picked = new WeakMap<readonly Tool[], readonly Tool[]>();
      return {
        needsHost: source.needsHost,
        prepare: (...args) => source.prepare(...args),
        absences: (...args) => source.absences?.(...args) ?? [],
        toolsFor(cwd) {
          const all = source.toolsFor(cwd);
          const tools = picked.get(all) ?? all.filter(allows);
          picked.set(all, tools);
          return tools;
        },
      };
    });
    return new ToolRegistry(
      [...this.everyday, ...this.occasional].filter(allows),
      this.forCells.filter(allows),
      sources,
    );
  }

  /** Gives `known` back if nothing has changed. `source` is that of the cell that is about to start, if one is. */
  async list(
    cwd: string,
    known: Snapshot | undefined,
    signal: AbortSignal,
    source?: string,
    hasCells = true,
  ): Promise<Snapshot> {
    const usable = this.#sources.filter(({ needsHost }) => hasCells || !needsHost);
    await Promise.all(usable.map((each) => each.prepare(cwd, signal, source)));
    const lists = this.#sources.map((each) => (usable.includes(each) ? each.toolsFor(cwd) : NONE));
    const same = [known, this.#latest].find((listed) => listed?.lists.every((list, at) => list === lists[at]));
    return same ?? (this.#latest = { lists, catalog: new Catalog(this.ours, lists.flat()) });
  }

  /** Why the servers that a cell with this source names have no tools. */
  absences(cwd: string, source: string): string[] {
    return this.#sources.flatMap((each) => each.absences?.(cwd, source) ?? []);
  }

  /** A `.d.ts` file with all that a cell in `cwd` has. */
  async declarations(cwd: string): Promise<string> {
    const { catalog } = await this.list(cwd, undefined, new AbortController().signal);
    return declarationFile(catalog.all);
  }
}
