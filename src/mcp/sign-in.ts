import type { Input } from "./config.ts";

/** The shape of VS Code's `SecretStorage`. */
export interface SecretStore {
  get(key: string): PromiseLike<string | undefined>;
  store(key: string, value: string): PromiseLike<void>;
  delete(key: string): PromiseLike<void>;
}

/** What a front end supplies so that the person can sign in to servers. */
export interface SignInProvider {
  secrets: SecretStore;
  /** An input's default is taken with no question, as a script needs. */
  takesDefaults?: boolean;
  /** Gives undefined if the person declines. */
  askInput(input: Input, server: string): Promise<string | undefined>;
  /** Opens `page` in the person's browser, which comes back to `callback`. False if they decline. */
  openBrowser(page: URL, callback: URL, ended: AbortSignal): Promise<boolean>;
}
