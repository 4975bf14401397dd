import * as vscode from "vscode";
import { probeModel } from "../../../agent/probe.ts";
import { type Failure, failureOf } from "../../../base/errors.ts";
import { type ProviderAccess, resolveProviderServer } from "../../../models/access.ts";
import type { Provider } from "../../../models/provider-list.ts";
import { resolveSdkModel } from "../../../models/providers.ts";
import { CHOOSE_MODEL, SET_BASE_URL, setKey } from "../../../models/remedies.ts";
import { DEFAULT_RETRY_POLICY } from "../../../models/sdk-model.ts";
import { withSignal } from "../cancellation.ts";
import { askInDialog, withoutLinks } from "../messages.ts";
import { askText } from "../quick-input.ts";
import { writeUserSetting } from "../settings.ts";
import { baseUrlSetting, headersName, providerAccess } from "./access.ts";
import { askForKey, saveKey } from "./api-keys.ts";

/** Short delays, because the person is waiting for the check. */
const QUICK_RETRIES = { ...DEFAULT_RETRY_POLICY, firstRetryMs: 100, longestRetryMs: 5000 };
const BUTTONS = { key: "Enter a Key", url: "Change the Address", anyway: "Use Anyway" };

/** A provider's address and key as the picker gathers them. Nothing is saved before `save`, so cancelling costs nothing. */
export class ProviderSetup {
  readonly provider: Provider;
  readonly #secrets: vscode.SecretStorage;
  #url: string | undefined;
  #key: string | undefined;

  constructor(provider: Provider, secrets: vscode.SecretStorage) {
    this.provider = provider;
    this.#secrets = secrets;
  }

  /** What is saved, with what has been typed in its place. A new address gets none of the previous server's secrets. */
  get access(): ProviderAccess {
    const saved = providerAccess(this.#secrets);
    return {
      apiKey: async (id) => this.#key ?? saved.apiKey(id),
      headers: async (id) => (this.#url === undefined ? saved.headers?.(id) : undefined),
      baseUrl: (id) => this.#url ?? saved.baseUrl(id),
    };
  }

  /** False if the person cancelled, as with the methods below. */
  async askForKey(): Promise<boolean> {
    const key = await askForKey(this.provider);
    this.#key = key ?? this.#key;
    return key !== undefined;
  }

  async askForBaseUrl(): Promise<boolean> {
    const { id, label, defaultUrl } = this.provider;
    const before = this.access.baseUrl(id) || defaultUrl;
    const typed = await askText({
      title: `${label} base URL`,
      prompt: "The address of the server's API.",
      placeHolder: "http://localhost:8080/v1",
      value: before,
      validateInput: (text) => (/^https?:\/\/\S+$/i.test(text.trim()) ? undefined : "Start with http:// or https://."),
    });
    const url = typed?.trim();
    if (url === undefined || url === before) return url !== undefined;
    this.#url = url;
    return this.askForKey();
  }

  /** Asks for what is missing, and tries the model until it answers or the person settles for it. */
  async complete(modelId: string): Promise<boolean> {
    const missing = (): Promise<unknown> =>
      resolveProviderServer(this.provider, this.access).catch((error: unknown) => failureOf(error).code);
    if ((await missing()) === "no_model" && !(await this.askForBaseUrl())) return false;
    if ((await missing()) === "model_auth" && !(await this.askForKey())) return false;

    const failure = await this.#probe(modelId);
    if (!failure) return true;
    if (failure.code === "cancelled") return false;
    const fixes = failure.code === "model_auth" ? [BUTTONS.key, BUTTONS.url] : [BUTTONS.url];
    // The buttons take the place of the advice to run a command.
    const advice = [setKey(this.provider), SET_BASE_URL, CHOOSE_MODEL];
    const cause = advice.reduce((text, sentence) => text.replace(sentence, ""), failure.message).trim();
    const pressed = await askInDialog(`${modelId} does not answer.`, cause, ...fixes, BUTTONS.anyway);
    if (pressed === undefined || pressed === BUTTONS.anyway) return pressed !== undefined;
    return (await (pressed === BUTTONS.key ? this.askForKey() : this.askForBaseUrl())) && this.complete(modelId);
  }

  async save(): Promise<void> {
    const { id } = this.provider;
    if (this.#key !== undefined) await saveKey(this.provider, this.#key, this.#secrets);
    if (this.#url === undefined) return;
    await this.#secrets.delete(headersName(id));
    await writeUserSetting(baseUrlSetting(id), this.#url);
  }

  async #probe(modelId: string): Promise<Failure | undefined> {
    const title = withoutLinks(`Checking that ${modelId} answers`);
    const progress = { location: vscode.ProgressLocation.Notification, title, cancellable: true };
    return vscode.window.withProgress(progress, async (_progress, token) => {
      try {
        const model = await resolveSdkModel(modelId, this.access, QUICK_RETRIES);
        await withSignal(token, (signal) => probeModel(model, signal));
        return undefined;
      } catch (error) {
        return { ...failureOf(error), ...(token.isCancellationRequested && { code: "cancelled" }) };
      }
    });
  }
}
