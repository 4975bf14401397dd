import * as vscode from "vscode";
import * as z from "zod";
import { CodeModeError, messageOf } from "../../../base/errors.ts";
import { Limiter } from "../../../base/limiter.ts";
import { Mutex } from "../../../base/mutex.ts";
import { ServiceFiles } from "./files.ts";
import { projectLoaded } from "./typescript.ts";
import { withTimeout, pause } from "./waiting.ts";

/** How long an answer must stay the same to be trusted: from a service that has just started, and after an edit. */
const STABLE_MS = { cold: 1500, edited: 300 };
const SETTLE_MS = 20_000;

const Manifest = z.object({
  main: z.string(),
  activationEvents: z.array(z.string()).default([]),
  contributes: z.object({ languages: z.array(z.object({ id: z.string() })).default([]) }).optional(),
});

export interface ServiceRequest<Answer> {
  /** The file whose service is asked. */
  path: string;
  ask(document: vscode.TextDocument): PromiseLike<Answer>;
  /** The files whose positions the answer gives. */
  filesIn?: (answer: Answer) => string[];
  /** Files to keep open meanwhile, so that their projects stay loaded. */
  alongWith?: readonly string[];
  /** The answer will be used for an edit, so all of its files are checked, not only the recently changed. */
  forEdit?: boolean;
}

export interface Settled<Answer> {
  answer: Answer;
  document: vscode.TextDocument;
  /** False if the answer was still changing when the time ran out. */
  settled: boolean;
}

/** The editor's language services. They give partial answers while they load, and never say so. */
export class LanguageServices {
  readonly files = new ServiceFiles();
  readonly edits = new Mutex();
  /** The program that finds where else a name occurs. */
  readonly ripgrep: string;
  /** VS Code keeps few documents open, so the ones that a tool opens would evict those of another. */
  readonly #oneAtATime = new Limiter(1);
  /** For each language, the `files.version` at which its service last gave a stable answer. */
  readonly #settledAt = new Map<string, number>();

  constructor(ripgrep: string) {
    this.ripgrep = ripgrep;
  }

  /** Runs `job` once the services have heard of every change so far. */
  use<Result>(job: () => Promise<Result>, signal: AbortSignal): Promise<Result> {
    return this.#oneAtATime.run(async () => {
      await this.files.catchUp(signal);
      return job();
    }, signal);
  }

  /** Repeats the request until its answer, or its refusal, is stable and comes from the files' current text. */
  async settle<Answer>(request: ServiceRequest<Answer>, signal: AbortSignal): Promise<Settled<Answer>> {
    let document = await this.files.open(request.path, signal);
    const stableMs = this.#stableMs(document, await projectLoaded(document, signal));
    let deadline: number | undefined;
    let held: { json: string; since: number } | undefined;
    for (;;) {
      for (const path of request.alongWith ?? []) await projectLoaded(await this.files.open(path, signal), signal);
      document = await this.files.open(request.path, signal);
      const outcome = await withTimeout(answerOrRefusal(request, document), signal);
      const files = "answer" in outcome ? (request.filesIn?.(outcome.answer) ?? []) : [];
      const fresh = await this.files.confirm([request.path, ...files], request.forEdit ? "all" : "recent", signal);
      const now = performance.now();
      const json = JSON.stringify(outcome);
      if (!fresh || held?.json !== json) held = { json, since: now };
      const settled =
        fresh && now - held.since >= ("answer" in outcome ? stableMs : Math.max(stableMs, STABLE_MS.edited));
      if (settled || now > (deadline ??= now + SETTLE_MS)) {
        if (!("answer" in outcome))
          throw new CodeModeError("tool_failed", `The language service refused: ${outcome.refusal}`);
        if (settled) this.#settledAt.set(document.languageId, this.files.version);
        return { answer: outcome.answer, document, settled };
      }
      if (fresh) await pause(100, signal);
    }
  }

  #stableMs({ languageId }: vscode.TextDocument, loaded: boolean): number {
    const settledAt = this.#settledAt.get(languageId);
    if (settledAt === undefined) return STABLE_MS.cold;
    return loaded || settledAt === this.files.version ? 0 : STABLE_MS.edited;
  }
}

async function answerOrRefusal<Answer>(
  request: ServiceRequest<Answer>,
  document: vscode.TextDocument,
): Promise<{ answer: Answer } | { refusal: string }> {
  try {
    return { answer: await request.ask(document) };
  } catch (error) {
    return { refusal: messageOf(error) };
  }
}

/** Runs VS Code's command `vscode.execute${provider}Provider`, which may give undefined for an empty list. */
export async function askProvider<Item>(provider: string, ...args: unknown[]): Promise<Item[]> {
  return (await vscode.commands.executeCommand<Item[] | undefined>(`vscode.execute${provider}Provider`, ...args)) ?? [];
}

/** The editor does not say which providers exist, but an extension with code names the languages that start it. */
function isServed(languageId: string): boolean {
  return vscode.extensions.all.some(({ packageJSON }) => {
    const manifest = Manifest.safeParse(packageJSON).data;
    return (
      manifest?.activationEvents.includes(`onLanguage:${languageId}`) ||
      manifest?.contributes?.languages.some(({ id }) => id === languageId)
    );
  });
}

/** Call before giving an empty answer: "nothing found" must not stand for "nobody looked". */
export async function requireService(document: vscode.TextDocument, signal: AbortSignal): Promise<void> {
  const { languageId, uri } = document;
  if (languageId !== "plaintext" && isServed(languageId)) return;
  if (await withTimeout(vscode.commands.executeCommand("vscode.executeDocumentSymbolProvider", uri), signal)) return;
  throw new CodeModeError(
    "not_found",
    `The editor has no language service for ${vscode.workspace.asRelativePath(uri)} (${languageId}). ` +
      "Use search, or the language's own commands.",
  );
}
