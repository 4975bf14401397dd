import { randomUUID } from "node:crypto";
import { once } from "node:events";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import type {
  AuthOptions,
  AuthProvider,
  FetchLike,
  OAuthClientProvider,
  OAuthDiscoveryState,
  StoredOAuthClientInformation,
  StoredOAuthTokens,
} from "@modelcontextprotocol/client";
import { abortable } from "../base/abortable.ts";
import { CodeModeError } from "../base/errors.ts";
import type { Mask } from "../base/mask.ts";
import type { HttpConfig } from "./config.ts";
import { NotDelivered, SignInNeeded } from "./faults.ts";
import { tokenSentFor } from "./http.ts";
import type { Library } from "./mcp-library.ts";
import type { SecretStore, SignInProvider } from "./sign-in.ts";

const REQUEST_MS = 30_000;
const LOOPBACK = /^(localhost|127(\.\d+){3}|\[::1\])$/;
const SILENT = { debug() {}, info() {}, warn() {}, error() {} };

const fetchWithTimeout: FetchLike = (url, init) => fetch(url, { ...init, signal: AbortSignal.timeout(REQUEST_MS) });

/** What is kept in secret storage. */
interface StoredLogin {
  redirectUrl: string;
  client?: StoredOAuthClientInformation;
  tokens?: StoredOAuthTokens;
  discovery?: OAuthDiscoveryState;
}

interface Challenge {
  resourceMetadataUrl?: URL | undefined;
  scope?: string | undefined;
}

interface OAuthOptions {
  config: HttpConfig;
  library: Library;
  secrets: SecretStore | undefined;
  /** The key of the login in `secrets`. */
  key: string;
  mask: Mask;
}

interface Callback {
  url: URL;
  answer: Promise<URLSearchParams>;
  close(): void;
}

/** Listens on loopback for the browser to come back with this `state`. */
async function listenForCallback(state: string, port = 0): Promise<Callback> {
  const answer = Promise.withResolvers<URLSearchParams>();
  const server = createServer((request, response) => {
    const query = URL.parse(request.url ?? "", "http://localhost")?.searchParams;
    const isOurs = query?.get("state") === state;
    response.writeHead(isOurs ? 200 : 404, { "content-type": "text/plain", connection: "close" });
    if (isOurs) response.end("You can close this page and go back to Code Mode.", () => answer.resolve(query));
    else response.end();
  });
  await once(server.listen(port, "127.0.0.1"), "listening");
  const url = new URL(`http://127.0.0.1:${(server.address() as AddressInfo).port}/callback`);
  return { url, answer: answer.promise, close: () => server.close().closeAllConnections() };
}

/** One server's tokens. It renews them by itself, but opens a browser only in `signIn`. */
export class OAuth implements AuthProvider {
  readonly key: string;
  readonly #options: OAuthOptions;
  #login: StoredLogin | undefined;
  #challenge: Challenge = {};
  #renewal: Promise<void> | undefined;

  constructor(options: OAuthOptions) {
    this.key = options.key;
    this.#options = options;
  }

  /** Reads what is stored, which another window may have changed. */
  async load(): Promise<void> {
    const stored = await this.#options.secrets?.get(this.key);
    this.#use(stored ? (JSON.parse(stored) as StoredLogin) : undefined);
  }

  async token(): Promise<string | undefined> {
    await this.#renewal?.catch(() => {});
    return this.#login?.tokens?.access_token;
  }

  /** A refresh token may be good for one use only, so calls that are refused together share a renewal. */
  onUnauthorized({ response }: { response: Response }): Promise<void> {
    this.challenged(this.#options.library.extractWWWAuthenticateParams(response));
    return (this.#renewal ??= this.#renew(tokenSentFor(response)).finally(() => (this.#renewal = undefined)));
  }

  /** Records the scope and the metadata URL that the server asked for when it refused a token. */
  challenged({ resourceMetadataUrl = this.#challenge.resourceMetadataUrl, scope }: Challenge): void {
    const scopes = [this.#challenge.scope, this.#login?.tokens?.scope, scope];
    this.#challenge = { resourceMetadataUrl, scope: this.#options.library.computeScopeUnion(...scopes) };
  }

  async signIn(browser: SignInProvider, signal: AbortSignal): Promise<void> {
    const state = randomUUID();
    const callback = await listenForCallback(state, this.#options.config.oauth.callbackPort);
    const ended = new AbortController();
    try {
      const login: StoredLogin = { redirectUrl: callback.url.href };
      const provider = this.#providerFor(login, state, async (page) => {
        if (page.protocol !== "https:" && !(page.protocol === "http:" && LOOPBACK.test(page.hostname)))
          throw new CodeModeError("denied", "Its sign-in page is not an https:// address.");
        const metadata = login.discovery?.authorizationServerMetadata;
        if (metadata && !metadata.code_challenge_methods_supported)
          throw new CodeModeError("denied", "Its authorization server does not offer PKCE. Use a token in a header.");
        if (!(await browser.openBrowser(page, callback.url, ended.signal)))
          throw new CodeModeError("cancelled", "No browser was opened.");
      });
      await abortable(this.#authorize(provider), signal);
      const answer = await abortable(callback.answer, signal);
      const [authorizationCode, iss] = [answer.get("code"), answer.get("iss") ?? undefined];
      // The SDK checks the issuer only when it exchanges a code. We show a refusal's text too, so check it first.
      const expectedIssuer = login.discovery?.authorizationServerMetadata?.issuer;
      this.#options.library.validateAuthorizationResponseIssuer({ iss, expectedIssuer, issParameterSupported: false });
      if (!authorizationCode)
        throw new CodeModeError("denied", `It answered: ${answer.get("error_description") ?? answer.get("error")}.`);
      await this.#authorize(provider, { authorizationCode, iss });
      await this.#save(login);
    } finally {
      callback.close();
      ended.abort();
    }
  }

  async #renew(refused: string | undefined): Promise<void> {
    const isRenewedElsewhere = async (): Promise<boolean> => {
      await this.load();
      return this.#login?.tokens !== undefined && this.#login.tokens.access_token !== refused;
    };
    if (await isRenewedElsewhere()) return;
    if (!this.#login?.tokens?.refresh_token) throw new SignInNeeded();
    const login = { ...this.#login };
    // The SDK does not tell a refused token from a service that is down.
    let isDown = false;
    const fetchFn: FetchLike = async (url, init) => {
      isDown = true;
      const response = await fetchWithTimeout(url, init);
      isDown = response.status >= 500 || response.status === 429;
      return response;
    };
    const provider = this.#providerFor(login, "", () => {});
    const outcome = await this.#authorize(provider, { fetchFn }).catch(() => "refused");
    if (outcome === "AUTHORIZED") return this.#save(login);
    if (await isRenewedElsewhere()) return;
    throw isDown
      ? new NotDelivered("Its token has expired, and the service that renews it is down. Try later.")
      : new SignInNeeded();
  }

  #use(login: StoredLogin | undefined): void {
    this.#login = login;
    for (const secret of [login?.tokens?.access_token, login?.tokens?.refresh_token, login?.client?.client_secret])
      if (secret) this.#options.mask.add("token", secret);
  }

  async #save(login: StoredLogin): Promise<void> {
    this.#use(login);
    await this.#options.secrets?.store(this.key, JSON.stringify(login));
  }

  /** The entry's headers are for the server alone, so these requests go without them. */
  #authorize(provider: OAuthClientProvider, options?: Partial<AuthOptions>): Promise<string> {
    const { library, config } = this.#options;
    return library.auth(provider, {
      serverUrl: config.url,
      resourceMetadataUrl: this.#challenge.resourceMetadataUrl,
      scope: library.computeScopeUnion(config.oauth.scopes, this.#challenge.scope),
      fetchFn: fetchWithTimeout,
      ...options,
    });
  }

  #providerFor(login: StoredLogin, state: string, redirect: (page: URL) => void | Promise<void>): OAuthClientProvider {
    const { clientId, clientSecret } = this.#options.config.oauth;
    let verifier = "";
    return {
      redirectUrl: login.redirectUrl,
      sdkLogger: SILENT,
      clientMetadata: {
        client_name: "Code Mode",
        redirect_uris: [login.redirectUrl],
        grant_types: ["authorization_code", "refresh_token"],
        response_types: ["code"],
        token_endpoint_auth_method: "none",
      },
      state: () => state,
      clientInformation: () =>
        login.client ?? (clientId ? { client_id: clientId, client_secret: clientSecret } : undefined),
      saveClientInformation: (client) => void (login.client = client),
      tokens: () => login.tokens,
      saveTokens: (tokens) => void (login.tokens = tokens),
      discoveryState: () => login.discovery,
      saveDiscoveryState: (discovery) => void (login.discovery = discovery),
      codeVerifier: () => verifier,
      saveCodeVerifier: (given) => void (verifier = given),
      invalidateCredentials: () => void (login.tokens = undefined),
      redirectToAuthorization: redirect,
    };
  }
}
