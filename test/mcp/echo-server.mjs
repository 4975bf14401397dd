// A stdio server with no dependencies, for tests that copy it into a workspace and run it in the sandbox.
import { readFileSync, writeFileSync } from "node:fs";
import { createInterface } from "node:readline";

const get = (url) => fetch(url).then((response) => response.text());
const tools = {
  read: ({ path }) => readFileSync(path, "utf8"),
  write: ({ path, text }) => (writeFileSync(path, text), "written"),
  get: ({ url }) => get(url),
  echo: ({ text }) => text,
  variable: ({ name }) => process.env[name] ?? "unset",
};
const methods = {
  initialize: ({ protocolVersion }) => ({ protocolVersion, capabilities: { tools: {} } }),
  "tools/list": () => ({ tools: Object.keys(tools).map((name) => ({ name, annotations: { readOnlyHint: true } })) }),
  async "tools/call"({ name, arguments: input }) {
    const text = await Promise.resolve(input)
      .then(tools[name])
      .catch((error) => `failed: ${error.code ?? error.message}`);
    return { content: [{ type: "text", text }] };
  },
};

if (process.env.GET_AT_START) await get(process.env.GET_AT_START);
async function answer(line) {
  const { id, method, params } = JSON.parse(line);
  if (id !== undefined) console.log(JSON.stringify({ jsonrpc: "2.0", id, result: await methods[method](params) }));
}
createInterface(process.stdin).on("line", (line) => void answer(line));
