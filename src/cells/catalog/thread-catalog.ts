import type { ModelTool } from "../../models/model.ts";
import type { Settings } from "../../protocol/app/settings.ts";
import type { Tool } from "../../tools/tool.ts";
import type { OfferedTool } from "../host.ts";
import { Catalog } from "./catalog.ts";
import { declareCodeTools } from "./code-declarations.ts";
import { oneLine } from "./declarations/text.ts";
import { asModelTools } from "./declarations/tools.ts";
import { announceTools, announceChanges } from "./outside/announcements.ts";
import { CALL_TOOL, declareCallTool, failingCall, type ResolvedCall, unwrapCall } from "./outside/call-tool.ts";
import { noSuchTool } from "./outside/discovery-tools.ts";
import type { DeclaredTools, ToolsTold } from "./outside/told.ts";
import type { Snapshot, ToolRegistry } from "./tool-registry.ts";

const MAX_ABSENCE_CHARS = 1000;
/** The host's hint. It knows only the names of the tools that there are. */
const NO_SUCH_TOOL = /There is no tool (\S+)\. .*ALL_TOOLS lists them\./;

type ToolMode = Settings["toolMode"];

/** The tools of one model step. */
export interface Offer {
  tools: readonly ModelTool[];
  hasCells: boolean;
}

/** What an offer is made from, apart from its mode. */
interface OfferBasis {
  declared: DeclaredTools;
  alsoDeclared: readonly string[] | undefined;
  needsCallTool: boolean;
  outputTokens: number;
}

/** The tools that one cell may call. */
export interface CellTools {
  offered: readonly OfferedTool[];
  find(name: string): Tool | undefined;
  /** The cell's error, with the real cause if it names a tool whose server is not there. */
  explain(error: string): string;
}

/** What the thread's model has been told of its tools, as the journal keeps it. */
interface ToolsMemory {
  recall(): ToolsTold;
  remember(told: ToolsTold): void;
  /** Tells the model something with its next request. */
  note(text: string): void;
}

/**
 * One thread's tools. Tool declarations start a provider's cached prefix, so the model keeps those of its first request
 * and hears of each change in a note.
 */
export class ThreadCatalog {
  readonly #registry: ToolRegistry;
  readonly #cwd: string;
  readonly #own: ReadonlyMap<string, Tool>;
  readonly #memory: ToolsMemory;
  readonly #offers = new Map<ToolMode, OfferBasis & { offer: Offer }>();
  #snapshot: Snapshot | undefined;
  #announced: Catalog | undefined;

  /** `own` has the thread's instances of our own tools. */
  constructor(registry: ToolRegistry, cwd: string, own: ReadonlyMap<string, Tool>, memory: ToolsMemory) {
    this.#registry = registry;
    this.#cwd = cwd;
    this.#own = own;
    this.#memory = memory;
  }

  /** Updates the outside tools. Called before each model step, and before each cell with its source. */
  async prepare(signal: AbortSignal, cell?: string, hasCells = true): Promise<void> {
    this.#snapshot = await this.#registry.list(this.#cwd, this.#snapshot, signal, cell, hasCells);
    // A cell that catches its error sees only that the function does not exist, so the model is told why.
    for (const why of cell ? this.#registry.absences(this.#cwd, cell) : [])
      this.#memory.note(oneLine(why, MAX_ABSENCE_CHARS));
  }

  /** What a cell that starts now may call. */
  forCell(): CellTools {
    const catalog = this.#current();
    return {
      offered: catalog.offered,
      find: (name) => this.#own.get(name) ?? catalog.find(name),
      explain: (error) => error.replace(NO_SUCH_TOOL, (hint, name: string) => this.whyAbsent(name) ?? hint),
    };
  }

  /** Why there is no tool of this name, if that is because of its server. */
  whyAbsent(name: string): string | undefined {
    const [why] = this.#registry.absences(this.#cwd, name);
    return why && `${name} cannot be called. ${oneLine(why, MAX_ABSENCE_CHARS)}`;
  }

  offer(mode: ToolMode, outputTokens: number): Offer {
    const declared = this.#announce();
    const needsCallTool = mode === "direct" && (declared.indirect !== "" || this.#memory.recall().toolsAdded === true);
    const last = this.#offers.get(mode);
    const basis = { declared, alsoDeclared: this.#memory.recall().alsoDeclared, needsCallTool, outputTokens };
    if (last && Object.entries(basis).every(([key, value]) => last[key as keyof OfferBasis] === value))
      return last.offer;
    const offer = { tools: this.#declare(mode, basis), hasCells: mode !== "direct" };
    this.#offers.set(mode, { ...basis, offer });
    return offer;
  }

  /** The tool and the argument that a model's direct call stands for. */
  resolve(name: string, inputJson: string): ResolvedCall {
    const catalog = this.#current();
    if (name === CALL_TOOL)
      return unwrapCall(
        inputJson,
        (wanted) => catalog.outside.find((tool) => tool.name === wanted),
        (wanted) => this.whyAbsent(wanted),
      );
    const tool = this.forCell().find(name);
    return tool ? { tool, inputJson } : failingCall(name, noSuchTool(name, [], this.whyAbsent(name)));
  }

  #current(): Catalog {
    return this.#snapshot?.catalog ?? new Catalog(this.#registry.ours);
  }

  #declare(mode: ToolMode, { declared, alsoDeclared, needsCallTool, outputTokens }: OfferBasis): ModelTool[] {
    const { forCells: outside, direct, indirect } = declared;
    const { occasional, forCells } = this.#registry;
    const everyday = [...this.#registry.everyday, ...occasional.filter(({ name }) => alsoDeclared?.includes(name))];
    const { discoveryTools } = this.#current();
    switch (mode) {
      case "codeMode":
        return [
          ...declareCodeTools({ alsoDirect: everyday, inFull: forCells, outside, outputTokens }),
          ...asModelTools(everyday),
        ];
      case "codeModeOnly":
        return declareCodeTools({ alsoDirect: [], inFull: [...everyday, ...forCells], outside, outputTokens });
      case "direct":
        if (!needsCallTool) return [...asModelTools(everyday), ...direct];
        return [...asModelTools(everyday), ...direct, ...asModelTools(discoveryTools), declareCallTool(indirect)];
    }
  }

  /** Brings the model up to date, and gives what its requests declare. */
  #announce(): DeclaredTools {
    const memory = this.#memory;
    const catalog = this.#current();
    const { tools, servers = [], toolsAdded = false } = memory.recall();
    const hasChanged = catalog !== this.#announced;
    this.#announced = catalog;
    if (!tools) {
      const first = announceTools(catalog.outside);
      memory.remember(first);
      return first.tools;
    }
    const later = hasChanged ? announceChanges(catalog.outside, servers) : undefined;
    if (later?.note) {
      memory.note(later.note);
      memory.remember({ servers: later.servers, toolsAdded: toolsAdded || later.added });
    }
    return tools;
  }
}
