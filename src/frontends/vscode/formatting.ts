// VS Code formats a file before it tells extensions of the save, and does not say who made a change.

import { readFileSync } from "node:fs";
import * as vscode from "vscode";
import { attempt } from "../../base/errors.ts";
import type { FormattedSave } from "../../tools/edits/buffers.ts";
import { contentOf, type FileState } from "../../tools/edits/file-state.ts";
import { pathOf } from "./documents.ts";

/** A change that comes longer than this before its save may be the person's. */
const BEFORE_SAVE_MS = 400;

const withoutLayout = (bytes: Buffer): string => bytes.toString().replace(/[\s;,'"()]+/g, "");

const bytesOf = (document: vscode.TextDocument): Buffer | undefined => attempt(() => readFileSync(document.uri.fsPath));

/** Detects saves that only formatted: the changes came just before the save, untyped, and altered only layout. */
export class FormatOnSaveDetector {
  /** When a document first came to differ from the disk, or from the text that a tool left in it. */
  readonly #changedAt = new WeakMap<vscode.TextDocument, number>();
  readonly #leftByTool = new WeakMap<vscode.TextDocument, string>();

  edited(document: vscode.TextDocument, text: string): void {
    if (document.getText() !== text) return;
    this.#changedAt.delete(document);
    this.#leftByTool.set(document, text);
  }

  watch(listener: (save: FormattedSave) => void): vscode.Disposable {
    const unformatted = new WeakMap<vscode.TextDocument, FileState | undefined>();
    return vscode.Disposable.from(
      vscode.workspace.onDidChangeTextDocument(({ document }) => this.#changed(document)),
      vscode.window.onDidChangeTextEditorSelection(({ kind, textEditor: { document } }) => {
        const isTyped = kind === vscode.TextEditorSelectionChangeKind.Keyboard && this.#changedAt.has(document);
        if (isTyped) this.#changedAt.set(document, -Infinity);
      }),
      vscode.workspace.onWillSaveTextDocument(({ document, reason }) => {
        const formats = document.uri.scheme === "file" && reason !== vscode.TextDocumentSaveReason.AfterDelay;
        unformatted.set(document, formats ? this.#beforeFormatting(document) : undefined);
      }),
      vscode.workspace.onDidSaveTextDocument((document) => {
        const before = unformatted.get(document);
        const saved = before && bytesOf(document);
        unformatted.delete(document);
        if (saved && withoutLayout(saved) === withoutLayout(contentOf(before)))
          listener({ path: pathOf(document), before, saved });
      }),
    );
  }

  #changed(document: vscode.TextDocument): void {
    if (!document.isDirty) {
      this.#changedAt.delete(document);
      this.#leftByTool.delete(document);
    } else if (!this.#changedAt.has(document)) {
      this.#changedAt.set(document, performance.now());
    }
  }

  #beforeFormatting(document: vscode.TextDocument): FileState | undefined {
    if (performance.now() - (this.#changedAt.get(document) ?? -Infinity) > BEFORE_SAVE_MS) return undefined;
    const text = this.#leftByTool.get(document);
    if (text !== undefined) return { type: "buffer", text };
    const bytes = bytesOf(document);
    return bytes && { type: "file", bytes, mode: undefined };
  }
}
