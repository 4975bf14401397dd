import { readFileSync } from "node:fs";
import { createServer } from "node:http";
import { createServer as createSecureServer } from "node:https";
import { getCACertificates, setDefaultCACertificates } from "node:tls";
import { brotliCompressSync, deflateSync, gzipSync } from "node:zlib";
import * as fc from "fast-check";
import { expect, onTestFinished, test } from "vitest";
import { htmlReader } from "../../src/tools/web/page-text.ts";
import { makeCertificate } from "../cells/wires/support.ts";
import { startOwner } from "../support/owner.ts";
import { serve } from "../support/servers.ts";

const PAGE = `<!doctype html><title>Guide</title><style>p { color: red }</style><script>let a = "<p>";</script>
<h2><a href="#top">Install</a></h2><p>Run   <b>it</b>, see <a href="../api?x=1&amp;y=2">the API</a> &mdash; <a href="javascript:x()">now</a>.
<ul><li><p>one<li>two<li></ul><pre><span>if (a &lt; b)</span>\n  go()</pre><table><tr><th>k<th>v<tr><td>a<sup></sup><td>2<sup>32</sup></table>`;
const TEXT = `Guide

## Install

Run it, see the API (https://docs.example/api?x=1&y=2) — now.

- one
- two

\`\`\`
if (a < b)
  go()
\`\`\`

k | v
a | 2^32`;

const fetching = (url: string) => `text(await tools.fetch_url({ url: ${JSON.stringify(url)} }))`;

async function site(routes: Record<string, [status: number, headers: object, body?: string | Buffer]>) {
  const seen: string[] = [];
  const port = await serve(
    createServer((request, response) => {
      seen.push(request.url!);
      const [status, headers, body] = routes[request.url!] ?? [404, {}, "No such page"];
      response.writeHead(status, { ...headers }).end(body);
    }),
  );
  return { seen, port, at: (route: string) => `http://127.0.0.1:${port}${route}` };
}

test("a page reads the same however it is cut into pieces", async () => {
  const cuts = fc.array(fc.nat(PAGE.length), { maxLength: 30 });
  const property = fc.asyncProperty(cuts, async (points) => {
    const reader = await htmlReader(new URL("https://docs.example/guide/start"));
    const edges = [0, ...points.toSorted((a, b) => a - b), PAGE.length];
    for (const [index, end] of edges.slice(1).entries()) reader.write(PAGE.slice(edges[index], end));
    expect(reader.end()).toBe(TEXT);
  });
  await fc.assert(property, { seed: 6 });
});

test("a link starts at the page's own base, if it has one", async () => {
  const reader = await htmlReader(new URL("https://docs.example/guide/start"));
  reader.write('<base href="/v2/"><a href="api">API</a>');
  expect(reader.end()).toBe("API (https://docs.example/v2/api)");
});

test("nothing is sent before the person allows it, one answer covers the thread, and a redirect elsewhere asks again", async () => {
  const other = await site({});
  const first = await site({
    "/old": [301, { location: "/new" }],
    "/new": [
      200,
      { "content-type": "text/html; charset=ISO-8859-1", "content-encoding": "gzip" },
      gzipSync(Buffer.from("<p>caf\xe9", "latin1")),
    ],
    "/away": [302, { location: other.at("/private") }],
  });
  const thread = await (await startOwner()).newThread();
  const running = thread.run(fetching(first.at("/old")));
  const question = await thread.nextApproval();
  expect([question.action, first.seen]).toEqual([
    { kind: "access", access: { type: "port", port: first.port }, command: `fetch_url ${first.at("/old")}` },
    [],
  ]);
  await question.answer("acceptForSession");
  expect(JSON.parse((await running).text)).toEqual({ url: first.at("/new"), status: 200, text: "café" });

  const redirected = thread.run(fetching(first.at("/away")));
  await (await thread.nextApproval()).answer("decline");
  expect([(await redirected).error, other.seen]).toEqual([expect.stringContaining("Denied"), []]);
});

test("a page is unpacked however the server packed it", async () => {
  const packers = { br: brotliCompressSync, deflate: deflateSync, "X-Gzip": gzipSync };
  const routes = Object.entries(packers).map(([name, pack]) => [
    `/${name}`,
    [200, { "content-encoding": name }, pack("hello")],
  ]);
  const { at } = await site(Object.fromEntries(routes));
  const thread = await (await startOwner({ sandbox: "danger-full-access" })).newThread();
  for (const name of Object.keys(packers))
    expect(JSON.parse((await thread.run(fetching(at(`/${name}`)))).text).text).toBe("hello");
});

test("a host that a rule forbids is refused before its name is looked up, with full access too", async () => {
  const owner = await startOwner({ sandbox: "danger-full-access" });
  owner.writeRules(
    'network_rule(host="docs.invalid", protocol="https", decision="forbidden", justification="Not there.")',
  );
  expect((await (await owner.newThread()).run(fetching("https://DOCS.invalid./a"))).error).toMatch(/Denied.*Not there/);
});

test("what cannot be read as a page fails with its cause", async () => {
  const { at } = await site({
    "/loop": [302, { location: "/loop" }],
    "/file": [302, { location: "file:///notes.txt" }],
    "/zip": [200, { "content-type": "application/zip" }, "PK"],
    "/bomb": [200, { "content-encoding": "gzip" }, gzipSync(Buffer.alloc(65 * 1024 * 1024, "a"))],
    "/zstd": [200, { "content-encoding": "zstd" }, "bytes"],
    "/deep": [200, { "content-type": "text/html" }, "<div>".repeat(100_000)],
  });
  const cutOff = await serve(createServer((_, response) => response.write("half", () => response.destroy())));
  const thread = await (await startOwner({ sandbox: "danger-full-access" })).newThread();
  const errorOf = async (url: string) => (await thread.run(fetching(url))).error;
  expect(await errorOf(at("/loop"))).toContain("redirects more than 10 times");
  expect(await errorOf(at("/file"))).toContain("not a web page");
  expect(await errorOf(at("/zip"))).toContain("application/zip, not text");
  expect(await errorOf(at("/bomb"))).toContain("over the limit of 64 MiB");
  expect(await errorOf(at("/zstd"))).toContain("packed as zstd");
  expect(await errorOf(at("/deep"))).toContain("nest more than");
  expect(await errorOf(`http://127.0.0.1:${cutOff}/`)).toContain("Cannot fetch");
  expect(await errorOf("file:///notes.txt")).toContain("expected an http:// or https:// URL");
  expect(JSON.parse((await thread.run(fetching(at("/gone")))).text)).toMatchObject({
    status: 404,
    text: "No such page",
  });
});

test("HTTPS works with a certificate that is trusted, and with no other", async () => {
  const owner = await startOwner({ sandbox: "danger-full-access" });
  using files = makeCertificate("DNS:localhost");
  const [key, cert] = [readFileSync(files.key), files.ca];
  const port = await serve(createSecureServer({ key, cert }, (_, response) => response.end("secure")));
  const thread = await owner.newThread();
  expect((await thread.run(fetching(`https://localhost:${port}/`))).error).toMatch(/self.signed/);

  const usual = getCACertificates("default");
  setDefaultCACertificates([cert]);
  onTestFinished(() => setDefaultCACertificates(usual));
  expect((await thread.run(fetching(`https://localhost:${port}/`))).text).toContain('"text":"secure"');
  expect((await thread.run(fetching(`https://127.0.0.1:${port}/`))).error).toMatch(/does not match/);
});
