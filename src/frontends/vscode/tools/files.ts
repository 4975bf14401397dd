import { statSync } from "node:fs";
import { readFile } from "node:fs/promises";
import * as vscode from "vscode";
import { CodeModeError, messageOf } from "../../../base/errors.ts";
import { cannot, requireFile } from "../../../os/file-errors.ts";
import { stampOf } from "../../../os/stamp.ts";
import type { Buffers } from "../../../tools/edits/buffers.ts";
import { textOf } from "../../../tools/edits/encoding.ts";
import { sameLines } from "../../../tools/edits/file-edit.ts";
import { ABSENT, readState } from "../../../tools/edits/file-state.ts";
import { documentAt, fileDocuments, pathOf, uriOf } from "../documents.ts";
import { withTimeout, pause, until } from "./waiting.ts";

/** How long to wait for file watchers, for changes that a service can learn of in no other way. */
const WATCHER_MS = 700;
/** A file that changed longer ago than this has surely been reported. */
const RECENT_MS = 5000;
const REPORT_MS = 3000;
const RELOAD_MS = 10_000;
const MAX_REMEMBERED = 20_000;
/** The editor keeps only some 50 documents that have no tab. */
export const DOCUMENTS_AT_ONCE = 30;

/** Differs whenever the text that a tool would read does. */
function textStampOf(path: string): string {
  const document = documentAt(path);
  return document?.isDirty ? `unsaved ${document.version}` : stampOf(statSync(path, { throwIfNoEntry: false }));
}

const changedAt = (path: string): number => statSync(path, { throwIfNoEntry: false })?.ctimeMs ?? 0;
const isRecent = (path: string): boolean => Date.now() - changedAt(path) < RECENT_MS;

/**
 * Keeps language services up to date with changed files. A service learns of a change late, from a file watcher, and
 * meanwhile answers from the old text. Opening the file as a document gives it the new text at once.
 */
export class ServiceFiles implements vscode.Disposable {
  /** The stamp of each file when its service was last known to have it. */
  readonly #stamps = new Map<string, string>();
  readonly #written = new Set<string>();
  /** Written since the last `catchUp`. */
  #unsynced: string[] = [];
  /** When the editor's watcher last reported each file, by the name that the editor knows it by. */
  readonly #reportedAt = new Map<string, number>();
  /** The stamps of files that were not opened, because the watcher has reported them to the services. */
  #leftToWatchers = new Map<string, string>();
  readonly #watcher = this.#watch();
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
      this.#unsynced.push(path);
    }
    for (const path of this.#written) if (this.#written.size > MAX_REMEMBERED) this.#written.delete(path);
    this.#unsynced = this.#unsynced.slice(-MAX_REMEMBERED);
    this.#lastWriteAt = performance.now();
  }

  /** Call when unknown files may have changed, as after a command. The next request then waits for the watchers. */
  mayHaveChanged(): void {
    this.#watchersDoneAt = performance.now() + WATCHER_MS;
    this.version++;
  }

  dispose(): void {
    this.#watcher.dispose();
  }

  /** Gives the services every change so far. */
  async catchUp(signal: AbortSignal): Promise<void> {
    const written = [...new Set(this.#unsynced)];
    const synced = this.#unsynced.length;
    if (written.length > DOCUMENTS_AT_ONCE) await this.#awaitWatchers(written, signal);
    // Opening a document cannot tell a service of a deleted file, or of a project's changed settings.
    if (written.some((path) => textStampOf(path) === "missing" || /\.(json|toml|mod|ya?ml)$/.test(path))) {
      this.#watchersDoneAt = Math.max(this.#watchersDoneAt, this.#lastWriteAt + WATCHER_MS);
    }
    await pause(this.#watchersDoneAt - performance.now(), signal);
    const suspects = [...new Set([...written, ...fileDocuments().map(pathOf)])];
    await this.confirm(suspects, "recent", signal).catch(() => signal.throwIfAborted());
    this.#unsynced.splice(0, synced);
  }

  #watch(): vscode.Disposable {
    const watcher = vscode.workspace.createFileSystemWatcher("**/*", false, false, true);
    const reported = ({ fsPath }: vscode.Uri): void => {
      if (this.#reportedAt.size > MAX_REMEMBERED) this.#reportedAt.clear();
      this.#reportedAt.set(fsPath, Date.now());
    };
    return vscode.Disposable.from(watcher, watcher.onDidChange(reported), watcher.onDidCreate(reported));
  }

  /** Opening hundreds of documents is slow. Once our watcher has reported a file, the services hear of it too. */
  async #awaitWatchers(paths: readonly string[], signal: AbortSignal): Promise<void> {
    const recent = paths.filter((path) => !documentAt(path) && isRecent(path));
    const files = recent.map((path) => ({
      path,
      name: uriOf(path).fsPath,
      stamp: textStampOf(path),
      at: changedAt(path),
    }));
    const isReported = ({ name, at }: (typeof files)[number]): boolean => (this.#reportedAt.get(name) ?? 0) >= at;
    await until(() => files.every(isReported), REPORT_MS, signal);
    this.#leftToWatchers = new Map(files.filter(isReported).map(({ path, stamp }) => [path, stamp]));
    this.mayHaveChanged();
  }

  #mayBeStale(path: string, stamp: string): boolean {
    return isRecent(path) && (this.#leftToWatchers.get(path) !== stamp || documentAt(path) !== undefined);
  }

  /** Whether the services can be trusted to have this file as it is now. */
  isSettled(path: string): boolean {
    const stamp = textStampOf(path);
    return stamp !== "missing" && (this.#stamps.get(path) === stamp || !this.#mayBeStale(path, stamp));
  }

  /** Gives the services the current text of these files. Returns whether they already had it. */
  async confirm(paths: readonly string[], which: "recent" | "all", signal: AbortSignal): Promise<boolean> {
    const unsure = paths.filter((path) => {
      const stamp = textStampOf(path);
      return (
        stamp !== "missing" && this.#stamps.get(path) !== stamp && (which === "all" || this.#mayBeStale(path, stamp))
      );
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
    const stamp = textStampOf(path);
    const document = await openDocument(path, name, signal);
    if (this.#stamps.get(path) === stamp) return document;

    let checked: { state: string; stamp: string; current: boolean } | undefined;
    const isCurrent = async (): Promise<boolean> => {
      const now = textStampOf(path);
      const state = `${document.version} ${now}`;
      if (checked?.state !== state) checked = { state, stamp: now, current: await matchesFile(document, path) };
      return checked.current || document.isClosed;
    };
    if (!(await until(isCurrent, RELOAD_MS, signal))) {
      const message = `The editor has not noticed that ${name} changed on disk, so answers would be stale. Call again.`;
      throw new CodeModeError("conflict", message);
    }
    if (document.isClosed) return this.open(path, signal);
    if (this.#stamps.size > MAX_REMEMBERED) this.#stamps.clear();
    this.#stamps.set(path, checked?.stamp ?? stamp);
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
  return withTimeout(vscode.workspace.openTextDocument(uriOf(path)), signal).catch((error: unknown) => {
    signal.throwIfAborted();
    throw new CodeModeError("tool_failed", `The editor cannot open ${name} as text: ${messageOf(error)}`);
  });
}

async function matchesFile(document: vscode.TextDocument, path: string): Promise<boolean> {
  if (document.isDirty) return true;
  const { encoding } = document;
  const bytes = await readFile(path).catch(cannot("open", path));
  const text = encoding.startsWith("utf8")
    ? new TextDecoder().decode(bytes)
    : await vscode.workspace.decode(bytes, { encoding });
  return sameLines(document.getText(), text);
}

/** As `read_file` would give it. Undefined for a file that is missing or is not text. */
export async function currentText(path: string, buffers: Buffers | undefined): Promise<string | undefined> {
  const state = await readState(path, path, buffers).catch(() => ABSENT);
  return state.type === "absent" ? undefined : textOf(path, state, buffers);
}
