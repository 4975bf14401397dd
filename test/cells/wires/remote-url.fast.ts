import * as fc from "fast-check";
import { expect, test } from "vitest";
import { parseHostAddress } from "../../../src/cells/hosts/remote-url.ts";

/** What the settings' rules depend on. */
function parseHostUrl(text: string) {
  const { url, encrypted, loopback } = parseHostAddress(text);
  return { url, encrypted, loopback };
}

test.each([
  [" WS://LocalHost:4500/ \r\n", "ws://localhost:4500", false, true],
  ["wss://Hosts.Example:443/Team/", "wss://hosts.example/Team", true, false],
  ["GRPC://0x7F.1:09000", "grpc://127.0.0.1:9000", false, true],
  ["http://[0:0:0:0:0:0:0:1]:80", "http://[::1]", false, true],
  ["https://[::ffff:127.0.0.1]:1", "https://[::ffff:7f00:1]:1", true, true],
  ["ws://127.0.0.1.example:1", "ws://127.0.0.1.example:1", false, false],
  ["ws://localhost.example:1", "ws://localhost.example:1", false, false],
  ["grpc://0.0.0.0:1", "grpc://0.0.0.0:1", false, false],
])("%j is %s", (text, url, encrypted, loopback) => {
  expect(parseHostUrl(text)).toEqual({ url, encrypted, loopback });
});

test.each([
  ["", /must be like/],
  ["localhost:4500", /must be like/],
  ["ftp://secret.example", /must be like/],
  ["ws:///secret", /must be like/],
  ["ws://a b:1", /must be like/],
  ["ws://host:99999", /valid host and port/],
  ["ws://host:0", /valid host and port/],
  ["ws://me:secret@host:1", /token apart/],
  ["ws://127.0.0.1@secret:1", /token apart/],
  ["ws://host:1?token=secret", /token apart/],
  ["https://host/secret", /no path/],
])("%j is refused without being repeated", (text, message) => {
  expect(() => parseHostUrl(text)).toThrow(message);
  expect(() => parseHostUrl(text)).toThrow(/^(?!.*secret)/);
});

test("a normalised URL reads as itself", async () => {
  const urls = fc.webUrl({ validSchemes: ["ws", "WSS"], authoritySettings: { withIPv4: true, withIPv6: true } });
  const settles = fc.property(urls, (text) => {
    fc.pre(URL.canParse(text));
    expect(parseHostUrl(parseHostUrl(text).url)).toEqual(parseHostUrl(text));
  });
  await fc.assert(settles, { seed: 3 });
});
