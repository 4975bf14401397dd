import { expect, test } from "vitest";
import { withoutLogins } from "../../src/sandbox/logins.ts";

const LOGINS = [
  "//registry.test/:_authToken=planted",
  "  _auth = planted",
  "; _password=planted",
  '"//registry.test/:_authToken" "planted"',
  '  npmAuthToken: "planted"',
  ":api_key: planted",
  "index-url = https://ada:planted@index.test/simple",
  '[url "https://planted@host.test/"]',
  "\textraHeader = AUTHORIZATION: bearer planted",
  '\thelper = "!f() { echo password=planted; }; f"',
  'mine = { index = "sparse+https://index.test/", token = "planted" }',
  'token = """\nplanted\n"""',
  "signingKey=first\\\nplanted",
  "nexusPass=planted",
];
const SETTINGS = [
  "registry=https://registry.test/",
  "@team:registry=https://registry.test/team/",
  "init-author-name=Ada",
  '[url "ssh://git@host.test/"]',
  "[credential]",
  "\temail = ada@example.invalid",
  'yarnPath: ".yarn/releases/yarn.cjs"',
];

test("in any order and with either line end, logins go and other settings stay", () => {
  let seed = 17;
  const next = () => (seed = (seed * 48_271) % 2_147_483_647);
  for (let round = 0; round < 200; round++) {
    const lines = [...LOGINS, ...SETTINGS].map((line) => [next(), line] as const).sort(([a], [b]) => a - b);
    const text = lines.map(([, line]) => line).join("\n");
    const kept = withoutLogins(round % 2 ? text : `\uFEFF${text.replaceAll("\n", "\r\n")}`);
    expect(kept).not.toContain("planted");
    expect(
      kept
        .trimStart()
        .split(/\r?\n/)
        .map((line) => line.trim()),
    ).toEqual(expect.arrayContaining(SETTINGS.map((line) => line.trim())));
  }
});

test("XML keeps its form without its logins", () => {
  const server = (logins: string) => `\uFEFF<settings><server><id>a</id>${logins}</server></settings>`;
  const logins = `<password>\nplanted</password><httpHeaders><value>planted</value></httpHeaders><nexus.token>planted</nexus.token><add key="ClearTextPassword" value="planted" />`;
  expect(withoutLogins(server(logins))).toBe(server(""));
});
