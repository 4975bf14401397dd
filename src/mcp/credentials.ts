import { mkdirSync } from "node:fs";
import { CodeModeError } from "../base/errors.ts";
import { Mask } from "../base/mask.ts";
import { digest } from "../os/digest.ts";
import type { Wire } from "./connection.ts";
import type { Definition } from "./definitions.ts";
import type { Dialect } from "./dialects.ts";
import { SignInNeeded } from "./faults.ts";
import { httpWire } from "./http.ts";
import { OAuth } from "./oauth.ts";
import type { Library, SignInPorts } from "./ports.ts";
import { stdioWire } from "./stdio.ts";
import { referencesOf, resolveLaunch } from "./variables.ts";

/** Hiding a path or a short word would only garble a message. */
const MAY_BE_SECRET = /^(?![/~]|[A-Z]:\\).{6,}$/;

/** The values that one server is started with: its variables, its inputs and its tokens. */
export class Credentials {
  /** Hides all of them. */
  readonly mask = new Mask();
  secrets: Readonly<Record<string, string>> = {};
  oauth: OAuth | undefined;
  readonly #ports: SignInPorts | undefined;

  constructor(ports: SignInPorts | undefined) {
    this.#ports = ports;
  }

  /** Starts nothing. Throws `SignInNeeded` while an input has no value. */
  async wireFor(definition: Definition, dialect: Dialect, library: Library): Promise<Wire> {
    const { launch, secrets } = resolveLaunch(definition, definition.fileEnv, await this.#inputs(definition));
    this.secrets = secrets;
    for (const [name, value] of Object.entries(secrets))
      for (const line of value.split(/\r?\n/)) if (MAY_BE_SECRET.test(line)) this.mask.add(name, line);
    if (launch.type === "stdio") {
      if (launch.cwd === definition.entry.startIn) mkdirSync(launch.cwd, { recursive: true, mode: 0o700 });
      return stdioWire(launch, library);
    }

    if (!Object.keys(launch.headers).some((name) => name.toLowerCase() === "authorization")) {
      const key = this.#keyOf(definition, "oauth", launch.url);
      if (this.oauth?.key !== key)
        this.oauth = new OAuth({ launch, library, key, secrets: this.#ports?.secrets, mask: this.mask });
      await this.oauth.load();
    }
    return httpWire(dialect === "sse" ? { ...launch, type: "sse" } : launch, this.oauth, library);
  }

  /** Asks for the inputs that have no value. Gives whether there were any. */
  async askInputs(definition: Definition): Promise<boolean> {
    let asked = false;
    for (const input of referencesOf(definition).inputs) {
      const key = this.#keyOf(definition, "input", input.id);
      if (!this.#ports || (await this.#ports.secrets.get(key)) !== undefined) continue;
      const value = await this.#ports.askInput(input, definition.entry.name);
      if (value === undefined) throw new CodeModeError("cancelled", `No value was given for ${input.id}.`);
      await this.#ports.secrets.store(key, value);
      asked = true;
    }
    return asked;
  }

  async forget(definition: Definition): Promise<void> {
    const keys = referencesOf(definition).inputs.map(({ id }) => this.#keyOf(definition, "input", id));
    for (const key of this.oauth ? [...keys, this.oauth.key] : keys) await this.#ports?.secrets.delete(key);
  }

  async #inputs(definition: Definition): Promise<Record<string, string>> {
    const values: Record<string, string> = {};
    for (const { id, default: fallback } of referencesOf(definition).inputs) {
      const value = this.#ports ? await this.#ports.secrets.get(this.#keyOf(definition, "input", id)) : fallback;
      if (value === undefined) throw new SignInNeeded(id);
      values[id] = value;
    }
    return values;
  }

  /** By file, so that a workspace's entry is never given what was meant for the user's own. */
  #keyOf({ entry }: Definition, kind: "input" | "oauth", id: string): string {
    return `mcp.${kind}.${digest([entry.source, kind === "oauth" ? entry.name : null, id])}`;
  }
}
