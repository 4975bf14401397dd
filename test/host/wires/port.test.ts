import { once } from "node:events";
import http from "node:http";
import http2 from "node:http2";
import https from "node:https";
import * as fc from "fast-check";
import { describe, expect, test } from "vitest";
import { WebSocket } from "ws";
import { VERSION } from "../../../src/base/version.ts";
import { HOST_LIMITS } from "../../../src/protocol/host/limits.ts";
import { answerFrom, connectTo, makeCertificate, SCHEMES } from "../../cells/wires/support.ts";
import { startRemoteHost } from "../../support/remote-host.ts";
import { closed, dial, rawClient } from "./sockets.ts";

async function statusOf(url: string, options: https.RequestOptions = {}) {
  const [response] = await once(
    (url.startsWith("https") ? https : http).get(url, { ...options, agent: false }),
    "response",
  );
  return response.resume().statusCode;
}

const HTTP2_PREFACE = "PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n";
const UPGRADE =
  "GET / HTTP/1.1\r\nHost: a\r\nConnection: Upgrade\r\nUpgrade: websocket\r\nSec-WebSocket-Version: 13\r\n" +
  `Sec-WebSocket-Key: ${Buffer.alloc(16).toString("base64")}\r\n\r\n`;

describe.each(SCHEMES)("on a %s port", (scheme) => {
  test("health needs no token, and is refused to a browser", async () => {
    await using host = await startRemoteHost(scheme, { token: "secret" });
    const base = `http://127.0.0.1:${host.port}`;
    expect(await statusOf(`${base}/healthz`)).toBe(200);
    expect(await statusOf(`${base}/healthz`, { headers: { origin: "null" } })).toBe(403);
    expect(await statusOf(`${base}/other`)).toBe(404);
  });

  test("health answers over TLS, also to a client that would speak HTTP/2", async () => {
    using tls = makeCertificate();
    await using host = await startRemoteHost(scheme, { tls });
    const options = { ca: tls.ca, ALPNProtocols: ["h2", "http/1.1"] };
    expect(await statusOf(`https://127.0.0.1:${host.port}/healthz`, options)).toBe(200);
  });

  test("IPv6 is served, and printed in brackets", async () => {
    await using host = await startRemoteHost(scheme, { ip: "[::ffff:127.0.0.1]" });
    expect(host.url).toMatch(/^(ws|http):\/\/\[::ffff:7f00:1\]:\d+$/);
    expect(await answerFrom(host.url)).toEqual(["42"]);
  });

  test("malformed bytes end only their own connection", async () => {
    await using host = await startRemoteHost(scheme, { heartbeat: { intervalMs: 100, timeoutMs: 2000 } });
    await using bystander = await connectTo(host.url);
    const session = await bystander.open();
    const starts = fc.constantFrom("", "PR", "GET /", UPGRADE, HTTP2_PREFACE, `${HTTP2_PREFACE}\0\0\0\x04\0\0\0\0\0`);
    const junk = await fc.sample(fc.tuple(starts, fc.uint8Array({ maxLength: 200, size: "max" }), fc.boolean()), {
      seed: 3,
      numRuns: 200,
    });
    await Promise.all(
      junk.map(([start, bytes, hangUp]) => {
        const socket = dial(host.port);
        socket[hangUp ? "end" : "write"](Buffer.concat([Buffer.from(start), bytes]));
        return closed(socket);
      }),
    );
    expect(await session.texts("text(1)")).toEqual(["1"]);
  });
});

test("a port in use and a key of another certificate are explained", async () => {
  await using host = await startRemoteHost("grpc");
  await expect(startRemoteHost("grpc", { port: host.port })).rejects.toThrow(/exited with 1.*port is in use/s);
  using one = makeCertificate();
  using other = makeCertificate();
  const tls = { cert: one.cert, key: other.key };
  await expect(startRemoteHost("grpc", { tls })).rejects.toThrow(/exited with 1.*certificate and its own key/s);
});

test("a WebSocket or a gRPC call with an Origin is refused, even with the token", async () => {
  const headers = { origin: "http://127.0.0.1", authorization: "Bearer secret" };
  await using ws = await startRemoteHost("ws", { token: "secret" });
  await expect(once(new WebSocket(ws.url, { headers }), "open")).rejects.toThrow("403");

  await using grpc = await startRemoteHost("grpc", { token: "secret" });
  const client = http2.connect(grpc.url).on("error", () => {});
  const call = {
    ":method": "POST",
    ":path": "/codex.code_mode.v1.CodeModeHost/OpenSession",
    "content-type": "application/grpc",
  };
  const [response] = await once(client.request({ ...call, ...headers }).end(Buffer.alloc(5)), "response");
  expect(response["grpc-status"]).toBe("7");
});

describe("a WebSocket client", () => {
  test("of another protocol gets no session, and is told both versions", async () => {
    await using host = await startRemoteHost("ws");
    const { error } = await (await rawClient(host.url, 99)).request("session/open", {});
    expect(error.message).toMatch(new RegExp(`9\\.9\\.9.*${VERSION}`));
  });

  test("that announces a message past the limit is dropped before it sends it", async () => {
    await using host = await startRemoteHost("ws", { heartbeat: { intervalMs: 60_000, timeoutMs: 120_000 } });
    const socket = dial(host.port);
    const frame = Buffer.from([0x81, 0xff, ...Array(12).fill(0)]);
    frame.writeBigUInt64BE(BigInt(HOST_LIMITS.messageChars + 1), 2);
    socket.write(Buffer.concat([Buffer.from(UPGRADE), frame]));
    await closed(socket);
    expect(await answerFrom(host.url)).toEqual(["42"]);
  });
});
