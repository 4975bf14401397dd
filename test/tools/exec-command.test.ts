import { execFileSync, spawn } from "node:child_process";
import { chmodSync, existsSync } from "node:fs";
import { afterEach, expect, test, vi } from "vitest";
import { OUTPUT_LIMITS } from "../../src/protocol/app/kept-output.ts";
import { CHILDREN, childrenOf, eventually, isRunning } from "./children.ts";
import { ownerArguments, quiet, tools, workspace } from "./support.ts";

afterEach(() => vi.unstubAllEnvs());

test("a command gives both streams in order and its exit code, in Codex's shapes", async () => {
  using folder = workspace({ "sub/a": "" });
  const reporter = { output: vi.fn<(text: string) => void>(), exited: vi.fn<(code: number) => void>() };
  const cmd = "echo 1; echo 2 >&2; echo 3 > /dev/stdout; echo 4 > /dev/stderr; cat; ls; exit 7";
  const args = { cmd, workdir: "sub", tty: false, justification: "To test" };
  expect((await folder.plan("exec_command", args)).action).toEqual({
    kind: "command",
    command: cmd,
    cwd: folder.at("sub"),
    unconfined: false,
    justification: "To test",
  });
  const result = await folder.call("exec_command", args, { reporter });
  expect(result).toMatchObject({ output: "1\n2\n3\n4\na\n", exit_code: 7, original_token_count: 3 });
  expect(tools.exec_command.format(result)).toMatch(
    /^Chunk ID: \w{6}\nWall time: \d+\.\d{4} seconds\nProcess exited with code 7\nOriginal token count: 3\nOutput:\n1\n/,
  );
  expect([reporter.output.mock.calls.map(([text]) => text).join(""), reporter.exited.mock.calls]).toEqual([
    result.output,
    [[7, undefined]],
  ]);
});

test.for([
  ["printf '\\342\\202'; sleep 0.1; printf '\\254 \\377'", "€ \ufffd", 0],
  ["printf 'a\\036'; sleep 0.1; printf 'b\\036\\342'", "a\x1eb\x1e\ufffd", 0],
  ["echo a; kill -KILL $$", "a\n", 137],
  ["echo a; trap '' TERM; kill 0; exit 3", "a\n", 3],
  ["echo a; kill -INT 0; sleep 60", "a\n", 130],
  ["--version 2>/dev/null", "", 127],
  ["echo a; exec >&- 2>&-; sleep 0.1; exit 4", "a\n", 4],
  ["yes | head -1; [[ -t 0 ]]", "y\n", 1],
])("%s", async ([cmd, output, exit_code]) => {
  using folder = workspace();
  expect(await folder.call("exec_command", { cmd })).toMatchObject({ output, exit_code });
});

test("only the system's own shells can be chosen", async () => {
  using folder = workspace({ bash: "#!/bin/sh\necho impostor" });
  chmodSync(folder.at("bash"), 0o755);
  vi.stubEnv("PATH", `${folder.cwd}:${process.env.PATH}`);
  for (const shell of ["python3", "./bash", folder.at("bash"), "bash -x"]) {
    await expect(folder.plan("exec_command", { cmd: "true", shell })).rejects.toThrow(/shell must be one of: bash, sh/);
  }
  for (const shell of ["bash", "/bin/sh"]) {
    expect((await folder.call("exec_command", { cmd: "echo real", shell })).output).toBe("real\n");
  }
});

test.for([
  [{ cmd: " " }, /blank/],
  [{ cmd: "ls", cwd: "sub" }, /Unknown argument cwd.*workdir/],
  [{ cmd: "ls", workdir: "nowhere" }, /does not exist/],
  [{ cmd: "ls", workdir: "a" }, /must be a folder/],
  [{ cmd: "ls", env: { "A; rm b": "" } }, /env cannot set "A; rm b"/],
  [{ cmd: "ls", env: { A: "x".repeat(200_000) } }, /cmd with env is over the limit/],
  [{ cmd: "cat", stdin: "", tty: true }, /write_stdin/],
  [{ cmd: "x".repeat(200_000) }, /limit of 130000 bytes/],
] as const)("bad arguments are refused before anyone is asked: %#", async ([args, message]) => {
  using folder = workspace({ a: "" });
  await expect(folder.plan("exec_command", args)).rejects.toThrow(message);
});

test.for([false, true])("keys and the editor's variables stay out of the environment (login: %s)", async (login) => {
  using folder = workspace({ ".bash_profile": "export OPENAI_API_KEY=marked-secret PROFILE=marked-profile" });
  const hidden = ["OPENAI_API_KEY", "ANTHROPIC_API_KEY", "CODE_MODE_HOST_TOKEN", "ELECTRON_RUN_AS_NODE", "VSCODE_PID"];
  for (const name of hidden) vi.stubEnv(name, "marked-secret");
  vi.stubEnv("ORDINARY", "marked-ordinary");
  vi.stubEnv("HOME", folder.cwd);
  const { output } = await folder.call("exec_command", { cmd: "env | grep =marked- | sort", login });
  expect(output).toBe(`ORDINARY=marked-ordinary\n${login ? "PROFILE=marked-profile\n" : ""}`);
});

test("50 MB of output is whole, and reaches the reporter in bounded pieces", async () => {
  using folder = workspace();
  const pieces: number[] = [];
  const reporter = { ...quiet, output: (text) => void pieces.push(text.length) };
  const { output } = await folder.call("exec_command", { cmd: "yes 123456789 | head -c 50000000" }, { reporter });
  expect(output === "123456789\n".repeat(5e6)).toBe(true);
  expect(Math.max(...pieces)).toBeLessThan(OUTPUT_LIMITS.commandOutput + 100);
});

test("max_output_tokens keeps the start and the end", async () => {
  using folder = workspace();
  const { output } = await folder.call("exec_command", { cmd: "seq 1000", max_output_tokens: 4 });
  expect(output).toMatch(
    /^Warning: truncated output \(original token count: 974\).*\n\n1\n2.*truncated….*1000\n\[Cut: lines 5 to 999 \(995 lines\)\]$/s,
  );
});

test("output over the limit is an error without a budget, and gives its two ends with one", async () => {
  using folder = workspace();
  const cmd = "echo first; yes | head -c 70000000; echo last; exit 3";
  await expect(folder.call("exec_command", { cmd })).rejects.toThrow(
    /exit code 3.*limit of 64 MiB.*max_output_tokens.*last\n$/s,
  );
  const { output } = await folder.call("exec_command", { cmd, max_output_tokens: 10 });
  expect(output).toMatch(
    /^Warning: truncated output \(original token count: 17500003\).*first.*last\n\[Cut: lines 9 to 34999994 /s,
  );
});

test("an abort ends the shell and all its children, after output was seen live", async () => {
  using folder = workspace();
  const controller = new AbortController();
  const reporter = { ...quiet, output: () => controller.abort("Stopped") };
  const cmd = `trap 'touch cleaned' EXIT; ${CHILDREN}; echo ready; wait`;
  await expect(folder.call("exec_command", { cmd }, { reporter, signal: controller.signal })).rejects.toBe("Stopped");
  const pids = await childrenOf(folder);
  await eventually(() => pids.filter(isRunning)).toEqual([]);
  expect(existsSync(folder.at("cleaned"))).toBe(true);
});

test("a command returns while its background children run on, until they are stopped", async () => {
  using folder = workspace();
  const { output } = await folder.call("exec_command", { cmd: `${CHILDREN}; echo done` });
  const pids = await childrenOf(folder);
  expect([output, pids.filter(isRunning).length]).toEqual(["done\n", 3]);
  await folder.sessions.stop(() => true, "Stopped.");
  await eventually(() => pids.filter(isRunning)).toEqual([]);
});

test("nothing outlives an owner that is killed while the command runs", async () => {
  using folder = workspace();
  const body = `await call("exec_command", { cmd: ${JSON.stringify(`${CHILDREN}; wait`)} })`;
  const owner = spawn(process.execPath, ownerArguments(body), { cwd: folder.cwd, stdio: "ignore" });
  const pids = await childrenOf(folder);
  expect(pids.filter(isRunning).length).toBeGreaterThanOrEqual(3);
  owner.kill("SIGKILL");
  await eventually(() => pids.filter(isRunning)).toEqual([]);
});

test("background children neither keep a finished owner running nor outlive it", async () => {
  using folder = workspace();
  const body = `await call("exec_command", { cmd: ${JSON.stringify(CHILDREN)} })`;
  execFileSync(process.execPath, ownerArguments(body), { cwd: folder.cwd, timeout: 20_000 });
  const pids = await childrenOf(folder);
  expect(pids).toHaveLength(4);
  await eventually(() => pids.filter(isRunning)).toEqual([]);
});

test("a setting passes a withheld variable on, by name", async () => {
  using folder = workspace({}, { "commands.passEnvironment": [" openai_api_key "] });
  for (const name of ["OPENAI_API_KEY", "ANTHROPIC_API_KEY"]) vi.stubEnv(name, "marked");
  const { output } = await folder.call("exec_command", { cmd: "env | grep =marked", login: true });
  expect(output).toBe("OPENAI_API_KEY=marked\n");
});

test("a command on a terminal takes input through write_stdin, and gives each part of its output once", async () => {
  using folder = workspace();
  const cmd = 'stty -echo; [ -t 0 ] && touch ready; read name; echo "hello $name"; exit 5';
  const first = await folder.call("exec_command", { cmd, tty: true, yield_time_ms: 0 });
  expect(tools.exec_command.format(first)).toContain(`Process running with session ID ${first.session_id}\n`);
  await eventually(() => existsSync(folder.at("ready"))).toBe(true);

  const { session_id } = first;
  const last = await folder.call("write_stdin", { session_id, chars: "you\n", yield_time_ms: 20_000 });
  expect([last.output, last.exit_code, last.session_id]).toEqual(["hello you\r\n", 5, undefined]);
  await expect(folder.call("write_stdin", { session_id })).rejects.toThrow(/no session.*has ended/);
});

test("a session with no terminal can be polled and interrupted, but not typed into", async () => {
  using folder = workspace();
  const { session_id } = await folder.call("exec_command", { cmd: "sleep 60", yield_time_ms: 0 });
  expect(await folder.call("write_stdin", { session_id, yield_time_ms: 0 })).toMatchObject({ session_id, output: "" });
  await expect(folder.plan("write_stdin", { session_id, chars: "y\n" })).rejects.toThrow(/tty: true/);
  expect(await folder.call("write_stdin", { session_id, chars: "\u0003" })).toMatchObject({ exit_code: 143 });
});

test("a further wait for a silent command ends with a notice, each time after a longer silence", async () => {
  using folder = workspace();
  const reporter = { waitEnded: AbortSignal.abort() };
  const { session_id } = await folder.call("exec_command", { cmd: "sleep 60" }, { reporter });
  vi.useFakeTimers({ toFake: ["setTimeout", "clearTimeout", "performance"] });
  try {
    for (const minutes of [2, 8]) {
      const waiting = folder.call("write_stdin", { session_id });
      await vi.advanceTimersByTimeAsync(minutes * 60_000);
      expect(await waiting).toMatchObject({ session_id, output: expect.stringContaining(`for ${minutes} minutes`) });
    }
  } finally {
    vi.useRealTimers();
    await folder.sessions.stop(() => true, "The test is over.");
  }
});
