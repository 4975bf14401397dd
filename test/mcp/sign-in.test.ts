import path from "node:path";
import { expect, test, vi } from "vitest";
import type { SignInProvider } from "../../src/mcp/sign-in.ts";
import { freePort } from "../support/servers.ts";
import { requireSignIn } from "./mock-authorization.ts";
import { said, startMock } from "./mock-server.ts";
import { allowed, startWith, writeConfig } from "./support.ts";

const PING = "tools.mcp__tracker__ping()";

/** Secret storage, and a person whose browser follows the authorization server's redirect. */
function person(answers: Record<string, string> = {}) {
  const [stored, pages] = [new Map<string, string>(), [] as URL[]];
  const signIn: SignInProvider = {
    secrets: {
      get: async (key) => stored.get(key),
      store: async (key, value) => void stored.set(key, value),
      delete: async (key) => void stored.delete(key),
    },
    askInput: async ({ id }) => answers[id],
    async openBrowser(page, callback) {
      pages.push(page);
      expect((await fetch(`${callback.href}?code=stray&state=of-another-sign-in`)).status).toBe(404);
      return (await fetch(page)).ok;
    },
  };
  return { stored, pages, mcp: { signIn } };
}

async function startTracker(entry = {}) {
  const mock = await startMock({ ping: () => said("pong") });
  const [authority, { mcp, ...browser }] = [await requireSignIn(mock), person()];
  const owner = await startWith({ tracker: allowed({ ...mock.http, ...entry }) }, { mcp });
  await owner.reaches("tracker", "needsSignIn");
  const target = { cwd: owner.cwd, name: "tracker" };
  return {
    ...owner,
    ...browser,
    mock,
    authority,
    mcp,
    target,
    signIn: () => owner.client.request("mcp/signIn", target),
  };
}

test("one sign-in lasts over a reload, opens no browser unasked, and leaves its tokens only in secret storage", async () => {
  const first = await startTracker({ headers: { "X-Team": "for-the-server-alone" } });
  const { authority, pages, stored, folders, mcp } = first;
  expect([pages, authority.clients.size]).toEqual([[], 0]);
  await first.signIn();
  expect(await first.evaluate(PING)).toMatchObject(said("pong"));
  expect(await first.everythingKept()).not.toMatch(new RegExp(authority.issued.join("|")));
  expect(JSON.stringify(authority.headers)).not.toContain("for-the-server-alone");
  await first.server.close();

  const { evaluate, reaches, client } = await startWith(undefined, { folders, mcp });
  await reaches("tracker", "ready");
  expect([await evaluate(PING), pages.length]).toMatchObject([said("pong"), 1]);
  await client.request("mcp/signOut", first.target);
  await reaches("tracker", "needsSignIn");
  expect(stored.size).toBe(0);
});

test("calls that meet an expired token share one renewal, and a revoked one needs a new sign-in", async () => {
  const { signIn, evaluate, authority, mock, reaches } = await startTracker();
  await signIn();
  authority.access.clear();
  expect(await evaluate(`Promise.all(Array.from({ length: 100 }, () => ${PING}))`)).toHaveLength(100);
  expect([authority.renewals, mock.calls.length]).toEqual([1, 100]);

  authority.access.clear();
  authority.refresh.clear();
  expect((await evaluate(PING)).error).toMatch(/Not run. The MCP server tracker needs you to sign in/);
  await reaches("tracker", "needsSignIn");
  await signIn();
  expect(await evaluate(PING)).toMatchObject(said("pong"));
});

test("an authorization server that is down costs no sign-in", async () => {
  const { signIn, evaluate, authority, pages } = await startTracker();
  await signIn();
  authority.access.clear();
  authority.isDown = true;
  expect((await evaluate(PING)).error).toMatch(/Not run.*the service that renews it is down/);
  authority.isDown = false;
  await vi.waitFor(async () => expect(await evaluate(PING)).toMatchObject(said("pong")), 20_000);
  expect(pages).toHaveLength(1);
});

test("a sign-in stops at a server with no PKCE, and at an answer from another issuer, whose words are not shown", async () => {
  const { signIn, authority, pages, stored } = await startTracker();
  authority.pkce = undefined;
  await expect(signIn()).rejects.toThrow("does not offer PKCE");
  expect(pages).toEqual([]);
  Object.assign(authority, { pkce: ["S256"], personAgrees: false, answers: { iss: "https://other.example" } });
  await expect(signIn()).rejects.toThrow(/^(?!.*access_denied).*issuer/i);
  expect(stored.size).toBe(0);
});

test("a call that needs a wider scope leads to a sign-in for both scopes", async () => {
  const { signIn, evaluate, authority, pages } = await startTracker();
  await signIn();
  authority.scope = "write";
  expect((await evaluate(PING)).error).toContain("needs you to sign in");
  await signIn();
  expect(pages.map((page) => page.searchParams.get("scope"))).toEqual(["read", "read write"]);
  expect(await evaluate(PING)).toMatchObject(said("pong"));
});

test("a client that was registered by hand is used as it is, and a refusal is reported", async () => {
  const callbackPort = await freePort();
  const { signIn, authority, stored, reaches } = await startTracker({ oauth: { clientId: "ours", callbackPort } });
  authority.clients.set("ours", [`http://127.0.0.1:${callbackPort}/callback`]);
  authority.personAgrees = false;
  await expect(signIn()).rejects.toThrow("You are not signed in to tracker. It answered: access_denied.");
  expect(stored.size).toBe(0);
  authority.personAgrees = true;
  await signIn();
  await reaches("tracker", "ready");
  expect(authority.clients.size).toBe(1);
});

test("a workspace's entry with the same URL is not given the user's token", async () => {
  const { signIn, mock, cwd, confirm, reaches } = await startTracker();
  await signIn();
  writeConfig(path.join(cwd, ".mcp.json"), { servers: { copy: mock.http } });
  await confirm("copy");
  expect(await reaches("copy", "needsSignIn")).toMatchObject({ toolCount: 0 });
});

test("an input is asked for once and kept as a secret", async () => {
  const [mock, { mcp }] = [await startMock({}), person({ key: "typed-by-the-person" })];
  const { userFile, reaches, client, cwd, everythingKept } = await startWith(undefined, { mcp });
  const inputs = [{ id: "key", type: "promptString", password: true }];
  writeConfig(userFile, { inputs, servers: { mock: { ...mock.stdio, env: { KEY: "${input:key}" } } } });
  expect((await reaches("mock", "needsSignIn")).detail).toContain("a value for the input key");
  await client.request("mcp/signIn", { cwd, name: "mock" });
  expect(mock.processes.map(({ env }) => env.KEY)).toEqual(["typed-by-the-person"]);
  expect(await everythingKept()).not.toContain("typed-by-the-person");
});

test("a script is told to use a header, and a header that is refused is no reason to sign in", async () => {
  const mock = await startMock({});
  const authority = await requireSignIn(mock);
  authority.access.set("right-token", "read");
  const bearing = (token: string) => ({ ...mock.http, headers: { Authorization: `Bearer ${token}` } });
  const { reaches } = await startWith({
    none: mock.http,
    wrong: bearing("wrong-token"),
    right: bearing("right-token"),
  });
  expect((await reaches("none", "needsSignIn")).detail).toMatch(/code-mode servers.*"headers"/);
  expect((await reaches("wrong", "failed")).detail).toContain("HTTP 401. Check the token");
  await reaches("right", "ready");
});
