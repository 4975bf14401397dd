import * as fc from "fast-check";
import { expect, test } from "vitest";
import { authorityOf, isLinkLocal, leadsToLoopback, parseEndpoint } from "../../src/sandbox/network/addresses.ts";
import { upstreamFor } from "../../src/sandbox/network/upstream.ts";

test.for([
  ["Registry.TEST.:8080", "registry.test:8080"],
  ["bücher.test", "xn--bcher-kva.test:80"],
  ["0x7f.1", "127.0.0.1:80"],
  ["[0:0::1]:1", "[::1]:1"],
  ...["", "a.test:0", "a.test:65536", "a@b.test", "a.test/b", "a b", "*.test", "a..test", "a\u202e.test"].map((bad) => [
    bad,
    undefined,
  ]),
])("%j has one spelling", ([authority, spelling]) => {
  const endpoint = parseEndpoint(authority!, 80);
  expect(endpoint && authorityOf(endpoint)).toBe(spelling);
});

test("whatever parses is plain text that parses to itself", async () => {
  const text = fc.oneof(
    fc.string(),
    fc.domain(),
    fc.ipV4Extended(),
    fc.ipV6().map((address) => `[${address}]`),
  );
  const property = fc.property(text, (authority) => {
    const endpoint = parseEndpoint(authority, 80);
    fc.pre(endpoint !== undefined);
    expect(endpoint.host).toMatch(/^[a-z\d_.:-]+$/);
    expect(parseEndpoint(authorityOf(endpoint), 1)).toEqual(endpoint);
  });
  await fc.assert(property, { seed: 1, numRuns: 500 });
});

test("loopback and link-local addresses are known in every form", () => {
  const loopback = ["localhost", "app.localhost", "127.9.9.9", "0.0.0.0", "::", "::1", "::ffff:7f00:1"];
  const linkLocal = ["169.254.1.1", "::ffff:169.254.1.1", "fe80::1"];
  const all = [...loopback, ...linkLocal, "localhost.test", "192.0.2.1", "2001:db8::1"];
  expect([all.filter(leadsToLoopback), all.filter(isLinkLocal)]).toEqual([loopback, linkLocal]);
});

test("NO_PROXY exempts a domain with its subdomains from the person's proxy", () => {
  const env = { HTTPS_PROXY: "proxy.test:3128", no_proxy: ".inner.test, other.test:443" };
  const hosts = ["inner.test", "a.inner.test", "other.test", "winner.test"];
  expect(hosts.filter((host) => upstreamFor({ host, port: 443, protocol: "https" }, env))).toEqual(["winner.test"]);
});
