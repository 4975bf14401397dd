import { execFile } from "node:child_process";
import { readFileSync } from "node:fs";
import { createServer } from "node:http";
import { connect } from "node:net";
import path from "node:path";
import { pipeline } from "node:stream";
import * as tls from "node:tls";
import { expect, test } from "vitest";
import { makeCertificate } from "../../cells/wires/support.ts";
import { startMockModel } from "../../support/mock-model.ts";
import { BIN, scratchFolders } from "../../support/owner.ts";
import { serve } from "../../support/servers.ts";

const join = (socket, port: number) => pipeline(socket, connect(port, "127.0.0.1"), socket, () => {});

/** A proxy through which every tunnel leads to the model, as `https://model.test`. */
async function startProxy(modelUrl: string) {
  const { cert, key } = makeCertificate("DNS:model.test");
  const identity = { cert: readFileSync(cert), key: readFileSync(key) };
  const front = await serve(tls.createServer(identity, (socket) => join(socket, Number(new URL(modelUrl).port))));
  const asked: string[] = [];
  const proxy = createServer((request, response) => {
    asked.push(request.url);
    response.writeHead(400).end();
  });
  proxy.on("connect", ({ url, headers }, socket) => {
    asked.push(`${url} ${headers["proxy-authorization"]}`);
    socket.write("HTTP/1.1 200 OK\r\n\r\n");
    join(socket, front);
  });
  return { address: `127.0.0.1:${await serve(proxy)}`, cert, asked };
}

function exec(baseUrl: string, variables: Record<string, string>) {
  const { root, home, cwd } = scratchFolders();
  const env = { PATH: "/usr/bin:/bin", HOME: root, CODE_MODE_HOME: home, OPENAI_API_KEY: "test-key", ...variables };
  const args = ["exec", "--model", "openai/gpt-5.5", "--base-url", baseUrl, "Hello"];
  return new Promise<{ stdout: string; stderr: string }>((resolve) =>
    execFile(path.join(BIN, "code-mode"), args, { cwd, env }, (_, stdout, stderr) => resolve({ stdout, stderr })),
  );
}

test("a model is reached through HTTPS_PROXY, written without its scheme and with a password", async () => {
  await using model = await startMockModel();
  const { address, cert, asked } = await startProxy(model.url);
  const result = exec("https://model.test/v1", { HTTPS_PROXY: `me:secret@${address}`, NODE_EXTRA_CA_CERTS: cert });
  (await model.next()).say("Through");
  expect((await result).stdout).toBe("Through\n");
  expect(asked).toEqual([`model.test:443 Basic ${btoa("me:secret")}`]);
});

test("an authority that is not trusted fails at once, with the fix", async () => {
  await using model = await startMockModel();
  const { address, asked } = await startProxy(model.url);
  const { stderr } = await exec("https://model.test/v1", { https_proxy: `http://${address}` });
  expect(stderr).toMatch(/Cannot reach https:\/\/model.test.*certificate.*NODE_EXTRA_CA_CERTS/);
  expect([asked.length, model.requests.length]).toEqual([1, 0]);
});

test("a model on this machine is reached directly", async () => {
  await using model = await startMockModel();
  const { address, asked } = await startProxy(model.url);
  const result = exec(model.url, { ALL_PROXY: `http://${address}` });
  (await model.next()).say("Direct");
  expect([(await result).stdout, asked]).toEqual(["Direct\n", []]);
});
