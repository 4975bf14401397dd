import { execFile } from "node:child_process";
import { createServer } from "node:http";
import path from "node:path";
import { expect, test, vi } from "vitest";
import { said, startMock } from "../../mcp/mock-server.ts";
import { writeConfig } from "../../mcp/support.ts";
import { startMockModel } from "../../support/mock-model.ts";
import { BIN, scratchFolders, startOwner } from "../../support/owner.ts";
import { startRemoteHost } from "../../support/remote-host.ts";
import { serve } from "../../support/servers.ts";

// One run starts a host, a sandbox and every MCP server.
vi.setConfig({ testTimeout: 90_000 });

function project(variables: Record<string, string> = {}) {
  const { root, home, cwd } = scratchFolders();
  const env = { PATH: "/usr/bin:/bin", HOME: root, CODE_MODE_HOME: home, OPENAI_API_KEY: "test-key", ...variables };
  const run = (...args: string[]) =>
    new Promise<{ code: unknown; stdout: string; stderr: string }>((resolve) => {
      execFile(path.join(BIN, "code-mode"), args, { cwd, env }, (error, stdout, stderr) =>
        resolve({ code: error?.code ?? 0, stdout, stderr }),
      );
    });
  return { home, cwd, run };
}

const verdicts = (report: string) => report.match(/^(ok|note|FAIL) +\w+/gm)!.map((line) => line.replace(/ +/, " "));

test("where all is well it exits 0, asks the model for one word, and starts no unconfirmed server", async () => {
  await using model = await startMockModel();
  const [own, unconfirmed] = [await startMock({ ping: () => said("pong") }), await startMock({})];
  const { home, cwd, run } = project();
  writeConfig(path.join(home, "mcp.json"), { mcpServers: { own: own.stdio } });
  writeConfig(path.join(cwd, ".mcp.json"), { mcpServers: { repo: unconfirmed.stdio } });

  const result = run("doctor", "--model", "openai/gpt-5.5", "--base-url", model.url);
  const request = await model.next();
  expect([request.toolNames, request.tokens < 100]).toEqual([[], true]);
  expect(request.body.max_output_tokens).toBeLessThan(2000);
  // The reply never ends, so the doctor has to hang up.
  request.stream().text("OK");
  const { code, stdout } = await result;
  expect(verdicts(stdout).join()).toBe(
    "ok Host,ok Sandbox,ok Model,ok Rules,ok Loaded,ok MCP,note MCP,ok Search,ok Disk,ok Terminal",
  );
  expect(stdout).toMatch(/own has 1 tool\.\n.*repo .* is left out/);
  expect([code, unconfirmed.processes, model.requests.length]).toEqual([0, [], 1]);
});

test("each broken part is named with its fix, and it exits 1", async () => {
  const { home, cwd, run } = project({ OPENAI_API_KEY: "", CODE_MODE_SANDBOX_PROGRAM: "/bin/false" });
  await using host = await startRemoteHost("ws", { token: "the-right-token" });
  writeConfig(path.join(cwd, ".code-mode/rules/team.rules"), "\nprefix_rule(pattern=)");
  writeConfig(path.join(home, "mcp.json"), { mcpServers: { gone: { command: path.join(cwd, "no-such-program") } } });

  const { code, stdout } = await run("doctor", "--model", "openai/gpt-5.5", "--host", host.url);
  expect(stdout).toMatch(/^FAIL +Host .*CODE_MODE_HOST_TOKEN.*\n +codeMode\.host\.url/m);
  expect(verdicts(stdout).join()).toMatch(/^(FAIL \w+,){5}/);
  expect(stdout).toMatch(/^FAIL +Sandbox .*install/im);
  expect(stdout).toMatch(/^FAIL +Model .*set OPENAI_API_KEY/m);
  expect(stdout).toMatch(/^FAIL +Rules .*team\.rules:2.*\n +Mend/m);
  expect(stdout).toMatch(/^FAIL +MCP .*gone.*\n.*edit .*mcp\.json/m);
  expect([code, stdout.split("\n").at(-2)]).toEqual([1, "Found 5 problems."]);
});

test("a second run sees what has been mended since the first", async () => {
  const [owner, mock] = [await startOwner({ model: "" }), await startMock({})];
  const runDoctor = async () =>
    verdicts((await owner.server.runDoctor(owner.cwd, new AbortController().signal)).report);
  writeConfig(path.join(owner.home, "mcp.json"), { mcpServers: { web: mock.http } });
  owner.host.remove();
  mock.intercept = (_, response) => Boolean(response.writeHead(404).end());
  expect(await runDoctor()).toEqual(expect.arrayContaining(["FAIL Host", "note Model", "FAIL MCP"]));
  owner.host.install();
  mock.intercept = () => false;
  expect(await runDoctor()).toEqual(expect.arrayContaining(["ok Host", "ok MCP"]));
});

test("neither the log nor the report holds a secret, although every server repeats the one that it got", async () => {
  const secrets = {
    OPENAI_API_KEY: "sk-SECRET-of-the-model",
    CODE_MODE_HOST_TOKEN: "SECRET-of-the-host",
    WEB_TOKEN: "SECRET-of-a-web-server",
    PROGRAM_TOKEN: "SECRET-of-a-program",
  };
  const { home, run } = project({ ...secrets, CODE_MODE_DEBUG: "1" });
  const parrot = createServer(({ headers }, response) => {
    const error = { message: `Refused ${headers.authorization}` };
    response.writeHead(400, error.message, { "content-type": "application/json" }).end(JSON.stringify({ error }));
  });
  const address = `127.0.0.1:${await serve(parrot)}`;
  const mcpServers = {
    web: { url: `http://${address}/mcp?key=SECRET-in-a-query`, headers: { Authorization: "Bearer ${env:WEB_TOKEN}" } },
    program: { command: "/bin/sh", args: ["-c", "echo Refused $T >&2"], env: { T: "${env:PROGRAM_TOKEN}" } },
  };
  writeConfig(path.join(home, "mcp.json"), { mcpServers });

  const options = ["--model", "openai/gpt-5.5", "--base-url", `http://${address}/v1`, "--host", `ws://${address}`];
  const [turn, doctor] = [await run("exec", ...options, "My SECRET plan"), await run("doctor", ...options)];
  expect(turn.stderr).toMatch(/^\[log\] A turn failed.*Refused Bearer \[key\]/m);
  expect(turn.stderr).toMatch(/^\[log\] Cannot use the host/m);
  expect(doctor.stderr).toMatch(/^\[log\] The MCP server web .*Refused.*\[secret:/m);
  expect(doctor.stderr).toMatch(/^\[log\] The MCP server program .*Refused \[secret:/m);
  expect(doctor.stdout).toMatch(/^FAIL +Model .*Refused Bearer \[key\]/m);
  expect(JSON.stringify([turn, doctor])).not.toContain("SECRET");
});
