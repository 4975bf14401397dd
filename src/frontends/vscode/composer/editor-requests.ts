import * as vscode from "vscode";
import { parseInput } from "../../../base/errors.ts";
import {
  type Choice,
  EDITOR_REQUESTS,
  type EditorAnswers,
  type EditorMethod,
  type EditorParams,
} from "../../../protocol/app/editor-requests.ts";
import { ripgrepIn } from "../../../tools/files/ripgrep.ts";
import { chooseFolder } from "../folders.ts";
import { confirm, withoutIcons } from "../messages.ts";
import { scratchFolder } from "../scratch-cell.ts";
import { Attachments } from "./attachments.ts";
import { DraftImages } from "./draft-images.ts";
import { Suggestions } from "./suggestions.ts";

type Handlers = {
  [Method in EditorMethod]: (params: EditorParams<Method>) => EditorAnswers[Method] | Promise<EditorAnswers[Method]>;
};

async function pick(title: string, choices: Choice[]): Promise<number | null> {
  const items = choices.flatMap(({ label, detail, chosen, heading }, index) => [
    ...(heading ? [{ label: heading, kind: vscode.QuickPickItemKind.Separator, index }] : []),
    { label: `$(${chosen ? "check" : "blank"}) ${withoutIcons(label)}`, description: withoutIcons(detail), index },
  ]);
  // The view that was just clicked may still be taking the focus.
  return (await vscode.window.showQuickPick(items, { placeHolder: title, ignoreFocusOut: true }))?.index ?? null;
}

/** Answers what the sidebar's page asks of the editor. */
export class Answers {
  readonly images: DraftImages;
  readonly attachments: Attachments;
  readonly #handlers: Handlers;

  /** `hidden` is as for the gate. */
  constructor(context: vscode.ExtensionContext, hidden: readonly string[]) {
    this.images = new DraftImages(vscode.Uri.joinPath(context.globalStorageUri, "draft-images").fsPath);
    this.attachments = new Attachments(this.images, hidden, scratchFolder(context.globalStorageUri));
    const ripgrep = ripgrepIn(context.asAbsolutePath("dist/bin"));
    const suggestions = new Suggestions(this.attachments, ripgrep);
    this.#handlers = {
      chooseFolder,
      findFiles: ({ query }) => suggestions.files(query),
      findSymbols: ({ query }) => suggestions.symbols(query),
      takeSelection: () => this.attachments.selection(),
      keepImage: ({ url }) => this.images.keep(url),
      readAttachments: ({ cwd, attachments }) =>
        Promise.all(attachments.map((each) => this.attachments.read(cwd, each))),
      pick: ({ title, choices }) => pick(title, choices),
      confirm: ({ question, detail, button }) => confirm(question, detail, button),
    };
  }

  async answer<Method extends EditorMethod>(method: Method, params: unknown): Promise<unknown> {
    return this.#handlers[method](parseInput(EDITOR_REQUESTS[method], params, method) as EditorParams<Method>);
  }
}
