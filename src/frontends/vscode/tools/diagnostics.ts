import { existsSync } from "node:fs";
import * as vscode from "vscode";
import * as z from "zod";
import { invalid, messageOf } from "../../../base/errors.ts";
import { listSome } from "../../../base/text.ts";
import { displayPath, resolvePath } from "../../../os/paths.ts";
import { toolArguments } from "../../../tools/arguments.ts";
import type { Tool, ToolContext } from "../../../tools/tool.ts";
import { allTabs, documentAt, fileIn, pathOf, realPathOf, uriOf } from "../documents.ts";
import { DOCUMENTS_AT_ONCE, type ServiceFiles } from "./files.ts";
import type { PublishedDiagnostics } from "./published.ts";
import { byPlace, type Caveat, completeUnless, listOf, readingTool, withoutPrivate } from "./results.ts";
import { type LanguageServices, requireService } from "./services.ts";
import { pathArgument } from "./targets.ts";
import { closedFileDiagnostics, SOURCE, typeScriptDiagnostics } from "./typescript.ts";

const MAX_FILES = 2000;
const TABS_AT_ONCE = 8;
const SEVERITIES = ["error", "warning", "info"] as const;

const Problem = z.object({
  path: z.string(),
  line: z.number(),
  column: z.number(),
  severity: z.enum(SEVERITIES),
  message: z.string(),
  source: z.string(),
  code: z.string(),
});
type Problem = z.infer<typeof Problem>;

/** Hints are left out: they are suggestions, not faults. */
function problemsOf(path: string, diagnostics: readonly vscode.Diagnostic[]): Problem[] {
  return diagnostics.flatMap(({ range: { start }, severity: level, message, source = "", code = "" }) => {
    const severity = SEVERITIES[level as 0 | 1 | 2] as Problem["severity"] | undefined;
    const place = { path, line: start.line + 1, column: start.character + 1 };
    return severity
      ? { ...place, severity, message, source, code: String(typeof code === "object" ? code.value : code) }
      : [];
  });
}

/** With `strict`, a file that cannot be checked is an error. Otherwise it becomes a caveat. */
async function checkFiles(
  files: ServiceFiles,
  published: PublishedDiagnostics,
  { paths, cwd, strict }: { paths: readonly string[]; cwd: string; strict: boolean },
  signal: AbortSignal,
): Promise<{ problems: Problem[]; caveats: Caveat[] }> {
  const problems: Problem[] = [];
  const unchecked: string[] = [];
  const unconfirmed: string[] = [];
  /** Each file that needs a tab, and whether TypeScript has already answered for it. */
  const waiting: { document: vscode.TextDocument; typed: boolean }[] = [];

  /** Checks a file without opening it. Returns false if it must be opened after all. */
  async function addClosed(path: string): Promise<boolean> {
    if (documentAt(path) || !files.isSettled(path)) return false;
    const found = await closedFileDiagnostics(uriOf(path), signal);
    if (found) problems.push(...problemsOf(displayPath(cwd, path), found));
    return found !== undefined;
  }

  async function add(path: string): Promise<void> {
    const document = await files.open(path, signal);
    const typed = await typeScriptDiagnostics(document, signal);
    const reported = vscode.languages.getDiagnostics(document.uri);
    if (typed) problems.push(...problemsOf(displayPath(cwd, path), typed));
    else if (reported.length === 0) await requireService(document, signal);
    // A linter may also report on a file that TypeScript has checked.
    if (!typed || reported.some(({ source }) => source !== "ts")) waiting.push({ document, typed: !!typed });
  }

  async function collectPublished(): Promise<void> {
    const batch = waiting.splice(0, TABS_AT_ONCE);
    const documents = await Promise.all(batch.map(({ document }) => files.open(pathOf(document), signal)));
    for (const [index, { diagnostics, confirmed }] of (await published.of(documents, signal)).entries()) {
      const { document, typed } = batch[index] as (typeof batch)[number];
      const name = displayPath(cwd, pathOf(document));
      problems.push(...problemsOf(name, typed ? diagnostics.filter(({ source }) => source !== "ts") : diagnostics));
      if (!confirmed) unconfirmed.push(name);
    }
  }

  function noteFailure(error: unknown): void {
    if (strict || signal.aborted) throw error;
    unchecked.push(messageOf(error));
  }

  for (let from = 0; from < paths.length; from += DOCUMENTS_AT_ONCE) {
    const next = paths.slice(from, from + DOCUMENTS_AT_ONCE);
    const done = await Promise.all(next.map(addClosed));
    const batch = next.filter((_, index) => !done[index]);
    // TypeScript starts its checks afresh whenever a document opens or closes, so all open before any is checked.
    await Promise.allSettled(batch.map((path) => files.open(path, signal)));
    await Promise.all(batch.map((path) => add(path).catch(noteFailure)));
  }
  while (waiting.length > 0) await collectPublished();
  const caveats = [
    unchecked.length > 0 && `Not checked: ${listSome(unchecked)}`,
    unconfirmed.length > 0 &&
      `No service reported on ${listSome(unconfirmed)} in time. Some say nothing of a file with no faults.`,
  ];
  return { problems, caveats };
}

function filesOfInterest(services: LanguageServices, context: ToolContext): string[] {
  const inTabs = allTabs().flatMap((tab) => fileIn(tab) ?? []);
  const paths = [...inTabs.map(realPathOf), ...services.files.written];
  return paths.filter((path) => context.mayReveal(path) && existsSync(path));
}

/** Gives TypeScript the latest text of every file that tools wrote. Returns whether it already had them all. */
async function wasUpToDate({ files }: LanguageServices, signal: AbortSignal): Promise<boolean> {
  const sources = files.written.filter((path) => SOURCE.test(path)).slice(-MAX_FILES);
  return files.confirm(sources, "all", signal).catch(() => (signal.throwIfAborted(), false));
}

export function diagnostics(services: LanguageServices, published: PublishedDiagnostics): Tool {
  return readingTool(services, {
    name: "diagnostics",
    description:
      "Errors and warnings after the latest edit, also of closed files. Default: the open files and those that tools changed.",
    input: toolArguments({ path: pathArgument.optional(), paths: z.array(pathArgument).max(MAX_FILES).optional() }),
    output: listOf(Problem),
    async read(input, path, context, signal) {
      if (input.path !== undefined && input.paths) throw invalid("Give path or paths, not both.");
      const named = input.paths?.map((name) => resolvePath(context.cwd, name));
      const wanted = [...new Set(named ?? (input.path === undefined ? filesOfInterest(services, context) : [path]))];
      const { rows, caveat } = withoutPrivate(
        wanted.slice(0, MAX_FILES).map((file) => ({ path: file })),
        context,
      );
      const request = { paths: rows.map((row) => row.path), cwd: context.cwd, strict: input.path !== undefined };
      let check = await checkFiles(services.files, published, request, signal);
      // Watchers can be late by any length of time, and old text gives errors that are not there.
      if (check.problems.some(({ source }) => source === "ts") && !(await wasUpToDate(services, signal)))
        check = await checkFiles(services.files, published, request, signal);
      const tooMany =
        wanted.length > MAX_FILES && `Only ${MAX_FILES} of ${wanted.length} files were checked. Give paths.`;
      const none = !named && wanted.length === 0 && "No file is open or changed, so none was checked. Give paths.";
      return { items: check.problems.sort(byPlace), ...completeUnless(caveat, tooMany, none, ...check.caveats) };
    },
  });
}
