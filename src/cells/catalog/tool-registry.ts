import type { ModelTool } from "../../models/model.ts";
import type { Settings } from "../../protocol/app/settings.ts";
import type { Tool, ToolSource } from "../../tools/tool.ts";
import { Catalog, sortedByName } from "./catalog.ts";
import { declareCodeTools } from "./code-declarations.ts";
import { declarationFile } from "./declarations/file.ts";
import { oneLine } from "./declarations/text.ts";
import { asModelTools } from "./declarations/tools.ts";
import { firstBriefing, laterBriefing } from "./outside/briefing.ts";
import { CALL_TOOL, declareCallTool, failing, type MeantCall, unwrapCall } from "./outside/call-tool.ts";
import { noSuchTool } from "./outside/finders.ts";
import type { DeclaredTools, ToolsTold } from "./outside/told.ts";

const MAX_ABSENCE_CHARS = 1000;

type ToolMode = Settings["toolMode"];

export interface CatalogPorts {
  /** Offered for direct calls as well. */
  everyday: readonly Tool[];
  forCells: readonly Tool[];
  sources: readonly ToolSource[];
}

/** What a thread's journal says its model has been told. */
export interface ToolsMemory {
  recall(): ToolsTold;
  remember(told: ToolsTold): void;
}

/** The tools of one model step. */
export interface Offer {
  tools: readonly ModelTool[];
  hasCells: boolean;
}

/** The tools of every thread of an owner. */
export class ToolRegistry {
  readonly #everyday: readonly Tool[];
  readonly #forCells: readonly Tool[];
  readonly #sources: readonly ToolSource[];
  /** Threads with the same tools share a catalog, and with it a search index. */
  #latest: Listed | undefined;

  constructor({ everyday, forCells, sources }: CatalogPorts) {
    this.#everyday = sortedByName(everyday);
    this.#forCells = sortedByName(forCells);
    this.#sources = sources;
  }

  /** `note` tells the thread's model something with its next request. */
  forThread(cwd: string, note: (text: string) => void, memory: ToolsMemory): ThreadCatalog {
    const list: ThreadCatalogPorts["list"] = (...args) => this.#list(cwd, ...args);
    const absences = (cell: string): string[] => this.#sources.flatMap((source) => source.absences?.(cwd, cell) ?? []);
    return new ThreadCatalog({ ...memory, note, list, absences, everyday: this.#everyday, forCells: this.#forCells });
  }

  /** A `.d.ts` file with all that a cell in `cwd` has. */
  async declarations(cwd: string): Promise<string> {
    const { catalog } = await this.#list(cwd, undefined, new AbortController().signal);
    return declarationFile(catalog.all);
  }

  async #list(cwd: string, known: Listed | undefined, signal: AbortSignal, cell?: string): Promise<Listed> {
    await Promise.all(this.#sources.map((source) => source.prepare(cwd, signal, cell)));
    const lists = this.#sources.map((source) => source.toolsFor(cwd));
    const same = [known, this.#latest].find((listed) => listed?.lists.every((list, at) => list === lists[at]));
    return (
      same ?? (this.#latest = { lists, catalog: new Catalog([...this.#everyday, ...this.#forCells], lists.flat()) })
    );
  }
}

/** A catalog, and the sources' lists that it was made from. */
interface Listed {
  lists: readonly (readonly Tool[])[];
  catalog: Catalog;
}

interface ThreadCatalogPorts extends ToolsMemory, Omit<CatalogPorts, "sources"> {
  note(text: string): void;
  absences(cell: string): string[];
  /** Gives `known` back if nothing has changed. */
  list(known: Listed | undefined, signal: AbortSignal, cell?: string): Promise<Listed>;
}

/**
 * One thread's tools. Tool declarations start a provider's cached prefix, so the model keeps those of its first request
 * and hears of each change in a note.
 */
export class ThreadCatalog {
  readonly #ports: ThreadCatalogPorts;
  readonly #offers = new Map<ToolMode, { declared: DeclaredTools; needsCallTool: boolean; offer: Offer }>();
  #listed: Listed | undefined;
  #briefedOn: Catalog | undefined;

  constructor(ports: ThreadCatalogPorts) {
    this.#ports = ports;
  }

  /** Lets outside tools arrive. Called before each model step, and with its source before each cell. */
  async prepare(signal: AbortSignal, cell?: string): Promise<void> {
    this.#listed = await this.#ports.list(this.#listed, signal, cell);
    // The cell itself finds only that there is no such function.
    for (const why of cell ? this.#ports.absences(cell) : []) this.#ports.note(oneLine(why, MAX_ABSENCE_CHARS));
  }

  /** What a cell that starts now may call. */
  current(): Catalog {
    return this.#listed?.catalog ?? new Catalog([...this.#ports.everyday, ...this.#ports.forCells]);
  }

  offer(mode: ToolMode): Offer {
    const declared = this.#brief();
    const needsCallTool = mode === "direct" && (declared.indirect !== "" || this.#ports.recall().toolsAdded === true);
    const last = this.#offers.get(mode);
    if (last?.declared === declared && last.needsCallTool === needsCallTool) return last.offer;
    const offer = { tools: this.#declare(mode, declared, needsCallTool), hasCells: mode !== "direct" };
    this.#offers.set(mode, { declared, needsCallTool, offer });
    return offer;
  }

  /** The tool and the argument that a model's direct call stands for. */
  resolve(name: string, inputJson: string): MeantCall {
    const catalog = this.current();
    if (name === CALL_TOOL)
      return unwrapCall(inputJson, (wanted) => catalog.outside.find((tool) => tool.name === wanted));
    const tool = catalog.find(name);
    return tool ? { tool, inputJson } : failing(name, noSuchTool(name));
  }

  #declare(
    mode: ToolMode,
    { forCells: outside, direct, indirect }: DeclaredTools,
    needsCallTool: boolean,
  ): ModelTool[] {
    const { everyday, forCells } = this.#ports;
    switch (mode) {
      case "codeMode":
        return [...declareCodeTools({ alsoDirect: everyday, inFull: forCells, outside }), ...asModelTools(everyday)];
      case "codeModeOnly":
        return declareCodeTools({ alsoDirect: [], inFull: [...everyday, ...forCells], outside });
      case "direct": {
        const generic = needsCallTool ? [...asModelTools(this.current().finders), declareCallTool(indirect)] : [];
        return [...asModelTools(everyday), ...direct, ...generic];
      }
    }
  }

  /** Brings the model up to date, and gives what its requests declare. */
  #brief(): DeclaredTools {
    const ports = this.#ports;
    const catalog = this.current();
    const { tools, servers = [], toolsAdded = false } = ports.recall();
    const isNews = catalog !== this.#briefedOn;
    this.#briefedOn = catalog;
    if (!tools) {
      const first = firstBriefing(catalog.outside);
      ports.remember(first);
      return first.tools;
    }
    const later = isNews ? laterBriefing(catalog.outside, servers) : undefined;
    if (later?.note) {
      ports.note(later.note);
      ports.remember({ servers: later.servers, toolsAdded: toolsAdded || later.added });
    }
    return tools;
  }
}
