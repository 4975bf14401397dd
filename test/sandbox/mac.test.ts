// The parts of macOS's support that can run anywhere.
import { expect, test } from "vitest";
import { listeningPorts, portRules } from "../../src/sandbox/macos/ports.ts";
import { seatbeltProfile } from "../../src/sandbox/macos/profile.ts";
import { macShells } from "../../src/tools/shell/shells.ts";

/** Prints a row for port 5432, and for each port that listens on Linux's loopback. `PORT` stands for the number. */
function lister(row: string) {
  const script = `for port in 1538 $(awk '$4 == "0A" { print substr($2, 10) }' /proc/net/tcp); do
    echo "$0" | sed "s/PORT/$((0x$port))/"; done`;
  return ["/bin/sh", "-c", script, row] as const;
}
const NETSTAT = lister("tcp4       0      0  127.0.0.1.PORT         *.*                    LISTEN");
const NETTOP = lister("tcp4 127.0.0.1:PORT<->*:*,Listen,");
const PARTIAL = ["/bin/echo", "tcp4 0 0 127.0.0.1.80 *.* LISTEN"] as const;

test("a list of ports is believed only if it shows one that is known to be open", async () => {
  expect(await listeningPorts([NETSTAT])).toContain(5432);
  expect(await listeningPorts([["/bin/true"], NETTOP])).toContain(5432);
  expect(await listeningPorts([["/bin/true"], ["/bin/false"], ["/missing"], PARTIAL])).toBeUndefined();
});

test("where the open ports are not known, a command reaches only its proxy and the granted ones", () => {
  const outbound = (outside: number[] | undefined) =>
    Array.from(
      seatbeltProfile([], { ports: portRules(outside, [9000], [5432, 9000], 1080) }).matchAll(
        /(\w+) network-outbound .*:(.+)"/g,
      ),
      ([, verb, port]) => `${verb} ${port}`,
    );
  expect(outbound(undefined)).toEqual(["allow 1080", "allow 5432"]);
  expect(outbound([22, 5432])).toEqual(["allow *", "deny 22", "deny 9000"]);
});

test.each([
  ["/bin/zsh", "/bin/zsh"],
  ["/opt/homebrew/bin/zsh", "/opt/homebrew/bin/zsh"],
  ["/usr/local/bin/bash", "/usr/local/bin/bash"],
  ["/bin/bash", "/opt/homebrew/bin/bash"],
  ["/opt/homebrew/bin/fish", "/bin/zsh"],
  ["/Users/me/project/zsh", "/bin/zsh"],
  [undefined, "/bin/zsh"],
])("a Mac whose user has %s tries %s first", (own, first) => {
  expect(macShells(own)[0]).toBe(first);
});
