// An OAuth authorization server, and the guard that it puts before a mock MCP server.
import { createHash, randomUUID } from "node:crypto";
import { createServer, type IncomingHttpHeaders, type IncomingMessage, type ServerResponse } from "node:http";
import { text } from "node:stream/consumers";
import { onTestFinished } from "vitest";
import { serve } from "../support/servers.ts";
import type { Mock } from "./mock-server.ts";

/** `pageOrigin` is where the sign-in page is said to be, if not at the server itself. */
export async function requireSignIn(mock: Mock, pageOrigin?: string) {
  const clients = new Map<string, string[]>();
  const codes = new Map<string, URLSearchParams>();
  /** With their scopes. A refresh token is good for one use. */
  const [access, refresh] = [new Map<string, string>(), new Map<string, string>()];
  const authority = {
    access,
    refresh,
    clients,
    issued: [] as string[],
    headers: [] as IncomingHttpHeaders[],
    renewals: 0,
    personAgrees: true,
    isDown: false,
    pkce: ["S256"] as string[] | undefined,
    /** More for its answer to the browser. */
    answers: {},
    scope: "read",
  };

  function issue(scope: string) {
    const [access_token, refresh_token] = [`access-${randomUUID()}`, `refresh-${randomUUID()}`];
    access.clear();
    access.set(access_token, scope);
    refresh.set(refresh_token, scope);
    authority.issued.push(access_token, refresh_token);
    return { access_token, refresh_token, scope, token_type: "Bearer" };
  }

  function exchange(form: URLSearchParams) {
    const renewed = refresh.get(form.get("refresh_token") ?? "");
    if (refresh.delete(form.get("refresh_token") ?? "") && ++authority.renewals) return issue(renewed!);
    const asked = codes.get(form.get("code") ?? "");
    const proof = createHash("sha256")
      .update(form.get("code_verifier") ?? "")
      .digest("base64url");
    const isProven = asked?.get("code_challenge") === proof && form.get("resource") === mock.http.url;
    return isProven ? issue(asked.get("scope")!) : undefined;
  }

  async function answer(request: IncomingMessage, response: ServerResponse) {
    const { pathname, searchParams: query } = new URL(request.url!, issuer);
    const reply = (status: number, body: object) =>
      response.writeHead(status, { "content-type": "application/json" }).end(JSON.stringify(body));
    authority.headers.push(request.headers);
    if (authority.isDown) return reply(503, {});
    if (pathname === "/.well-known/oauth-authorization-server") {
      return reply(200, {
        issuer,
        authorization_endpoint: `${pageOrigin ?? issuer}/authorize`,
        token_endpoint: `${issuer}/token`,
        registration_endpoint: `${issuer}/register`,
        response_types_supported: ["code"],
        code_challenge_methods_supported: authority.pkce,
      });
    }
    if (pathname === "/register") {
      const client = { ...JSON.parse(await text(request)), client_id: `a+b&${randomUUID()}` };
      clients.set(client.client_id, client.redirect_uris);
      return reply(201, client);
    }
    if (pathname === "/authorize" && clients.get(query.get("client_id")!)?.includes(query.get("redirect_uri")!)) {
      const code = randomUUID();
      codes.set(code, query);
      const result = {
        state: query.get("state")!,
        ...(authority.personAgrees ? { code } : { error: "access_denied" }),
        ...authority.answers,
      };
      const location = `${query.get("redirect_uri")}?${new URLSearchParams(result).toString()}`;
      return response.writeHead(302, { location }).end();
    }
    const tokens = pathname === "/token" && exchange(new URLSearchParams(await text(request)));
    return tokens ? reply(200, tokens) : reply(400, { error: "invalid_grant" });
  }
  const server = createServer((request, response) => void answer(request, response));
  const issuer = `http://127.0.0.1:${await serve(server)}`;
  onTestFinished(() => server.closeAllConnections());

  const about = new URL("/about", mock.http.url).href;
  mock.intercept = (request, response) => {
    const granted = access.get(request.headers.authorization?.replace("Bearer ", "") ?? "");
    if (granted?.split(" ").includes(authority.scope)) return false;
    const challenge = `Bearer ${granted ? 'error="insufficient_scope", ' : ""}scope="${authority.scope}", resource_metadata="${about}"`;
    if (request.url === "/about")
      response.end(JSON.stringify({ resource: mock.http.url, authorization_servers: [issuer] }));
    else response.writeHead(granted ? 403 : 401, { "www-authenticate": challenge }).end();
    return true;
  };
  return Object.assign(authority, { issuer });
}
