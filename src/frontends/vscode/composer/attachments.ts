import { basename, isAbsolute } from "node:path";
import * as vscode from "vscode";
import { CodeModeError, codeOf, invalid } from "../../../base/errors.ts";
import { cannot } from "../../../os/file-errors.ts";
import { codeModeHome } from "../../../os/home.ts";
import { contains, displayPath } from "../../../os/paths.ts";
import { FilePolicy } from "../../../policy/file-policy.ts";
import { type Attachment, formatAttachment } from "../../../protocol/app/attachments.ts";
import type { UserContent } from "../../../protocol/content.ts";
import { readImage } from "../../../tools/files/view-image.ts";
import { documentAt, pathOf, realPathOf, uriOf } from "../documents.ts";
import { diskFolders } from "../folders.ts";
import type { LanguageServices } from "../tools/services.ts";
import type { DraftImages } from "./draft-images.ts";
import { endsOfFile, endsOfText, type FileForm, FORM_NOTES, formOf, MAX_LENGTH } from "./file-forms.ts";
import { findSymbol } from "./symbols.ts";

const MAX_PROBLEMS = 200;
/** Long enough for a language service to start. */
const READ_MS = 60_000;

type Lines = [first: number, last: number];

/** A range that ends at the start of a line does not hold that line. */
function linesOf({ start, end }: vscode.Range): Lines {
  return [start.line + 1, Math.max(start.line + 1, end.character === 0 ? end.line : end.line + 1)];
}

function placeOf(path: string, lines?: Lines): string {
  return lines ? `${path}:${[...new Set(lines)].join("-")}` : path;
}

export function selectionLabel(editor = vscode.window.activeTextEditor): string | null {
  if (!editor || editor.selection.isEmpty) return null;
  return placeOf(basename(editor.document.fileName), linesOf(editor.selection));
}

interface AttachmentsOptions {
  images: DraftImages;
  services: LanguageServices;
  hidden: readonly string[];
  /** The folder of the person's scratch cells. They can be attached, although it is inside `hidden`. */
  scratch: string;
  privatePaths: () => readonly string[];
}

/** A file's or a symbol's text, or the part that fits. */
interface Part {
  body: string;
  form: FileForm;
  lines?: Lines;
}

const fitted = (text: string): Part =>
  text.length > MAX_LENGTH ? { body: endsOfText(text), form: "long" } : { body: text, form: "text" };

/** Includes unsaved text, so that the model gets what the person sees. */
async function readFile(path: string, form: Exclude<FileForm, "image">): Promise<Part> {
  if (form === "folder") return { body: "(A folder. List it with your tools.)", form };
  if (form === "long" && !documentAt(path)?.isDirty) return { body: await endsOfFile(path), form };
  const document =
    form === "binary" ? undefined : await vscode.workspace.openTextDocument(uriOf(path)).then(undefined, () => {});
  return document ? fitted(document.getText()) : { body: "(Not text. Read it with your tools.)", form: "binary" };
}

/** Turns files, selections and problems into pieces of a message. It refuses any file that policy counts as private. */
export class Attachments {
  readonly #options: AttachmentsOptions;
  readonly #policies = new Map<string, FilePolicy>();

  constructor(options: AttachmentsOptions) {
    this.#options = options;
  }

  isPrivate(uri: vscode.Uri): boolean {
    const { hidden, scratch, privatePaths } = this.#options;
    const folder = (uri.scheme === "file" && vscode.workspace.getWorkspaceFolder(uri)) || diskFolders()[0];
    const home = realPathOf(vscode.Uri.file(codeModeHome()));
    const workspace = folder ? pathOf(folder) : home;
    const policy =
      this.#policies.get(workspace) ?? new FilePolicy({ workspace, home, hidden }, undefined, privatePaths);
    this.#policies.set(workspace, policy);
    const path = realPathOf(uri);
    return !contains(scratch, path) && policy.isPrivate(path);
  }

  async file(uri: vscode.Uri): Promise<Attachment> {
    this.#refusePrivate(uri);
    const path = realPathOf(uri);
    // A file that cannot be read is reported when the message is sent.
    const form = await formOf(path).catch((): FileForm => "text");
    return { kind: "file", label: basename(uri.fsPath), path, note: FORM_NOTES[form] };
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
    if (attachment.kind === "image") return { type: "image", url: await this.#options.images.read(attachment) };
    if (attachment.kind === "problems")
      return { type: "text", text: formatAttachment("Problems", this.#problems(cwd)) };
    const { path, label } = attachment;
    const piece = ({ body, form, lines }: Part): UserContent => {
      const place = placeOf(contains(cwd, path) ? displayPath(cwd, path) || "." : path, lines);
      return {
        type: "text",
        text: formatAttachment(FORM_NOTES[form] ? `${place} (${FORM_NOTES[form]})` : place, body),
      };
    };
    if (attachment.kind === "excerpt") return piece({ body: attachment.text, form: "text", lines: attachment.lines });

    this.#refusePrivate(uriOf(path));
    const form = await formOf(path).catch((error: unknown) => {
      if (codeOf(error) !== "ENOENT") return cannot("read", label)(error);
      throw new CodeModeError("not_found", `${basename(path)} no longer exists. Remove it from the message.`);
    });
    const signal = AbortSignal.timeout(READ_MS);
    if (form === "image") return { type: "image", url: await readImage(path, label, signal) };
    if (attachment.kind === "file") return piece(await readFile(path, form));
    const { text, lines } = await findSymbol(this.#options.services, attachment, signal);
    return piece({ ...fitted(text), lines });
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
