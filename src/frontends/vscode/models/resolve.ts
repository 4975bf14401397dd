import type * as vscode from "vscode";
import { CodeModeError } from "../../../base/errors.ts";
import type { Model } from "../../../models/model.ts";
import { parseModelId, resolveSdkModel } from "../../../models/providers.ts";
import { providerAccess } from "./access.ts";
import { EDITOR_PROVIDER, resolveEditorModel } from "./editor-model.ts";

export async function resolveModel(id: string, secrets: vscode.SecretStorage): Promise<Model> {
  if (id.trim() === "") throw new CodeModeError("no_model", "No model is chosen yet. Choose one, then send again.");
  const parsed = parseModelId(id);
  if (parsed?.provider === EDITOR_PROVIDER) return resolveEditorModel(`${EDITOR_PROVIDER}/${parsed.name}`);
  return resolveSdkModel(id, providerAccess(secrets));
}
