import { setTimeout as sleep } from "node:timers/promises";
import * as vscode from "vscode";
import { resolveEntry } from "../../os/paths.ts";
import type { Buffers } from "../../tools/edits/buffers.ts";
import { realPathOf } from "./documents.ts";

type Claim = Parameters<Buffers["watchSaves"]>[0];

/** VS Code gives all extensions together 1.5 s before a save, and stops asking one that is often late. */
const MAX_DELAY_MS = 500;
/** VS Code has no event for a write that failed or was cancelled, so its claim ends after this long. */
const MAX_CLAIM_MS = 10_000;

/** A write that the editor is about to make. */
interface Announced {
  /** Settles once every listener has claimed the paths, or has failed to. */
  claimed: Promise<unknown>;
  release(): void;
}

const onDisk = (uris: readonly vscode.Uri[]): vscode.Uri[] => uris.filter(({ scheme }) => scheme === "file");
const savedPaths = (uri: vscode.Uri): string[] => onDisk([uri]).map(realPathOf);
/** A save goes through a symbolic link, but the Explorer renames or deletes the link itself. */
const entryPaths = (uris: readonly vscode.Uri[]): string[] =>
  onDisk(uris).map(({ fsPath }) => resolveEntry("/", fsPath));
const renamedPaths = ({ files }: vscode.FileRenameEvent): string[] =>
  entryPaths(files.flatMap(({ oldUri, newUri }) => [oldUri, newUri]));

/** Tells its listeners when the person saves, creates, renames or deletes a file in the editor. */
export class SaveWatcher {
  readonly #claims = new Set<Claim>();
  /** By their paths, which is all that a write's two events have in common. */
  readonly #announced = new Map<string, Announced>();
  readonly #ours = new Set<vscode.TextDocument>();
  #events: vscode.Disposable | undefined;

  watch(claim: Claim): vscode.Disposable {
    this.#claims.add(claim);
    this.#events ??= this.#listen();
    return new vscode.Disposable(() => {
      this.#claims.delete(claim);
      if (this.#claims.size > 0) return;
      this.#events?.dispose();
      this.#events = undefined;
      for (const write of this.#announced.values()) write.release();
    });
  }

  /** Saves a document for the agent, so the listeners are not told. */
  async save(document: vscode.TextDocument): Promise<boolean> {
    this.#ours.add(document);
    try {
      return await document.save();
    } finally {
      this.#ours.delete(document);
    }
  }

  #listen(): vscode.Disposable {
    const { workspace } = vscode;
    const theirs = (document: vscode.TextDocument): string[] =>
      this.#ours.has(document) ? [] : savedPaths(document.uri);
    return vscode.Disposable.from(
      workspace.onWillSaveTextDocument((event) => event.waitUntil(this.#before(theirs(event.document)))),
      workspace.onDidSaveTextDocument((document) => this.#after(theirs(document))),
      workspace.onWillSaveNotebookDocument((event) => event.waitUntil(this.#before(savedPaths(event.notebook.uri)))),
      workspace.onDidSaveNotebookDocument(({ uri }) => this.#after(savedPaths(uri))),
      workspace.onWillCreateFiles((event) => event.waitUntil(this.#before(entryPaths(event.files)))),
      workspace.onDidCreateFiles(({ files }) => this.#after(entryPaths(files))),
      workspace.onWillDeleteFiles((event) => event.waitUntil(this.#before(entryPaths(event.files)))),
      workspace.onDidDeleteFiles(({ files }) => this.#after(entryPaths(files))),
      workspace.onWillRenameFiles((event) => event.waitUntil(this.#before(renamedPaths(event)))),
      workspace.onDidRenameFiles((event) => this.#after(renamedPaths(event))),
    );
  }

  async #before(paths: readonly string[]): Promise<void> {
    if (paths.length > 0) await Promise.race([this.#announce(paths).claimed, sleep(MAX_DELAY_MS)]);
  }

  /** Save As and Save without Formatting have no event beforehand, so their paths are claimed late. */
  #after(paths: readonly string[]): void {
    if (paths.length > 0) (this.#announced.get(paths.join("\0")) ?? this.#announce(paths, true)).release();
  }

  #announce(paths: readonly string[], isLate = false): Announced {
    const key = paths.join("\0");
    this.#announced.get(key)?.release();
    const claims = Array.from(this.#claims, async (claim) => claim(paths, isLate));
    const release = (): void => {
      clearTimeout(timer);
      this.#announced.delete(key);
      void Promise.allSettled(claims.map(async (claim) => (await claim)()));
    };
    const timer = setTimeout(release, MAX_CLAIM_MS);
    const write = { claimed: Promise.allSettled(claims), release };
    this.#announced.set(key, write);
    return write;
  }
}
