import http from "node:http";
import http2 from "node:http2";
import net from "node:net";
import { afterEach, describe, expect, test, vi } from "vitest";
import { WebSocketServer } from "ws";
import { CodeModeError } from "../../../src/base/errors.ts";
import { VERSION } from "../../../src/base/version.ts";
import { remoteHost } from "../../../src/cells/hosts/remote.ts";
import { LiveHost } from "../../../src/protocol/host/proto/live_pb.ts";
import { startRemoteHost } from "../../support/remote-host.ts";
import { mockGrpcHost, route } from "./mock-grpc.ts";
import { answerFrom, connectTo, listen, makeCertificate, QUIET, SCHEMES } from "./support.ts";

const failure = (code: string, message: RegExp) => ({ code, message: expect.stringMatching(message) });
const FUTURE = { protocol: 99, version: "9.9.9", capabilities: [] };

afterEach(() => vi.unstubAllEnvs());

describe.each(SCHEMES)("over %s", (scheme) => {
  test("a host with a token takes that token and no other", async () => {
    await using host = await startRemoteHost(scheme, { token: "right-token" });
    expect(await answerFrom(host.url, { token: " right-token\n" })).toEqual(["42"]);
    await expect(connectTo(host.url)).rejects.toMatchObject(failure("host_unavailable", /needs a token/));
    for (const token of ["right-toke", "right-token2", "right tökén"]) {
      const error = await connectTo(host.url, { token }).catch((thrown) => thrown);
      expect(error).toMatchObject(failure("host_unavailable", /refused the token|Enter it again/));
      expect(error.message).not.toContain(token);
    }
  });

  test("TLS works with the host's CA, by address and by name, and with nothing less", async () => {
    using tls = makeCertificate();
    using other = makeCertificate();
    await using host = await startRemoteHost(scheme, { tls, token: "right-token" });
    expect(host.url).toMatch(/^(wss|https):/);
    const access = { token: "right-token", ca: `\ufeff${other.ca}${tls.ca}`.replaceAll("\n", "\r\n") };
    expect(await answerFrom(host.url, access)).toEqual(["42"]);
    expect(await answerFrom(host.url.replace("127.0.0.1", "localhost"), access)).toEqual(["42"]);

    const untrusted = failure("host_unavailable", /certificate cannot be trusted/);
    await expect(connectTo(host.url)).rejects.toMatchObject(untrusted);
    await expect(connectTo(host.url, { ca: other.ca })).rejects.toMatchObject(untrusted);
    await expect(connectTo(host.url, { ca: "oops" })).rejects.toMatchObject(failure("host_unavailable", /not a PEM/));
  });

  test("a trusted certificate for another name is refused", async () => {
    using tls = makeCertificate("DNS:other.example");
    await using host = await startRemoteHost(scheme, { tls });
    await expect(connectTo(host.url, tls)).rejects.toMatchObject(failure("host_unavailable", /cannot be trusted/));
  });

  test("a URL with the wrong scheme for its host says so", async () => {
    await using host = await startRemoteHost(scheme);
    for (const wrong of scheme === "ws" ? ["wss", "grpc"] : ["https", "ws"]) {
      await expect(connectTo(`${wrong}://127.0.0.1:${host.port}`)).rejects.toMatchObject(
        failure("host_unavailable", /does not answer as a host.*scheme/),
      );
    }
  });

  test("a stopped host is worth another try, which finds it restarted", async () => {
    await using first = await startRemoteHost(scheme);
    await first.kill();
    await expect(connectTo(first.url)).rejects.toMatchObject(failure("host_lost", /ECONNREFUSED.*is running/));
    await using second = await startRemoteHost(scheme, { port: first.port });
    expect(await answerFrom(second.url)).toEqual(["42"]);
  });

  test("a server that says nothing times out, and an abort ends the wait and the socket", async () => {
    const reached = Promise.withResolvers<net.Socket>();
    using mute = await listen(net.createServer((socket) => reached.resolve(socket.resume())));
    const url = `${scheme}://127.0.0.1:${mute.port}`;
    const stop = new AbortController();
    const connecting = remoteHost(url, async () => ({}), QUIET).connect(stop.signal);
    const socket = await reached.promise;
    stop.abort(new Error("stopped"));
    await expect(connecting).rejects.toThrow("stopped");
    await expect.poll(() => socket.closed).toBe(true);

    await expect(connectTo(url, {}, { connectTimeoutMs: 100 })).rejects.toMatchObject(failure("host_lost", /0.1 s/));
  });

  test.each([
    [302, "host_unavailable"],
    [404, "host_unavailable"],
    [401, "host_unavailable"],
    [429, "host_lost"],
    [503, "host_lost"],
  ])("HTTP %i is %s, and leads nowhere else", async (status, code) => {
    using elsewhere = await listen(net.createServer());
    const headers = { location: `http://127.0.0.1:${elsewhere.port}/` };
    using server = await listen(
      (scheme === "ws" ? http : (http2 as any)).createServer((_, response) =>
        response.writeHead(status, headers).end(),
      ),
    );
    await expect(connectTo(`${scheme}://127.0.0.1:${server.port}`)).rejects.toMatchObject({ code });
    expect(elsewhere.sockets).toEqual([]);
  });

  test("a proxy in the environment is not used", async () => {
    using proxy = await listen(net.createServer());
    for (const name of ["grpc_proxy", "http_proxy", "https_proxy"]) vi.stubEnv(name, `http://127.0.0.1:${proxy.port}`);
    for (const name of ["no_proxy", "no_grpc_proxy"]) vi.stubEnv(name, undefined);
    await using host = await startRemoteHost(scheme);
    expect([await answerFrom(host.url), proxy.sockets]).toEqual([["42"], []]);
  });

  test("a refusal by `access` is passed on, and nothing is dialled", async () => {
    using server = await listen(net.createServer());
    const refusal = new CodeModeError("denied", "Not this host.");
    const provider = remoteHost(`${scheme}://127.0.0.1:${server.port}`, () => Promise.reject(refusal), QUIET);
    await expect(provider.connect(new AbortController().signal)).rejects.toBe(refusal);
    expect(server.sockets).toEqual([]);
  });

  test("a host of another protocol is refused with both versions named", async () => {
    using host =
      scheme === "ws"
        ? await mockWebSocket(({ id }) => JSON.stringify({ jsonrpc: "2.0", id, result: FUTURE }))
        : await mockGrpcHost([route(LiveHost.method.greet, (_, reply) => reply.end(FUTURE))]);
    await expect(connectTo(`${scheme}://127.0.0.1:${host.port}`)).rejects.toMatchObject(
      failure("host_unavailable", new RegExp(`${VERSION}.*9\\.9\\.9`)),
    );
  });

  test("another service on the same wire is not a host", async () => {
    using other = scheme === "ws" ? await mockWebSocket(() => "hello") : await mockGrpcHost([]);
    await expect(connectTo(`${scheme}://127.0.0.1:${other.port}`)).rejects.toMatchObject(
      failure("host_unavailable", /does not answer as a host/),
    );
  });
});

function mockWebSocket(answer: (request: { id: number }) => string) {
  const server = http.createServer();
  new WebSocketServer({ server }).on("connection", (socket) =>
    socket.on("message", (data: Buffer) => socket.send(answer(JSON.parse(data.toString())))),
  );
  return listen(server);
}
