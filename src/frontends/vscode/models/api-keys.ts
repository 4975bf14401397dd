import * as vscode from "vscode";
import { type Provider, providerOf, PROVIDERS } from "../../../models/provider-list.ts";
import { showStatus } from "../messages.ts";
import { askText, pickOne } from "../quick-input.ts";
import { chosenModel, secretName } from "./access.ts";

/** Sets or removes the key of the provider that the person picks. */
export async function manageApiKeys(secrets: vscode.SecretStorage): Promise<void> {
  const current = providerOf(chosenModel());
  const providers = current ? [current, ...PROVIDERS.filter((other) => other !== current)] : PROVIDERS;
  const stored = await Promise.all(providers.map(async ({ id }) => (await secrets.get(secretName(id))) !== undefined));
  const setters = providers.map((provider, index) => ({
    label: provider.label,
    description: stored[index]
      ? "replace its key"
      : process.env[provider.keyVariable] && `now from ${provider.keyVariable}`,
    act: () => askForKey(provider, secrets),
  }));
  const removers = providers
    .filter((_, index) => stored[index])
    .map((provider) => ({
      label: `$(trash) Remove the ${provider.label} key`,
      act: () => removeKey(provider, secrets),
    }));
  const picked = await pickOne([...setters, ...removers], {
    placeHolder: "The provider whose API key to set",
  });
  await picked?.act();
}

/** False if the person cancelled. */
export async function askForKey(provider: Provider, secrets: vscode.SecretStorage): Promise<boolean> {
  const typed = await askText({
    title: `${provider.label} API key`,
    prompt: `It is kept in VS Code's secret storage.${provider.needsKey ? "" : " Leave it empty if the server needs none."}`,
    password: true,
    validateInput: (text) => (provider.needsKey && text.trim() === "" ? "Paste the key." : undefined),
  });
  if (typed === undefined) return false;
  if (typed.trim() === "") {
    await removeKey(provider, secrets);
  } else {
    await secrets.store(secretName(provider.id), typed.trim());
    showStatus(`the ${provider.label} key is saved.`);
  }
  return true;
}

async function removeKey(provider: Provider, secrets: vscode.SecretStorage): Promise<void> {
  await secrets.delete(secretName(provider.id));
  showStatus(`no ${provider.label} key is kept now.`);
}
