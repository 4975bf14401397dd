import * as vscode from "vscode";
import { parseHeaders } from "../../../models/headers.ts";
import { type Provider, providerOf, PROVIDERS } from "../../../models/provider-list.ts";
import { showStatus } from "../messages.ts";
import { askText, pickOne, validateWith } from "../quick-input.ts";
import { chosenModel, headersName, secretName } from "./access.ts";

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
    async act() {
      const key = await askForKey(provider);
      if (key !== undefined) await saveKey(provider, key, secrets);
    },
  }));
  const removers = providers
    .filter((_, index) => stored[index])
    .map((provider) => ({
      label: `$(trash) Remove the ${provider.label} key`,
      act: () => removeKey(provider, secrets),
    }));
  const headers = { label: "Headers for a gateway…", act: () => askForHeaders(providers, secrets) };
  const picked = await pickOne([...setters, ...removers, headers], {
    placeHolder: "The provider whose API key to set",
  });
  await picked?.act();
}

/** Empty for no key, and undefined if the person cancelled. */
export async function askForKey(provider: Provider): Promise<string | undefined> {
  const typed = await askText({
    title: `${provider.label} API key`,
    prompt: `It is kept in VS Code's secret storage.${provider.needsKey ? "" : " Leave it empty if the server needs none."}`,
    password: true,
    validateInput: (text) => (provider.needsKey && text.trim() === "" ? "Paste the key." : undefined),
  });
  return typed?.trim();
}

export async function saveKey(provider: Provider, key: string, secrets: vscode.SecretStorage): Promise<void> {
  if (key === "") return removeKey(provider, secrets);
  await secrets.store(secretName(provider.id), key);
  showStatus(`the ${provider.label} key is saved.`);
}

async function askForHeaders(providers: readonly Provider[], secrets: vscode.SecretStorage): Promise<void> {
  const choices = providers.map(({ id, label }) => ({ id, label }));
  const provider = await pickOne(choices, { placeHolder: "The provider whose requests get the headers" });
  if (!provider) return;
  const typed = await askText({
    title: `${provider.label} headers`,
    prompt:
      "Name: value, with \\n between headers. They are kept in VS Code's secret storage. Leave it empty for none.",
    password: true,
    validateInput: validateWith((headers) => parseHeaders(headers, "these")),
  });
  if (typed === undefined) return;
  const name = headersName(provider.id);
  await (typed.trim() ? secrets.store(name, typed) : secrets.delete(name));
  showStatus(`the ${provider.label} headers are ${typed.trim() ? "saved" : "removed"}.`);
}

async function removeKey(provider: Provider, secrets: vscode.SecretStorage): Promise<void> {
  await secrets.delete(secretName(provider.id));
  showStatus(`no ${provider.label} key is kept now.`);
}
