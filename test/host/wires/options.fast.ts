import { writeFileSync } from "node:fs";
import { expect, test } from "vitest";
import { parseCommand } from "../../../host/options.ts";
import { scratchFolder } from "../../cells/wires/support.ts";

const parse = (line: string, env = {}) => parseCommand(line.split(" ").filter(Boolean), env);

test.each(["", "--listen stdio", "--listen stdio://", "--listen GRPC+stdio://"])("%j is gRPC on stdio", (line) => {
  expect(parse(line)).toMatchObject({ kind: "stdio", wire: "grpc" });
});

test.each([
  ["ws://127.0.0.1:80", { wire: "ws", hostname: "127.0.0.1", port: 80 }],
  ["grpc://[0:0::1]:0/", { wire: "grpc", hostname: "[::1]", port: 0 }],
])("%s needs no token", (url, address) => {
  expect(parse(`--listen ${url}`)).toMatchObject({ kind: "port", ...address, token: undefined });
});

test.each(["ws://0.0.0.0:1", "grpc://[::]:1", "ws://192.0.2.1:1", "grpc://[::ffff:192.0.2.1]:1"])(
  "%s needs one",
  (url) => {
    expect(() => parse(`--listen ${url}`)).toThrow(/Set CODE_MODE_HOST_TOKEN or pass --token-file/);
    expect(parse(`--listen ${url}`, { CODE_MODE_HOST_TOKEN: "secret" })).toMatchObject({ token: "secret" });
  },
);

test("a token file may have a BOM and line endings, and wins over the environment", () => {
  using folder = scratchFolder();
  writeFileSync(folder.file("token"), "\ufeffsecret\r\n\r\n");
  const args = ["--listen", "ws://127.0.0.1:0", "--token-file", folder.file("token")];
  expect(parseCommand(args, { CODE_MODE_HOST_TOKEN: "other" })).toMatchObject({ token: "secret" });
});

test.each(["", " ", "two words"])("the token %j is an error, not an open door", (token) => {
  expect(() => parse("--listen ws://127.0.0.1:0", { CODE_MODE_HOST_TOKEN: token })).toThrow(/must be 1 to 4,096/);
});

test.each([
  ["--listen ws://localhost:1", /an IP address/],
  ["--listen ws://127.0.0.1", /Cannot listen/],
  ["--listen grpc://127.0.0.1:65536", /Cannot listen/],
  ["--listen wss://127.0.0.1:1", /For TLS, add --tls-cert/],
  ["--token secret", /Unknown option/],
  ["--tls-cert a.pem", /needs a port/],
  ["--listen ws://127.0.0.1:1 --tls-cert a.pem", /needs both/],
  ["--listen ws://127.0.0.1:1 --token-file missing", /Cannot read the file of --token-file/],
  ["--listen ws://127.0.0.1:1 --heartbeat-interval soon", /whole number/],
  ["--listen ws://127.0.0.1:1 --heartbeat-timeout 100", /at least twice/],
])("%s is refused", (line, message) => {
  expect(() => parse(line)).toThrow(message);
});
