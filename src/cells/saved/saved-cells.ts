import { mkdir, writeFile } from "node:fs/promises";
import path from "node:path";
import { isDeepStrictEqual } from "node:util";
import { abortable, NEVER_ABORTED } from "../../base/abortable.ts";
import { CodeModeError, invalid, messageOf } from "../../base/errors.ts";
import { Limiter } from "../../base/limiter.ts";
import { SEARCHES } from "../../mcp/startup-wait.ts";
import { cannot } from "../../os/file-errors.ts";
import { realPath } from "../../os/paths.ts";
import type { WorkspaceScope } from "../../policy/workspace-scope.ts";
import type { SavedCell, SavedCellList } from "../../protocol/app/saved-cells.ts";
import { identifierOf } from "../../protocol/host/names.ts";
import { SAVED_CELLS_FOLDER } from "../../sandbox/boundaries.ts";
import { beginSave } from "../../sandbox/planted/reservation.ts";
import type { Tool, ToolSource } from "../../tools/tool.ts";
import type { HostLink } from "../hosts/link.ts";
import { describeFile } from "./describe.ts";
import {
  type FileContent,
  findFiles,
  type FoundFile,
  MAX_FILE_BYTES,
  problemWithName,
  readContent,
  settledStamp,
  TOO_LARGE,
} from "./files.ts";
import { atLine } from "./program.ts";
import { brokenTool, listingOf, savedTool } from "./tool.ts";

const NONE: readonly Tool[] = [];
/** Few enough that each has a runner process to itself, so that a file which crashes one fails no other. */
const LOADS_AT_ONCE = 2;

type Loaded = { found: FoundFile; tool?: Tool } & ({ listing: SavedCell } | { why: string });

interface Entry {
  stamp: string | undefined;
  content: FileContent;
  loaded: Promise<Loaded>;
}

/** What is known of the files that one workspace has. */
interface Known {
  entries: Map<string, Entry>;
  tools: readonly Tool[];
  /** The files that were left out by a rule, and whose names no tool has. */
  refused?: FoundFile[];
}

interface SavedCellParts {
  link: HostLink;
  workspaceAt(folder: string): WorkspaceScope;
  /** Whether a tool that is no saved cell has this name, or may come to. */
  isTaken: (name: string) => boolean;
}

/** The saved cells of the user and of each workspace. A file is evaluated, on the host, once for each text it has. */
export class SavedCells implements ToolSource {
  readonly needsHost = true;
  readonly #parts: SavedCellParts;
  readonly #known = new Map<string, Known>();
  readonly #loads = new Limiter(LOADS_AT_ONCE);

  constructor(parts: SavedCellParts) {
    this.#parts = parts;
  }

  async prepare(cwd: string, signal: AbortSignal, source?: string): Promise<void> {
    const found = this.#find(cwd);
    if (found.length === 0) return void this.#known.delete(cwd);
    const isNamed = ({ name }: { name: string }): boolean => source?.includes(name) ?? true;
    // A cell that cannot reach any of them waits for none.
    if (found.some(isNamed) || this.toolsFor(cwd).some(isNamed) || SEARCHES.test(source ?? ""))
      await abortable(this.#update(cwd, found), signal);
  }

  toolsFor(cwd: string): readonly Tool[] {
    return this.#known.get(cwd)?.tools ?? NONE;
  }

  absences(cwd: string, source: string): string[] {
    const refused = this.#known.get(cwd)?.refused ?? [];
    return refused.flatMap(({ name, label, refusal = "" }) =>
      source === name || source.includes(`tools.${name}(`) ? atLine(label, undefined, refusal) : [],
    );
  }

  async list(cwd: string): Promise<SavedCellList> {
    const folder = realPath(cwd);
    const loaded = await this.#update(folder, this.#find(folder));
    return {
      cells: loaded.flatMap((each) => ("listing" in each ? [each.listing] : [])),
      skipped: loaded.flatMap(({ found: { name, file }, tool, ...rest }) =>
        "why" in rest ? [{ name, file, why: rest.why, isBroken: tool !== undefined }] : [],
      ),
    };
  }

  /** Why a new saved cell cannot have this name, or undefined if it can. */
  checkName(cwd: string, name: string): string | undefined {
    const identifier = identifierOf(name);
    const isTaken =
      this.#parts.isTaken(identifier) || this.#find(realPath(cwd)).some((each) => each.name === identifier);
    return problemWithName(name) ?? (isTaken ? `There is already a tool named ${identifier}.` : undefined);
  }

  /** Writes a cell as a new saved cell of the workspace, and gives its file. */
  async save(cwd: string, name: string, description: string, source: string): Promise<string> {
    const { folder, isTrusted } = this.#parts.workspaceAt(realPath(cwd));
    if (!isTrusted()) throw new CodeModeError("denied", "Saved cells need a trusted workspace.");
    const problem = this.checkName(cwd, name);
    if (problem) throw invalid(problem);
    const file = path.join(folder, SAVED_CELLS_FOLDER, `${name}.js`);
    if (realPath(file) !== file) throw invalid(`${SAVED_CELLS_FOLDER} is behind a link, so nothing is loaded from it.`);
    const { cellAsModule } = await import("./syntax.ts");
    const text = source.length > MAX_FILE_BYTES ? source : await cellAsModule(source, description);
    if (Buffer.byteLength(text) > MAX_FILE_BYTES) throw invalid(`The cell cannot be saved. ${TOO_LARGE}`);
    const endSave = beginSave([file]);
    await mkdir(path.dirname(file), { recursive: true })
      .then(() => writeFile(file, text, { flag: "wx" }))
      .catch(cannot("write", file))
      .finally(endSave);
    return file;
  }

  #find(cwd: string): FoundFile[] {
    return findFiles(this.#parts.workspaceAt(cwd), this.#parts.isTaken);
  }

  async #update(cwd: string, found: readonly FoundFile[]): Promise<Loaded[]> {
    const known = this.#known.get(cwd) ?? { entries: new Map<string, Entry>(), tools: NONE };
    this.#known.set(cwd, known);
    const entries = new Map(found.map((each) => [each.file, this.#entryFor(each, known)]));
    known.entries = entries;
    const loaded = await Promise.all(Array.from(entries.values(), (entry) => entry.loaded));
    const tools = loaded.flatMap(({ tool }) => tool ?? []);
    if (tools.length !== known.tools.length || tools.some((tool, at) => tool !== known.tools[at])) known.tools = tools;
    const names = new Set(tools.map(({ name }) => name));
    known.refused = found.filter(({ name, refusal }) => refusal && !names.has(name) && !this.#parts.isTaken(name));
    return loaded;
  }

  #entryFor(found: FoundFile, known: Known): Entry {
    const { file, label, refusal } = found;
    const old = known.entries.get(file);
    const stamp = refusal ?? settledStamp(file);
    if (old && stamp !== undefined && old.stamp === stamp) return old;
    const content = refusal === undefined ? readContent(file) : { problem: refusal };
    if (old && isDeepStrictEqual(old.content, content)) return { ...old, stamp };
    // A refused file does not get its name, even to fail with.
    if (refusal) return { stamp, content, loaded: Promise.resolve({ found, why: atLine(label, undefined, refusal) }) };
    const loaded = this.#load(found, content).catch((error: unknown) => {
      known.entries.delete(file);
      return { found, why: atLine(label, undefined, `It could not be loaded. ${messageOf(error)}`) };
    });
    return { stamp, content, loaded };
  }

  async #load(found: FoundFile, content: FileContent): Promise<Loaded> {
    const { label, name } = found;
    const { link } = this.#parts;
    const describe = (text: string): ReturnType<typeof describeFile> => {
      // The link tries again by itself, and no step should wait for that once for each file.
      if (link.status.state === "unavailable") throw new CodeModeError("host_unavailable", link.status.detail ?? "");
      return describeFile(link, found, text);
    };
    const described =
      "text" in content
        ? await this.#loads.run(() => describe(content.text), NEVER_ABORTED)
        : { problem: atLine(label, undefined, content.problem) };
    if ("problem" in described) return { found, why: described.problem, tool: brokenTool(name, described.problem) };
    return { found, listing: listingOf(found, described), tool: savedTool(found, described) };
  }
}
