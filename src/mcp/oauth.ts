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
import type { HttpLaunch } from "./config.ts";
import { NotTaken, SignInNeeded } from "./faults.ts";
import { tokenSentFor } from "./http.ts";
import type { Library, SecretStore, SignInPorts } from "./ports.ts";

const REQUEST_MS = 30_000;
const LOOPBACK = /^(localhost|127(\.\d+){3}|\[::1\])$/;
const SILENT = { debug() {}, info() {}, warn() {}, error() {} };

const promptFetch: FetchLike = (url, init) => fetch(url, { ...init, signal: AbortSignal.timeout(REQUEST_MS) });

/** What is kept in secret storage. */
interface Grant {
  redirectUrl: string;
  client?: StoredOAuthClientInformation;
  tokens?: StoredOAuthTokens;
  discovery?: OAuthDiscoveryState;
}

interface Challenge {
  resourceMetadataUrl?: URL | undefined;
  scope?: string | undefined;
}

interface OAuthPorts {
  launch: HttpLaunch;
  library: Library;
  secrets: SecretStore | undefined;
  /** Where the grant is kept. */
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
    response.end(
      isOurs ? "You can close this page and go back to Code Mode." : "",
      () => isOurs && answer.resolve(query),
    );
  });
  await once(server.listen(port, "127.0.0.1"), "listening");
  const url = new URL(`http://127.0.0.1:${(server.address() as AddressInfo).port}/callback`);
  return { url, answer: answer.promise, close: () => server.close().closeAllConnections() };
}

/** One server's tokens. It renews them by itself, but opens a browser only in `signIn`. */
export class OAuth implements AuthProvider {
  readonly key: string;
  readonly #ports: OAuthPorts;
  #grant: Grant | undefined;
  #challenge: Challenge = {};
  #renewal: Promise<void> | undefined;

  constructor(ports: OAuthPorts) {
    this.key = ports.key;
    this.#ports = ports;
  }

  /** Reads what is stored, which another window may have changed. */
  async load(): Promise<void> {
    const stored = await this.#ports.secrets?.get(this.key);
    this.#use(stored ? (JSON.parse(stored) as Grant) : undefined);
  }

  async token(): Promise<string | undefined> {
    await this.#renewal?.catch(() => {});
    return this.#grant?.tokens?.access_token;
  }

  /** A refresh token may be good for one use only, so calls that are refused together share a renewal. */
  onUnauthorized({ response }: { response: Response }): Promise<void> {
    this.challenged(this.#ports.library.extractWWWAuthenticateParams(response));
    return (this.#renewal ??= this.#renew(tokenSentFor(response)).finally(() => (this.#renewal = undefined)));
  }

  /** Notes what the server says that a token must be good for. */
  challenged({ resourceMetadataUrl = this.#challenge.resourceMetadataUrl, scope }: Challenge): void {
    const scopes = [this.#challenge.scope, this.#grant?.tokens?.scope, scope];
    this.#challenge = { resourceMetadataUrl, scope: this.#ports.library.computeScopeUnion(...scopes) };
  }

  async signIn(browser: SignInPorts, signal: AbortSignal): Promise<void> {
    const state = randomUUID();
    const callback = await listenForCallback(state, this.#ports.launch.oauth.callbackPort);
    try {
      const grant: Grant = { redirectUrl: callback.url.href };
      const provider = this.#providerFor(grant, state, async (page) => {
        if (page.protocol !== "https:" && !(page.protocol === "http:" && LOOPBACK.test(page.hostname)))
          throw new CodeModeError("denied", "Its sign-in page is not an https:// address.");
        const metadata = grant.discovery?.authorizationServerMetadata;
        if (metadata && !metadata.code_challenge_methods_supported)
          throw new CodeModeError("denied", "Its authorization server does not offer PKCE. Use a token in a header.");
        if (!(await browser.openBrowser(page, callback.url)))
          throw new CodeModeError("cancelled", "No browser was opened.");
      });
      await abortable(this.#authorize(provider), signal);
      const answer = await abortable(callback.answer, signal);
      const [authorizationCode, iss] = [answer.get("code"), answer.get("iss") ?? undefined];
      // The library checks who has answered only when it exchanges a code, and a refusal's words are shown too.
      const expectedIssuer = grant.discovery?.authorizationServerMetadata?.issuer;
      this.#ports.library.validateAuthorizationResponseIssuer({ iss, expectedIssuer, issParameterSupported: false });
      if (!authorizationCode)
        throw new CodeModeError("denied", `It answered: ${answer.get("error_description") ?? answer.get("error")}.`);
      await this.#authorize(provider, { authorizationCode, iss });
      await this.#save(grant);
    } finally {
      callback.close();
    }
  }

  async #renew(refused: string | undefined): Promise<void> {
    const isRenewedElsewhere = async (): Promise<boolean> => {
      await this.load();
      return this.#grant?.tokens !== undefined && this.#grant.tokens.access_token !== refused;
    };
    if (await isRenewedElsewhere()) return;
    if (!this.#grant?.tokens?.refresh_token) throw new SignInNeeded();
    const grant = { ...this.#grant };
    // The library makes no difference between a token that is refused and a service that is down.
    let isDown = false;
    const fetchFn: FetchLike = async (url, init) => {
      isDown = true;
      const response = await promptFetch(url, init);
      isDown = response.status >= 500 || response.status === 429;
      return response;
    };
    const outcome = await this.#authorize(
      this.#providerFor(grant, "", () => {}),
      { fetchFn },
    ).catch(() => "refused");
    if (outcome === "AUTHORIZED") return this.#save(grant);
    if (await isRenewedElsewhere()) return;
    throw isDown
      ? new NotTaken("Its token has expired, and the service that renews it is down. Try later.")
      : new SignInNeeded();
  }

  #use(grant: Grant | undefined): void {
    this.#grant = grant;
    for (const secret of [grant?.tokens?.access_token, grant?.tokens?.refresh_token, grant?.client?.client_secret])
      if (secret) this.#ports.mask.add("token", secret);
  }

  async #save(grant: Grant): Promise<void> {
    this.#use(grant);
    await this.#ports.secrets?.store(this.key, JSON.stringify(grant));
  }

  /** The entry's headers are for the server alone, so these requests go without them. */
  #authorize(provider: OAuthClientProvider, options?: Partial<AuthOptions>): Promise<string> {
    const { library, launch } = this.#ports;
    return library.auth(provider, {
      serverUrl: launch.url,
      resourceMetadataUrl: this.#challenge.resourceMetadataUrl,
      scope: library.computeScopeUnion(launch.oauth.scopes, this.#challenge.scope),
      fetchFn: promptFetch,
      ...options,
    });
  }

  #providerFor(grant: Grant, state: string, redirect: (page: URL) => void | Promise<void>): OAuthClientProvider {
    const { clientId, clientSecret } = this.#ports.launch.oauth;
    let verifier = "";
    return {
      redirectUrl: grant.redirectUrl,
      sdkLogger: SILENT,
      clientMetadata: {
        client_name: "Code Mode",
        redirect_uris: [grant.redirectUrl],
        grant_types: ["authorization_code", "refresh_token"],
        response_types: ["code"],
        token_endpoint_auth_method: "none",
      },
      state: () => state,
      clientInformation: () =>
        grant.client ?? (clientId ? { client_id: clientId, client_secret: clientSecret } : undefined),
      saveClientInformation: (client) => void (grant.client = client),
      tokens: () => grant.tokens,
      saveTokens: (tokens) => void (grant.tokens = tokens),
      discoveryState: () => grant.discovery,
      saveDiscoveryState: (discovery) => void (grant.discovery = discovery),
      codeVerifier: () => verifier,
      saveCodeVerifier: (given) => void (verifier = given),
      invalidateCredentials: () => void (grant.tokens = undefined),
      redirectToAuthorization: redirect,
    };
  }
}
