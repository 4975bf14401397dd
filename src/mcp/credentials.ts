import { CodeModeError } from "../base/errors.ts";
import { Mask } from "../base/mask.ts";
import { digest } from "../os/digest.ts";
import type { Confinement } from "./confinement.ts";
import type { ProtocolVariant, ServerChannel } from "./connection.ts";
import type { Definition } from "./definitions.ts";
import { SignInNeeded } from "./faults.ts";
import { httpChannel } from "./http.ts";
import type { Library } from "./mcp-library.ts";
import { OAuth } from "./oauth.ts";
import type { SignInProvider } from "./sign-in.ts";
import { stdioChannel } from "./stdio.ts";
import { referencesOf, resolveTransport } from "./variables.ts";

/** Paths and short words are not masked, since that would only garble messages. */
const MAY_BE_SECRET = /^(?![/~]|[A-Z]:\\).{6,}$/;

/** The values that one server is started with: its variables, its inputs and its tokens. */
export class Credentials {
  /** Masks all of these values. */
  readonly mask = new Mask();
  secrets: Readonly<Record<string, string>> = {};
  oauth: OAuth | undefined;
  readonly #signIn: SignInProvider | undefined;

  constructor(signIn: SignInProvider | undefined) {
    this.#signIn = signIn;
  }

  /** Makes a channel with the values filled in, not yet started. Throws `SignInNeeded` if an input has no value. */
  async channelFor(
    definition: Definition,
    confinement: Confinement,
    variant: ProtocolVariant,
    library: Library,
  ): Promise<ServerChannel> {
    const { transport, secrets } = resolveTransport(definition, definition.fileEnv, await this.#inputs(definition));
    this.secrets = secrets;
    for (const [name, value] of Object.entries(secrets))
      for (const line of value.split(/\r?\n/)) if (MAY_BE_SECRET.test(line)) this.mask.add(name, line);
    if (transport.type === "stdio") return stdioChannel((events) => confinement.start(transport, library, events));

    if (!Object.keys(transport.headers).some((name) => name.toLowerCase() === "authorization")) {
      const key = this.#keyOf(definition, "oauth", transport.url);
      if (this.oauth?.key !== key)
        this.oauth = new OAuth({ config: transport, library, key, secrets: this.#signIn?.secrets, mask: this.mask });
      await this.oauth.load();
    }
    return httpChannel(variant === "sse" ? { ...transport, type: "sse" } : transport, this.oauth, library);
  }

  /** Asks for the inputs that have no value. Gives whether there were any. */
  async askInputs(definition: Definition): Promise<boolean> {
    let asked = false;
    for (const input of referencesOf(definition).inputs) {
      const key = this.#keyOf(definition, "input", input.id);
      if (!this.#signIn || (await this.#signIn.secrets.get(key)) !== undefined) continue;
      const value = await this.#signIn.askInput(input, definition.entry.name);
      if (value === undefined) throw new CodeModeError("cancelled", `No value was given for ${input.id}.`);
      await this.#signIn.secrets.store(key, value);
      asked = true;
    }
    return asked;
  }

  async forget(definition: Definition): Promise<void> {
    const keys = referencesOf(definition).inputs.map(({ id }) => this.#keyOf(definition, "input", id));
    for (const key of this.oauth ? [...keys, this.oauth.key] : keys) await this.#signIn?.secrets.delete(key);
  }

  async #inputs(definition: Definition): Promise<Record<string, string>> {
    const values: Record<string, string> = {};
    for (const { id, default: fallback } of referencesOf(definition).inputs) {
      const stored = await this.#signIn?.secrets.get(this.#keyOf(definition, "input", id));
      const value = stored ?? (!this.#signIn || this.#signIn.takesDefaults ? fallback : undefined);
      if (value === undefined) throw new SignInNeeded(id);
      values[id] = value;
    }
    return values;
  }

  /** The key in secret storage. It includes the file, so a workspace's entry never gets a secret of the user's own. */
  #keyOf({ entry }: Definition, kind: "input" | "oauth", id: string): string {
    return `mcp.${kind}.${digest([entry.source, kind === "oauth" ? entry.name : null, id])}`;
  }
}
