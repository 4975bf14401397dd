import { identifierOf } from "../../protocol/host/names.ts";
import type { Tool, ToolDeclaration } from "../../tools/tool.ts";
import type { OfferedTool } from "../host.ts";
import { oneLine } from "./declarations/text.ts";
import { CALL_TOOL } from "./outside/call-tool.ts";
import { discoveryTools, type ToolLookup } from "./outside/discovery-tools.ts";

/** Names of our tools that only some requests have. No outside tool may take one. */
export const RESERVED = ["exec", "wait", CALL_TOOL, "search_tools", "describe_tools"];
/** The length of a description in `ALL_TOOLS`. Some hosts are sent every description with every cell. */
const OFFERED_DESCRIPTION_CHARS = 200;

/** Providers cache on an exact prompt prefix, so the order must not depend on the caller or the locale. */
export function sortedByName<Each extends ToolDeclaration>(tools: readonly Each[]): Each[] {
  return tools.toSorted((a, b) => (a.name < b.name ? -1 : Number(a.name > b.name)));
}

/** The tools that a cell may call. It never changes. */
export class Catalog {
  readonly outside: readonly Tool[];
  /** `search_tools` and `describe_tools`. Cells have them while there is an outside tool to find. */
  readonly discoveryTools: readonly Tool[];
  readonly all: readonly ToolDeclaration[];
  readonly #byName: ReadonlyMap<string, Tool>;
  #offered: readonly OfferedTool[] | undefined;

  /** Of two outside tools with one name, the first is kept. */
  constructor(ours: readonly ToolDeclaration[], outside: readonly Tool[] = []) {
    const taken = new Set([...RESERVED, ...ours.map(({ name }) => name)]);
    const claim = (identifier: string): boolean => !taken.has(identifier) && !!taken.add(identifier);
    const named = sortedByName(outside.filter(({ name }) => claim(identifierOf(name))));
    this.outside = named.filter(({ isUndeclared }) => !isUndeclared);
    const declarationOf: ToolLookup = (name) => ours.find((tool) => tool.name === name) ?? this.find(name);
    this.discoveryTools = discoveryTools(this.outside, declarationOf);
    this.all = [...ours, ...(this.outside.length > 0 ? this.discoveryTools : []), ...named];
    this.#byName = new Map([...named, ...this.discoveryTools].map((tool) => [tool.name, tool]));
  }

  /** The same array each time, which a wire sends only once. */
  get offered(): readonly OfferedTool[] {
    return (this.#offered ??= this.all.map(({ name, description, outside }) => ({
      name,
      description: outside ? oneLine(description, OFFERED_DESCRIPTION_CHARS) : description,
    })));
  }

  /** An outside tool or a discovery tool. Each thread has its own instances of the others. */
  find(name: string): Tool | undefined {
    return this.#byName.get(name);
  }
}
