import { readFileSync, statSync } from "node:fs";
import * as vscode from "vscode";
import { CodeModeError, messageOf } from "../../protocol/errors.ts";
import { sameLines } from "../../tools/edits/file-edit.ts";
import { cannot, requireFile } from "../../tools/file-errors.ts";
import { documentAt, fileDocuments, pathOf, uriOf } from "../documents.ts";
import { answered, pause, until } from "./waiting.ts";

/** How long file watchers are given to report what only they can. */
const WATCHER_MS = 700;
/** A file that changed longer ago than this has surely been reported. */
const RECENT_MS = 5000;
const RELOAD_MS = 10_000;
const MOST_REMEMBERED = 20_000;
/** The editor keeps only some 50 documents that have no tab. */
export const DOCUMENTS_AT_ONCE = 30;

/** Differs whenever the text that a tool would read does. */
function stampOf(path: string): string {
  const document = documentAt(path);
  if (document?.isDirty) return `unsaved ${document.version}`;
  const stats = statSync(path, { throwIfNoEntry: false });
  return stats ? `${stats.ino} ${stats.size} ${stats.ctimeMs}` : "missing";
}

function diskText(path: string): string {
  return new TextDecoder().decode(readFileSync(path));
}

function isRecent(path: string): boolean {
  return Date.now() - (statSync(path, { throwIfNoEntry: false })?.ctimeMs ?? 0) < RECENT_MS;
}

/**
 * A language service hears of a changed file from a watcher, late, and meanwhile answers from the old text.
 * Opening the file as a document gives it the new text at once.
 */
export class ServiceFiles {
  /** Each file as it was when its service was last known to have it. */
  readonly #stamps = new Map<string, string>();
  readonly #written = new Set<string>();
  /** Written since the last `catchUp`. */
  #untold: string[] = [];
  #lastWriteAt = 0;
  #watchersDoneAt = 0;
  /** Rises whenever a service may have been given other text. */
  version = 0;

  /** The files that tools have changed, oldest first. */
  get written(): string[] {
    return [...this.#written];
  }

  wereWritten(paths: readonly string[]): void {
    for (const path of paths) {
      this.#written.delete(path);
      this.#written.add(path);
      this.#untold.push(path);
    }
    for (const path of this.#written) if (this.#written.size > MOST_REMEMBERED) this.#written.delete(path);
    this.#untold = this.#untold.slice(-MOST_REMEMBERED);
    this.#lastWriteAt = performance.now();
  }

  /** After a command, nobody knows which files changed. */
  mayHaveChanged(): void {
    this.#watchersDoneAt = performance.now() + WATCHER_MS;
    this.version++;
  }

  /** Gives the services every change so far. */
  async catchUp(signal: AbortSignal): Promise<void> {
    const written = [...new Set(this.#untold.splice(0))];
    // A document tells a service nothing of a file that is gone, or of a project's settings.
    if (written.some((path) => stampOf(path) === "missing" || /\.(json|toml|mod|ya?ml)$/.test(path))) {
      this.#watchersDoneAt = Math.max(this.#watchersDoneAt, this.#lastWriteAt + WATCHER_MS);
    }
    await pause(this.#watchersDoneAt - performance.now(), signal);
    const suspects = [...new Set([...written, ...fileDocuments().map(pathOf)])];
    await this.confirm(suspects, "recent", signal).catch(() => signal.throwIfAborted());
  }

  isKnown(path: string): boolean {
    return this.#stamps.get(path) === stampOf(path);
  }

  /** Gives true if the services already had these files as they are now. Otherwise they do now. */
  async confirm(paths: readonly string[], which: "recent" | "all", signal: AbortSignal): Promise<boolean> {
    const unsure = paths.filter((path) => {
      const stamp = stampOf(path);
      return stamp !== "missing" && this.#stamps.get(path) !== stamp && (which === "all" || isRecent(path));
    });
    const failures: unknown[] = [];
    for (let from = 0; from < unsure.length; from += DOCUMENTS_AT_ONCE) {
      const batch = unsure.slice(from, from + DOCUMENTS_AT_ONCE);
      await Promise.all(batch.map((path) => this.open(path, signal).catch((error: unknown) => failures.push(error))));
      signal.throwIfAborted();
    }
    if (failures.length > 0) throw failures[0];
    return unsure.length === 0;
  }

  /** The file's document, once that has the latest text. It opens no tab. */
  async open(path: string, signal: AbortSignal): Promise<vscode.TextDocument> {
    const name = vscode.workspace.asRelativePath(uriOf(path));
    const stamp = stampOf(path);
    const document = await openDocument(path, name, signal);
    if (this.#stamps.get(path) === stamp) return document;

    let checked: { state: string; current: boolean } | undefined;
    const isCurrent = (): boolean => {
      const state = `${document.version} ${stampOf(path)}`;
      if (checked?.state !== state) checked = { state, current: matchesFile(document, path) };
      return checked.current || document.isClosed;
    };
    if (!(await until(isCurrent, RELOAD_MS, signal))) {
      const message = `The editor has not noticed that ${name} changed on disk, so answers would be stale. Call again.`;
      throw new CodeModeError("conflict", message);
    }
    if (document.isClosed) return this.open(path, signal);
    if (this.#stamps.size > MOST_REMEMBERED) this.#stamps.clear();
    this.#stamps.set(path, stampOf(path));
    this.version++;
    return document;
  }
}

async function openDocument(path: string, name: string, signal: AbortSignal): Promise<vscode.TextDocument> {
  try {
    if (!documentAt(path)?.isDirty) requireFile(statSync(path), "open", name);
  } catch (error) {
    cannot("open", name)(error);
  }
  return answered(vscode.workspace.openTextDocument(uriOf(path)), signal).catch((error: unknown) => {
    signal.throwIfAborted();
    throw new CodeModeError("tool_failed", `The editor cannot open ${name} as text: ${messageOf(error)}`);
  });
}

function matchesFile(document: vscode.TextDocument, path: string): boolean {
  // Tools write only UTF-8, so a file in another encoding is left to the watcher.
  if (document.isDirty || !document.encoding.startsWith("utf8")) return true;
  return sameLines(document.getText(), diskText(path));
}

/** As `read_file` would give it, but for its line ends. Undefined for a file that does not exist. */
export function currentText(path: string): string | undefined {
  const document = documentAt(path);
  if (document?.isDirty) return document.getText();
  return stampOf(path) === "missing" ? undefined : diskText(path);
}
