import * as vscode from "vscode";
import { parseInput } from "../../../base/errors.ts";
import type { AppClient } from "../../../protocol/app/client.ts";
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
import { selectModel } from "../models/select-model.ts";
import { pickOne } from "../quick-input.ts";
import type { ChangeReview } from "../review/review.ts";
import { saveAsTool } from "../saved-cells.ts";
import type { Attachments } from "./attachments.ts";
import type { DraftImages } from "./draft-images.ts";
import { suggestFiles, suggestSymbols } from "./suggestions.ts";

type Handlers = {
  [Method in EditorMethod]: (params: EditorParams<Method>) => EditorAnswers[Method] | Promise<EditorAnswers[Method]>;
};

async function pick(title: string, choices: Choice[]): Promise<number | null> {
  const items = choices.flatMap(({ label, detail, chosen, heading }, index) => [
    ...(heading ? [{ label: heading, kind: vscode.QuickPickItemKind.Separator, index }] : []),
    { label: `$(${chosen ? "check" : "blank"}) ${withoutIcons(label)}`, description: withoutIcons(detail), index },
  ]);
  return (await pickOne(items, { placeHolder: title }))?.index ?? null;
}

export type EditorRequestHandler = (method: EditorMethod, params: unknown) => Promise<unknown>;

interface EditorRequestParts {
  attachments: Attachments;
  images: DraftImages;
  binDir: string;
  changes: ChangeReview;
  secrets: vscode.SecretStorage;
  client: AppClient;
}

/** Serves the requests that the sidebar's page makes of the editor. */
export function editorRequestHandler(parts: EditorRequestParts): EditorRequestHandler {
  const { attachments, images, binDir, changes, secrets, client } = parts;
  let latestSearch = new AbortController();
  const handlers: Handlers = {
    chooseFolder,
    findFiles({ query }) {
      latestSearch.abort();
      latestSearch = new AbortController();
      return suggestFiles(query, attachments, ripgrepIn(binDir), latestSearch.signal);
    },
    findSymbols: ({ query }) => suggestSymbols(query, attachments),
    takeSelection: () => attachments.selection(),
    selectModel: () => selectModel(secrets),
    keepImage: ({ url }) => images.keep(url),
    readAttachments: ({ cwd, attachments: given }) => Promise.all(given.map((each) => attachments.read(cwd, each))),
    pick: ({ title, choices }) => pick(title, choices),
    confirm: ({ question, detail, button }) => confirm(question, detail, button),
    saveAsTool: ({ cwd, source }) => saveAsTool(client, cwd, source),
    restoreFiles: ({ threadId, turnId }) => changes.restore(threadId, turnId),
  };
  return async <Method extends EditorMethod>(method: Method, params: unknown) =>
    handlers[method](parseInput(EDITOR_REQUESTS[method], params, method) as EditorParams<Method>);
}
