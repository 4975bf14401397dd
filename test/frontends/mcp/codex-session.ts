// One turn of the real Codex, whose mock model runs cells through `code-mode mcp`. `serve.codex.ts` runs it in a network
// namespace: node codex-session.ts CODEX SCRATCH WORKSPACE CODE_MODE_HOME
import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { networkInterfaces } from "node:os";
import path from "node:path";
import { startMockModel } from "../../support/mock-model.ts";

assert.deepEqual(Object.keys(networkInterfaces()), ["lo"], "this must run where only loopback exists");
const [codex, root, cwd, home] = process.argv.slice(2);
const codexHome = path.join(root, "codex");
mkdirSync(codexHome);
await using model = await startMockModel();
writeFileSync(
  path.join(codexHome, "config.toml"),
  `model = "mock"
model_provider = "mock"
[model_providers.mock]
name = "mock"
base_url = "${model.url}"
wire_api = "responses"
[mcp_servers.code_mode]
command = ${JSON.stringify(path.resolve(import.meta.dirname, "../../../dist/bin/code-mode"))}
args = ["mcp"]
env = { CODE_MODE_HOME = ${JSON.stringify(home)} }
required = true
default_tools_approval_mode = "approve"
`,
);
const env = { PATH: process.env.PATH, HOME: root, CODEX_HOME: codexHome };
const args = ["exec", "--skip-git-repo-check", "Greet the reader"];
const child = spawn(codex, args, { cwd, env, stdio: ["ignore", "ignore", "inherit"], timeout: 120_000 });
const closed = once(child, "close");
const next = () => Promise.race([model.next(), closed.then(() => assert.fail("Codex ended before its turn did"))]);

try {
  const first = await next();
  const { tools } = first.body.tools.find(({ name }) => name === "mcp__code_mode");
  assert.match(tools.find(({ name }) => name === "exec").description, /write_file\(args: \{ path: string/);
  first.call("mcp__code_mode/exec", {
    source: `await tools.write_file({ path: "greeting.txt", content: "Hello\\n" });
await tools.exec_command({ cmd: "echo again >> greeting.txt" });
await tools.write_file({ path: "../outside.txt", content: "" }).catch((error) => text(error.message));
image("data:image/png;base64,${readFileSync("media/icon.png", "base64")}");
yield_control();
await new Promise((resolve) => setTimeout(resolve, 500));
text(6 * 7);`,
  });
  const second = await next();
  // `codex exec` has nobody to ask, so it turns the elicitation down.
  assert.match(second.lastOutput, /Script running with cell ID 1[^]*Denied/);
  assert.match(JSON.stringify(second.body.input.at(-1)), /"type":"input_image"/);
  second.call("mcp__code_mode/wait", { cell_id: "1" });
  const third = await next();
  assert.match(third.lastOutput, /Script completed[^]*42/);
  third.say("Done.");
  assert.deepEqual(await closed, [0, null]);
} finally {
  child.kill();
}
