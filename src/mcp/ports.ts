import type { Log } from "../base/log.ts";
import type { Input } from "./config.ts";

/** The shape of VS Code's `SecretStorage`. */
export interface SecretStore {
  get(key: string): PromiseLike<string | undefined>;
  store(key: string, value: string): PromiseLike<void>;
  delete(key: string): PromiseLike<void>;
}

/** What it takes to sign in. */
export interface SignInPorts {
  secrets: SecretStore;
  /** Gives undefined if the person declines. */
  askInput(input: Input, server: string): Promise<string | undefined>;
  /** Opens `page` in the person's browser, which comes back to `callback`. False if they decline. */
  openBrowser(page: URL, callback: URL): Promise<boolean>;
}

/** What the editor or the terminal supplies. */
export interface McpPorts {
  /** Files given with `--mcp-config`. */
  configFiles?: readonly string[];
  /** Absent where secrets cannot be kept, as in a terminal. */
  signIn?: SignInPorts;
}

export interface OwnerPorts extends McpPorts {
  /** `CODE_MODE_HOME`. */
  home: string;
  log: Log;
  isTrusted: () => boolean;
  workspaceFolders?: (() => readonly string[]) | undefined;
}

export type Library = typeof import("./mcp-library.ts");
