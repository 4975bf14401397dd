import { basename, isAbsolute } from "node:path";
import * as vscode from "vscode";
import { CodeModeError, invalid } from "../../../base/errors.ts";
import { codeModeHome } from "../../../os/home.ts";
import { displayPath } from "../../../os/paths.ts";
import { FilePolicy } from "../../../policy/file-policy.ts";
import { type Attachment, formatAttachment } from "../../../protocol/app/attachments.ts";
import type { UserContent } from "../../../protocol/content.ts";
import { contains } from "../../../sandbox/boundaries.ts";
import { pathOf, realPathOf, uriOf } from "../documents.ts";
import { diskFolders } from "../folders.ts";
import type { DraftImages } from "./draft-images.ts";

/** About 25,000 tokens. The model reads a longer file with its tools, a part at a time. */
const MAX_LENGTH = 100_000;
const MAX_FILE_BYTES = 5_000_000;
const MAX_PROBLEMS = 200;

type Lines = [first: number, last: number];

/** A range that ends at the start of a line does not hold that line. */
export function linesOf({ start, end }: vscode.Range): Lines {
  return [start.line + 1, Math.max(start.line + 1, end.character === 0 ? end.line : end.line + 1)];
}

function placeOf(path: string, lines?: Lines): string {
  return lines ? `${path}:${[...new Set(lines)].join("-")}` : path;
}

export function selectionLabel(editor = vscode.window.activeTextEditor): string | null {
  if (!editor || editor.selection.isEmpty) return null;
  return placeOf(basename(editor.document.fileName), linesOf(editor.selection));
}

/** Turns files, selections and problems into pieces of a message. It refuses any file that policy counts as private. */
export class Attachments {
  readonly #images: DraftImages;
  readonly #hidden: readonly string[];
  readonly #scratch: string;
  readonly #privatePaths: () => readonly string[];
  readonly #policies = new Map<string, FilePolicy>();

  /** `scratch` is the folder of the person's scratch cells. They can be attached, although it is inside `hidden`. */
  constructor(images: DraftImages, hidden: readonly string[], scratch: string, privatePaths: () => readonly string[]) {
    this.#privatePaths = privatePaths;
    this.#scratch = scratch;
    this.#images = images;
    this.#hidden = hidden;
  }

  isPrivate(uri: vscode.Uri): boolean {
    const folder = (uri.scheme === "file" && vscode.workspace.getWorkspaceFolder(uri)) || diskFolders()[0];
    const home = realPathOf(vscode.Uri.file(codeModeHome()));
    const workspace = folder ? pathOf(folder) : home;
    const policy =
      this.#policies.get(workspace) ??
      new FilePolicy({ workspace, home, hidden: this.#hidden }, undefined, this.#privatePaths);
    this.#policies.set(workspace, policy);
    const path = realPathOf(uri);
    return !contains(this.#scratch, path) && policy.isPrivate(path);
  }

  file(uri: vscode.Uri): Attachment {
    this.#refusePrivate(uri);
    return { kind: "file", label: basename(uri.fsPath), path: realPathOf(uri) };
  }

  selection(): Attachment {
    const editor = vscode.window.activeTextEditor;
    const label = selectionLabel(editor);
    if (!editor || !label) throw invalid("Select some text in an editor, then attach it.");
    const { document, selection } = editor;
    // The path of a diff's side is that of its file, so an old `.env` is refused too.
    const path = isAbsolute(document.fileName) ? pathOf(document) : document.fileName;
    if (isAbsolute(path)) this.#refusePrivate(document.uri);
    const text = document.getText(selection);
    if (text.length > MAX_LENGTH) {
      const advice = "A selection holds at most 100,000 characters. Select less, or attach the file.";
      throw new CodeModeError("limit_exceeded", advice);
    }
    return { kind: "excerpt", label, path, lines: linesOf(selection), text };
  }

  async read(cwd: string, attachment: Attachment): Promise<UserContent> {
    if (attachment.kind === "image") return { type: "image", url: await this.#images.read(attachment) };
    if (attachment.kind === "problems")
      return { type: "text", text: formatAttachment("Problems", this.#problems(cwd)) };
    const { path, lines } = attachment;
    const body = attachment.kind === "excerpt" ? attachment.text : await this.#readFile(path, lines);
    const name = placeOf(contains(cwd, path) ? displayPath(cwd, path) || "." : path, lines);
    return { type: "text", text: formatAttachment(name, body) };
  }

  /** Includes unsaved text, so that the model gets what the person sees. */
  async #readFile(path: string, lines?: Lines): Promise<string> {
    const uri = uriOf(path);
    this.#refusePrivate(uri);
    const { size, type } = await vscode.workspace.fs.stat(uri).then(undefined, () => {
      throw new CodeModeError("not_found", `${basename(path)} no longer exists. Remove it from the message.`);
    });
    if (type & vscode.FileType.Directory) return "(A folder. List it with your tools.)";
    const readable = type & vscode.FileType.File && size <= MAX_FILE_BYTES;
    const document = readable ? await vscode.workspace.openTextDocument(uri).then(undefined, () => {}) : undefined;
    const text = document?.getText(lines && new vscode.Range(lines[0] - 1, 0, lines[1], 0));
    return text !== undefined && text.length <= MAX_LENGTH ? text : "(Too long, or not text. Read it with your tools.)";
  }

  #problems(cwd: string): string {
    const [errors, warnings]: [string[], string[]] = [[], []];
    for (const [uri, diagnostics] of vscode.languages.getDiagnostics()) {
      if (uri.scheme !== "file" || diagnostics.length === 0 || !vscode.workspace.getWorkspaceFolder(uri)) continue;
      if (this.isPrivate(uri)) continue;
      const path = displayPath(cwd, realPathOf(uri));
      for (const { severity, range, message } of diagnostics) {
        const place = `${path}:${range.start.line + 1}:${range.start.character + 1}`;
        if (severity === vscode.DiagnosticSeverity.Error) errors.push(`${place} error: ${message}`);
        if (severity === vscode.DiagnosticSeverity.Warning) warnings.push(`${place} warning: ${message}`);
      }
    }
    const all = [...errors, ...warnings];
    let room = MAX_LENGTH;
    const rows = all.slice(0, MAX_PROBLEMS).filter((row) => (room -= row.length) >= 0);
    if (all.length > rows.length) rows.push(`(and ${all.length - rows.length} more)`);
    return rows.join("\n") || "(The editor shows no errors or warnings. It may check only open files.)";
  }

  #refusePrivate(uri: vscode.Uri): void {
    if (!this.isPrivate(uri)) return;
    const remedy = "Name it in your message instead: the model then has to ask you before it reads it.";
    throw new CodeModeError("denied", `${basename(uri.fsPath)} may hold secrets, so it cannot be attached. ${remedy}`);
  }
}
