import { invalid } from "../../base/errors.ts";
import type { Model } from "../../models/model.ts";
import { resolveSdkModel } from "../../models/providers.ts";
import type { Settings } from "../../protocol/app/settings.ts";
import type { ThreadOptions } from "../../protocol/app/thread-options.ts";
import type { Flags } from "./flags.ts";

type Choice = NonNullable<ThreadOptions["terminalModel"]>;

export const NAME_A_MODEL = "Name a model with --model PROVIDER/NAME, or in CODE_MODE_MODEL.";

const providerIn = (id: string): string | undefined => id.split("/")[0]?.trim().toLowerCase();

/** A query may hold a key, which must not be stored. Azure's version is no secret. */
function withoutSecrets(address: string): string {
  const { origin, pathname, searchParams } = new URL(address);
  const version = searchParams.get("api-version");
  return origin + pathname + (version ? `?api-version=${encodeURIComponent(version)}` : "");
}

/**
 * The model of this run, and its server. Options come first, then the resumed thread's own, then the environment. A base
 * URL holds only for the provider that it was given with, so that no other provider's key goes to it.
 */
export class ChosenModel {
  #settings: Settings;
  #baseUrl: string | undefined;
  readonly #flags: Flags;
  readonly #environment: NodeJS.ProcessEnv;

  constructor(settings: Settings, flags: Flags, environment: NodeJS.ProcessEnv) {
    this.#settings = settings;
    this.#flags = flags;
    this.#environment = environment;
    this.resume({});
  }

  get settings(): Settings {
    return this.#settings;
  }

  /** What a thread keeps, so that it can be resumed with no options. Throws if there is no model. */
  get remembered(): Choice {
    const { model } = this.#settings;
    if (!model) throw invalid(NAME_A_MODEL);
    const baseUrl = this.#baseUrl && URL.canParse(this.#baseUrl) ? withoutSecrets(this.#baseUrl) : undefined;
    return { model, ...(baseUrl && { baseUrl }) };
  }

  /** Chooses for a thread that has these options. */
  resume({ model: own, terminalModel }: ThreadOptions): void {
    const model = this.#flags.model ?? own ?? terminalModel?.model ?? this.#environment.CODE_MODE_MODEL?.trim() ?? "";
    const given = this.#flags["base-url"] ?? this.#baseUrlOfEnvironment(model);
    const kept = terminalModel && providerIn(terminalModel.model) === providerIn(model) ? terminalModel : undefined;
    // The thread stores its base URL without the query, so if the same URL is given again, the given one is used.
    const isSame = given !== undefined && URL.canParse(given) && withoutSecrets(given) === kept?.baseUrl;
    const isGiven = this.#flags["base-url"] !== undefined || this.#flags.model !== undefined;
    this.#use(model, kept && !isSame && !isGiven ? kept.baseUrl : (given ?? kept?.baseUrl));
  }

  /** Goes on with another model, on the same server if it has the same provider. */
  switchTo(model: string): void {
    this.#use(model, this.#baseUrlFor(model));
  }

  /** Keys come from the environment. */
  resolve(id: string): Promise<Model> {
    return resolveSdkModel(id, { apiKey: () => Promise.resolve(undefined), baseUrl: () => this.#baseUrlFor(id) });
  }

  #baseUrlFor(model: string): string | undefined {
    const isSameProvider = providerIn(model) === providerIn(this.#settings.model);
    return isSameProvider ? this.#baseUrl : this.#baseUrlOfEnvironment(model);
  }

  #baseUrlOfEnvironment(model: string): string | undefined {
    const owner = this.#environment.CODE_MODE_MODEL?.trim() || this.#flags.model;
    const isFor = owner !== undefined && providerIn(owner) === providerIn(model);
    return (isFor && this.#environment.CODE_MODE_BASE_URL?.trim()) || undefined;
  }

  #use(model: string, baseUrl: string | undefined): void {
    this.#settings = { ...this.#settings, model };
    this.#baseUrl = baseUrl;
  }
}
