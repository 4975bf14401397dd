import type { ModelTool } from "../models/model.ts";
import type { Settings } from "../protocol/settings.ts";
import type { Tool, ToolSource } from "../tools/tool.ts";
import { Catalog } from "./catalog.ts";
import { declareCodeTools } from "./code-declarations.ts";

export interface CatalogPorts {
  /** Offered for direct calls as well. */
  everyday: readonly Tool[];
  forCells: readonly Tool[];
  sources: readonly ToolSource[];
}

/** The tools of one model step. */
export interface Offer {
  tools: readonly ModelTool[];
  hasCells: boolean;
}

/** One thread's tools. */
export interface ThreadCatalog {
  /** Lets outside tools arrive. Called before each model step and each cell. */
  prepare(signal: AbortSignal): Promise<void>;
  /** What a cell that starts now may call. */
  current(): Catalog;
  offer(mode: Settings["toolMode"]): Offer;
  /** The tool and the argument that a model's direct call stands for. */
  resolve(name: string, inputJson: string): { tool: Tool; inputJson: string } | undefined;
}

/** The tools of every thread of an owner. */
export class Catalogs {
  readonly #ports: CatalogPorts;

  constructor(ports: CatalogPorts) {
    this.#ports = ports;
  }

  /** `note` tells the thread's model something with its next request. */
  forThread(cwd: string, _note: (text: string) => void): ThreadCatalog {
    const { everyday, forCells, sources } = this.#ports;
    let lists: (readonly Tool[])[] = [];
    let catalog = new Catalog(everyday, forCells);
    let offers: Record<Settings["toolMode"], Offer> | undefined;
    return {
      async prepare(signal) {
        await Promise.all(sources.map((source) => source.prepare(cwd, signal)));
        const now = sources.map((source) => source.toolsFor(cwd));
        if (now.every((list, at) => list === lists[at])) return;
        lists = now;
        const taken = new Set([...everyday, ...forCells].map(({ name }) => name));
        catalog = new Catalog(everyday, [...forCells, ...now.flat().filter(({ name }) => !taken.has(name))]);
        offers = undefined;
      },
      current: () => catalog,
      offer: (mode) => (offers ??= declareOffers(catalog))[mode],
      resolve(name, inputJson) {
        const tool = catalog.find(name);
        return tool && { tool, inputJson };
      },
    };
  }

  async declarations(_cwd: string): Promise<string> {
    return new Catalog(this.#ports.everyday, this.#ports.forCells).declaration();
  }
}

function declareOffers(catalog: Catalog): Record<Settings["toolMode"], Offer> {
  const [code, direct] = [declareCodeTools(catalog), catalog.asModelTools()];
  return {
    codeMode: { tools: [...code, ...direct], hasCells: true },
    codeModeOnly: { tools: code, hasCells: true },
    direct: { tools: direct, hasCells: false },
  };
}
