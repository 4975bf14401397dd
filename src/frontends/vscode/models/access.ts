import type * as vscode from "vscode";
import { CodeModeError } from "../../../base/errors.ts";
import type { ProviderAccess } from "../../../models/access.ts";
import type { Model } from "../../../models/model.ts";
import type { ProviderId } from "../../../models/provider-list.ts";
import { parseModelId, resolveSdkModel } from "../../../models/providers.ts";
import { readUserSetting } from "../settings.ts";
import { EDITOR_PROVIDER, resolveEditorModel } from "./editor-model.ts";

export const secretName = (provider: ProviderId): string => `apiKey.${provider}`;
export const headersName = (provider: ProviderId): string => `headers.${provider}`;
export const baseUrlSetting = (provider: ProviderId): string => `baseUrl.${provider}`;

export function chosenModel(): string {
  const setting = readUserSetting("model");
  return typeof setting === "string" ? setting : "";
}

/** Keys and headers from SecretStorage and endpoints from the user's settings, read anew for each turn. */
export function providerAccess(secrets: vscode.SecretStorage): ProviderAccess {
  return {
    apiKey: async (provider) => secrets.get(secretName(provider)),
    headers: async (provider) => secrets.get(headersName(provider)),
    baseUrl(provider) {
      const value = readUserSetting(baseUrlSetting(provider)) ?? "";
      // A value of another type must be refused as a URL. Dropped, it would send the request to the default endpoint.
      return typeof value === "string" ? value : JSON.stringify(value);
    },
  };
}

export async function resolveModel(id: string, secrets: vscode.SecretStorage): Promise<Model> {
  if (id.trim() === "") throw new CodeModeError("no_model", "No model is chosen yet. Choose one, then send again.");
  const parsed = parseModelId(id);
  if (parsed?.provider === EDITOR_PROVIDER) return resolveEditorModel(`${EDITOR_PROVIDER}/${parsed.name}`);
  return resolveSdkModel(id, providerAccess(secrets));
}
