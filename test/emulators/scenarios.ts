// What a first day needs, on any system.
import { mkdirSync, mkdtempSync, readdirSync, readFileSync, realpathSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import path from "node:path";
import { afterAll, beforeAll, expect, test } from "vitest";
import { startMockModel } from "../support/mock-model.ts";
import type { Emulator } from "./emulator.ts";

/** Starts an emulator for one test file. The function that it gives makes a workspace there. */
export function useEmulator<Started extends Emulator>(start: (root: string) => Promise<Started>) {
  const root = realpathSync(mkdtempSync(path.join(tmpdir(), "code-mode-test-")));
  let emulator: Started;
  beforeAll(async () => void (emulator = await start(root)), 900_000);
  afterAll(async () => {
    await emulator?.[Symbol.asyncDispose]();
    rmSync(root, { recursive: true, force: true, maxRetries: 3 });
  });

  return (files: Record<string, string> = {}) => {
    const cwd = path.join(mkdtempSync(path.join(emulator.disk, "work-")), "my café");
    const at = (name: string) => path.join(cwd, name);
    mkdirSync(cwd);
    for (const [name, text] of Object.entries(files)) writeFileSync(at(name), text);
    const codeMode = (...args: string[]) => emulator.codeMode(args, cwd);
    const run = (source: string, ...flags: string[]) => {
      writeFileSync(at("../cell.js"), source);
      return codeMode("run", ...flags, "../cell.js");
    };
    const tree = () => {
      const found = readdirSync(cwd, { recursive: true, withFileTypes: true }).filter((entry) => !entry.isDirectory());
      const paths = found.map(({ parentPath, name }) => path.join(parentPath, name));
      return Object.fromEntries(paths.map((file) => [path.relative(cwd, file), readFileSync(file, "utf8")]));
    };
    return { emulator, cwd, at, codeMode, run, tree };
  };
}

/** A whole outcome is printed when it does not match, so a failure shows its stderr. */
export const succeeded = (stdout: unknown = expect.any(String)) => ({ code: 0, stdout, stderr: expect.any(String) });

export function testFirstDay(workspace: ReturnType<typeof useEmulator>, platform: string): void {
  test("the doctor runs the host, the shell's parser and ripgrep, and loads the terminal library", async () => {
    const { stdout } = await workspace().codeMode("doctor");
    expect(stdout).toContain(` on ${platform}, in `);
    for (const check of ["Host", "Rules", "Search", "Terminal"])
      expect(stdout).toMatch(new RegExp(`^ok +${check}`, "m"));
  });

  test("a cell writes, finds and reads a file", async () => {
    const source = `await tools.write_file({ path: "src/naïve.txt", content: "needle " + 6 * 7 });
      const [path] = await tools.search({ pattern: "needle", files_only: true });
      text(path, await tools.read_file({ path }))`;
    expect(await workspace().run(source)).toEqual(succeeded("src/naïve.txt needle 42\n"));
  });

  test("a file that is held is edited, and the edit is undone", async () => {
    const original = { "held.txt": "one\r\ntwo\r\n", "old.txt": "old\n" };
    const { emulator, at, run, codeMode, tree } = workspace(original);
    await using _held = await emulator.hold(at("held.txt"));
    const source = `await tools.edit_file({ path: "held.txt", old_string: "two", new_string: "two and three" });
      await tools.apply_patch("*** Begin Patch\\n*** Update File: old.txt\\n*** Move to: new/new.txt\\n*** End Patch")`;
    expect(await run(source)).toEqual(succeeded());
    expect(tree()).toEqual({ "held.txt": "one\r\ntwo and three\r\n", "new/new.txt": "old\n" });
    expect(await codeMode("undo")).toEqual(succeeded(expect.stringContaining("3 files")));
    expect([tree(), readdirSync(at("."))]).toEqual([original, Object.keys(original)]);
  });

  test("a resumed thread has its conversation and its store", async () => {
    const { codeMode } = workspace();
    await using model = await startMockModel();
    async function turn(flags: string[], source: string) {
      const ended = codeMode("exec", ...flags);
      const next = () => Promise.race([model.next(), ended.then((outcome) => Promise.reject(outcome))]);
      (await next()).exec(source);
      const request = await next();
      request.say("Done.");
      expect(await ended).toEqual(succeeded("Done.\n"));
      return request;
    }
    await turn(["--model", "openai/gpt-5.5", "--base-url", model.url, "Remember it"], 'store("answer", 6 * 7)');
    const { body, lastOutput } = await turn(["--resume", "What was it?"], 'text("It was", load("answer"))');
    expect(JSON.stringify(body)).toContain("Remember it");
    expect(lastOutput).toContain("It was 42");
  });

  test("a command gives its output and exit code, and its changes are undone", async () => {
    const { run, codeMode, tree } = workspace({ "gone.txt": "mine\n" });
    // PowerShell and bash read this alike.
    const source = `const cmd = "echo naïve; echo made > made.txt; rm gone.txt; exit 3";
      const { output, exit_code } = await tools.exec_command({ cmd });
      text(output.trim(), exit_code)`;
    expect(await run(source, "--sandbox", "danger-full-access")).toEqual(succeeded("naïve 3\n"));
    expect(Object.keys(tree())).toEqual(["made.txt"]);
    expect(await codeMode("undo")).toEqual(succeeded());
    expect(tree()).toEqual({ "gone.txt": "mine\n" });
  });

  test("with no sandbox, a command that writes asks first", async () => {
    const { run, tree } = workspace();
    const { code, stderr } = await run('await tools.exec_command({ cmd: "echo made > made.txt" })');
    expect([code, stderr, tree()]).toEqual([1, expect.stringContaining("Run this command with no sandbox?"), {}]);
  });
}

/** Prints what the emulator cannot do, each with its reason, and holds the README to the same list. */
export function nameLimits(emulator: string, limits: Record<string, string>): void {
  test(`the README names what ${emulator} cannot run`, () => {
    for (const [what, why] of Object.entries(limits))
      process.stderr.write(`NOT RUN under ${emulator}: ${what}. ${why}\n`);
    const readme = readFileSync("README.md", "utf8").replaceAll(/\s+/g, " ");
    const sentence = new RegExp(`${emulator} cannot run (.+?)\\. `).exec(readme)?.[1];
    for (const what of Object.keys(limits)) expect(sentence).toContain(what);
  });
}
