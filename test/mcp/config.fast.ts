import { homedir } from "node:os";
import path from "node:path";
import * as fc from "fast-check";
import { expect, onTestFinished, test, vi } from "vitest";
import * as toml from "../../src/base/toml.ts";
import { ConfigFile } from "../../src/mcp/config-file.ts";
import { type Entry, parseConfig } from "../../src/mcp/config.ts";
import { serverNamer, toolNamer } from "../../src/mcp/names.ts";
import { readEnvFile, resolveTransport } from "../../src/mcp/variables.ts";
import { scratchFolders } from "../support/owner.ts";
import { writeConfig } from "./support.ts";

function read(config: object | string) {
  const source = path.join(scratchFolders().cwd, "mcp.json");
  writeConfig(source, config);
  return new ConfigFile({ source, folder: null }).read().map((each) => ({ ...each, source: "" }));
}

function resolve(written: object, folder = "/project") {
  const placed = { entry: read({ servers: { a: written } })[0] as Entry, folders: [folder, "/other/docs"] as const };
  return resolveTransport(placed, readEnvFile(placed), {}).transport;
}

test("a file as people save it, in either spelling, means the same as a clean one", () => {
  const [clean] = read({ servers: { a: { command: "run", args: ["8080"], env: { ON: "true" } } } });
  const saved = `\uFEFF// Mine\r\n{ "mcpServers": {\r\n\r\n "a": { "type": "STDIO ", "command": "run", /* port */
    "args": [8080,], "env": { "ON": true }, "autoApprove": [], "auth": {}, "timeout": 60, "url": null, "cwd": null, },\r\n}, }`;
  expect(read(saved)).toEqual([{ ...clean, section: "mcpServers" }]);
  expect(["", "// Nothing yet", "{}"].flatMap(read)).toEqual([]);
  const urls = [
    { url: "u" },
    { type: "streamable-http", url: "u" },
    { type: "streamableHttp", url: "u" },
    { serverUrl: "u" },
  ];
  for (const entry of urls)
    expect(read({ servers: { entry } })).toMatchObject([{ transport: { type: "http", url: "u" } }]);
});

test.for([
  ['{\n"servers": {\n"a": {"command": "x" "key": "hush"}}}', /mcp\.json is not valid JSON: comma expected on line 3/],
  ['{"a": {"command": "x"}}', /mcp\.json has no "servers" or "mcpServers"/],
  ['{"servers": []}', /mcp\.json\. servers: .*expected record/],
  [Buffer.from('{"servers": {}}', "utf16le").toString(), /Save it as UTF-8/],
  ["[".repeat(100_000), /mcp\.json/],
  [`"${"hush".repeat(300_000)}"`, /larger than 1 MiB/],
])("a bad file is named, and never quoted (%#)", ([text, cause]) => {
  const entries = read(text as string);
  expect(entries).toMatchObject([{ name: "mcp.json", problem: expect.stringMatching(cause) }]);
  expect(JSON.stringify(entries)).not.toContain("hush");
});

test.for([
  [{}, 'either a "command" or a "url"'],
  [{ command: "x", url: "y" }, 'either a "command" or a "url"'],
  [{ type: "ws", url: "y" }, "type: expected"],
  [{ command: "x", args: "-y" }, "args: "],
  [{ command: "x", approval: "always" }, "approval: "],
  [{ command: "x", tools: { wipe: "never" } }, "tools: "],
  [{ command: "x", approval: "allow", tool: { wipe: "deny" } }, 'Write "tools"'],
  [{ command: "x", Approval: "deny" }, 'Write "approval"'],
  [{ command: "x", enableTools: [] }, 'Write "enabledTools"'],
  [{ command: "x", enabledTools: [], enabled_tools: ["a"] }, "in two spellings"],
  [null, "expected record"],
] as const)("the bad entry %j is named, and costs no other", ([bad, cause]) => {
  expect(read({ servers: { bad, good: { command: "x" } } })).toMatchObject([
    { problem: expect.stringMatching(new RegExp(`entry "bad" in .*mcp\\.json.*${cause}`)) },
    { name: "good", transport: { command: "x" } },
  ]);
});

test("variables are filled in once, from the environment, the workspace, the entry and its envFile", () => {
  vi.stubEnv("SET", "a $& ${env:SET}");
  vi.stubEnv("EMPTY", "");
  onTestFinished(() => void vi.unstubAllEnvs());
  const { cwd } = scratchFolders();
  writeConfig(path.join(cwd, ".env"), '\uFEFFFIRST="from file"\r\n# Note\rexport BOTH=file\r\n');
  const expected = {
    "${env:SET}": "a $& ${env:SET}",
    "${SET:-other}": "a $& ${env:SET}",
    "${UNSET:-http://a:1}|${EMPTY:-b}|${env:UNSET:-}|${EMPTY}": "http://a:1|b||",
    "${workspaceFolder}${/}${workspaceFolderBasename}": `${cwd}/workspace`,
    "${workspaceFolder:docs} ${userHome}": `/other/docs ${homedir()}`,
    "${FIRST} ${BOTH}": "from file entry",
    "~/notes": path.join(homedir(), "notes"),
    "$1 ${1} ${NAME%.js}": "$1 ${1} ${NAME%.js}",
  };
  const entry = { command: "~/bin/run", args: Object.keys(expected), env: { BOTH: "entry" }, cwd: "sub" };
  expect(resolve({ ...entry, envFile: "${workspaceFolder}/.env" }, cwd)).toMatchObject({
    command: path.join(homedir(), "bin/run"),
    args: Object.values(expected),
    cwd: path.join(cwd, "sub"),
    env: { FIRST: "from file", BOTH: "entry" },
  });
});

test("of the variables that an entry of Codex's passes on, one that is not set stays so", () => {
  vi.stubEnv("SET", "a");
  vi.stubEnv("EMPTY", "");
  onTestFinished(() => void vi.unstubAllEnvs());
  const text = '[mcp_servers.a]\ncommand = "x"\nenv_vars = ["SET", "EMPTY", "NOT_SET_ANYWHERE"]';
  const [entry] = parseConfig(text, { source: "config.toml", folder: null, product: "Codex" }, toml) as Entry[];
  const { transport } = resolveTransport({ entry, folders: ["/project"] }, {}, {});
  expect(transport).toHaveProperty("env", { SET: "a", EMPTY: "" });
});

test.for([
  [{ command: "${env:NOT_SET_ANYWHERE}" }, "NOT_SET_ANYWHERE is not set"],
  [{ command: "${constructor}" }, "constructor is not set"],
  [{ command: "${command:pick}" }, "not a variable that Code Mode knows"],
  [{ command: "${input:key}" }, 'not among the file\'s "inputs"'],
  [{ command: "x", envFile: "gone.env" }, "gone.env does not exist"],
  [{ url: "localhost:3000" }, "must start with http"],
  [{ url: "https://me:hush@example.com" }, "holds a password"],
  [{ url: "https://example.com", headers: { Key: "a\r\nOther: b" } }, "line break"],
] as const)("%j cannot start, and says why", ([entry, cause]) => {
  expect(() => resolve(entry)).toThrow(cause);
});

test("names are valid for every provider, never collide, and do not depend on the order of a list", () => {
  const name = fc.oneof(
    fc.string({ unit: fc.constantFrom("a", "b", "_", "-", ".", "é"), minLength: 1, maxLength: 5 }),
    fc.string({ maxLength: 3 }).map((end) => `${"long".repeat(20)}${end}`),
  );
  const nameAll = (servers: string[], tools: string[]) => {
    const serverNames = serverNamer();
    serverNames.add(servers);
    return servers.flatMap((server) => {
      const prefix = `mcp__${serverNames.of(server)}__`;
      const toolNames = toolNamer(prefix);
      toolNames.add(tools);
      return tools.map((tool) => prefix + toolNames.of(tool));
    });
  };
  expect(nameAll(["my-server"], ["get-sum", "get_sum", "a.b"])).toEqual([
    expect.stringMatching(/^mcp__my_server__get_sum_\w{8}$/),
    "mcp__my_server__get_sum",
    "mcp__my_server__a_b",
  ]);
  return fc.assert(
    fc.property(fc.uniqueArray(name), fc.uniqueArray(name), (servers, tools) => {
      const names = nameAll(servers, tools);
      expect(names.filter((each) => !/^\w{1,64}$/.test(each))).toEqual([]);
      expect(new Set(names).size).toBe(names.length);
      expect(nameAll(servers.toReversed(), tools.toReversed())).toEqual(names.toReversed());
    }),
    { seed: 1 },
  );
});

test.for([
  [[{ id: "key" }, { description: "No id" }], "inputs.1.id: ", [{ id: "key" }]],
  [[null, { id: "key" }, { id: "other", password: "yes" }], "inputs.0: .*inputs.2.password: ", [{ id: "key" }]],
  [{ id: "key" }, "inputs: .*expected array", []],
] as const)("the bad inputs %j give one message, and cost no server or other input", ([inputs, cause, left]) => {
  expect(read({ inputs, servers: { good: { command: "x" } } })).toMatchObject([
    { name: "good", inputs: left },
    { name: "mcp.json", problem: expect.stringMatching(new RegExp(`mcp\\.json.*${cause}`)) },
  ]);
});
