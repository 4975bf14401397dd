import { Minimatch } from "minimatch";
import { oneLine } from "../../cells/catalog/declarations/text.ts";
import { contains, displayPath } from "../../os/paths.ts";
import type { WorkspaceScope } from "../../policy/workspace-scope.ts";
import type { Customisation } from "../../protocol/app/customisations.ts";
import { agentsFilesIn, foldersDownTo, type Place, placesIn } from "./places.ts";
import { foldersOf } from "./reach.ts";
import { type Author, type InstructionFile, InstructionReader } from "./reading.ts";
import type { ApplyingFile } from "./sections.ts";

const MAX_FILES = 200;
const MAX_GLOBS = 50;
const EVERYTHING = /^\*\*(\/\*+)?$/;
const GLOB_OPTIONS = { dot: true, matchBase: true, nonegate: true, nocomment: true, noext: true, braceExpandMax: 100 };

export interface SurveyRequest {
  workspace: WorkspaceScope;
  /** What `projectRoots` gives. */
  roots: readonly string[];
  trusted: boolean;
  /** The paths that the work has touched since the last survey. */
  touched: readonly string[];
  /** What the last survey gave as `reached`. */
  reached: readonly string[];
}

export interface Survey {
  /** The user's, the repository's from the root down, then those that the work has reached, in that order. */
  applying: ApplyingFile[];
  /** A line for each rule that is only for some files or some tasks. */
  conditional: string[];
  /** The folders with instructions, and the rules, that the work has reached. */
  reached: string[];
  /** The folders that were looked in. */
  searched: string[];
  /** For each rule that the work has not reached, by its path: whether it applies to a file. */
  unreached: Map<string, (path: string) => boolean>;
  problems: string[];
  /** For the list of what was loaded. */
  report: Customisation[];
}

function matcherOf(globs: readonly string[], folder: string): (path: string) => boolean {
  const matchers = globs
    .slice(0, MAX_GLOBS)
    .map((glob) => glob.slice(0, 500).normalize().replace(/\/$/, "/**"))
    // A last name with no wildcard may be a folder's.
    .flatMap((glob) => (/[*?][^/]*$/.test(glob) ? glob : [glob, `${glob}/**`]))
    .map((glob) => new Minimatch(glob, GLOB_OPTIONS));
  return (path) =>
    contains(folder, path) && matchers.some((matcher) => matcher.match(displayPath(folder, path).normalize()));
}

/** The line for a workspace's file or folder that waits for trust. */
export function untrusted(workspace: string, kind: Customisation["kind"], source: string): Customisation {
  const name = displayPath(workspace, source);
  return { kind, name, source, state: "skipped", detail: `${name} is not read until you trust the workspace.` };
}

/** Finds and reads the instruction files that apply to a thread now. */
export async function survey(request: SurveyRequest, signal: AbortSignal): Promise<Survey> {
  const { roots, trusted, touched } = request;
  const { folder: workspace, boundaries } = request.workspace;
  const reading = new InstructionReader(request.workspace, roots, signal);
  const above = foldersDownTo(workspace);
  const entered = trusted ? [...foldersOf(touched, roots)].sort() : [];
  const folders = [...new Set([...above, ...request.reached, ...entered])];
  const places = folders.flatMap((folder) => placesIn(folder).map((place) => ({ ...place, folder })));
  const found: (ApplyingFile & { trigger?: string })[] = [];
  const conditional: string[] = [];
  const reached = new Set(request.reached);
  const unreached: Survey["unreached"] = new Map();
  async function apply(file: InstructionFile, author: Author, scope = "", trigger?: string): Promise<void> {
    for (const { label, body } of await reading.withImports(file, author)) found.push({ label, body, scope, trigger });
  }
  async function consider({ path, kind, folder }: Place & { folder: string }): Promise<void> {
    const file = await reading.file(path, "repository");
    const base = folder === workspace ? "" : `${displayPath(workspace, folder)}/`;
    const isAbove = above.includes(folder);
    if (!isAbove) reached.add(folder);
    if (!file) return;
    const globs = kind === "general" ? undefined : file.globs;
    if (globs ? globs.some((glob) => EVERYTHING.test(glob)) : kind !== "targeted")
      return isAbove ? apply(file, "repository") : apply(file, "repository", base, folder);
    const scope = (globs ?? []).map((glob) => base + glob).join(", ");
    const when = scope || (kind === "targeted" ? file.description : "");
    if (when) conditional.push(oneLine(`${file.label}: ${when}`, 300));
    const matches = matcherOf(globs ?? [], folder);
    if (!reached.has(path) && !touched.some(matches)) return void unreached.set(path, matches);
    reached.add(path);
    return apply(file, "repository", scope, path);
  }

  for (const { path } of agentsFilesIn(boundaries.home)) {
    const file = await reading.file(path, "user");
    if (file) await apply(file, "user");
  }
  for (const place of trusted ? places.slice(0, MAX_FILES) : []) await consider(place);

  // What came first keeps its share of the budget.
  const order = [...reached];
  const rank = ({ trigger }: (typeof found)[number]): number => order.indexOf(trigger ?? "");
  const problems = [
    ...reading.problems,
    ...(!trusted && places.length > 0 ? ["The workspace's instruction files are not read until you trust it."] : []),
    ...(trusted && places.length > MAX_FILES ? [`Only the first ${MAX_FILES} instruction files are read.`] : []),
  ];
  return {
    applying: found.sort((a, b) => rank(a) - rank(b)),
    conditional,
    reached: order,
    searched: folders,
    unreached,
    problems,
    report: [
      ...reading.report,
      ...(trusted ? [] : places.map(({ path }) => untrusted(workspace, "instructions", path))),
    ],
  };
}
