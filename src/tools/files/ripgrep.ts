import { spawn } from "node:child_process";
import { randomUUID } from "node:crypto";
import { once } from "node:events";
import { existsSync } from "node:fs";
import { rm, writeFile } from "node:fs/promises";
import { tmpdir } from "node:os";
import { resolve } from "node:path";
import { setImmediate } from "node:timers/promises";
import { CodeModeError, messageOf } from "../../base/errors.ts";
import { count } from "../../base/text.ts";
import { systemProgram } from "../../os/processes/programs.ts";
import { MAX_BYTES, MAX_ROWS, MAX_SIZE } from "../limits.ts";

const MAX_STDERR = 2000;
/** A file that was deleted during the search is no longer part of the answer. */
const VANISHED = /^rg: .*\(os error 2\)\r?\n/gm;

export interface RipgrepCall {
  program: string;
  folder: string;
  args: readonly string[];
  /** What ends each record of the output. */
  terminator: "\0" | "\n";
  /** Text for stdin, which ripgrep searches as the file `-`. */
  input?: string;
  /** Lines of an ignore file in `folder`. Unlike a `--glob`, they give way to every real ignore file. */
  ignoreRules?: readonly string[];
}

/** The bundled ripgrep, or else the system's. `PATH` is not searched, since it may hold a workspace folder. */
export function ripgrepIn(binDir: string): string {
  const own = resolve(binDir, process.platform === "win32" ? "rg.exe" : "rg");
  return existsSync(own) ? own : (systemProgram("rg") ?? own);
}

function tooMuch(limit: string): CodeModeError {
  const message = `The result is over the limit of ${limit}. Narrow the path, glob or pattern.`;
  return new CodeModeError("limit_exceeded", message);
}

/** Gives a function that counts each row of one result against the limits. */
export function rowBudget(): (row: string) => void {
  let [rows, bytes] = [0, 0];
  return (row) => {
    if (++rows > MAX_ROWS) throw tooMuch(count(MAX_ROWS, "row"));
    if ((bytes += Buffer.byteLength(row)) > MAX_BYTES) throw tooMuch(MAX_SIZE);
  };
}

function failure(stderr: string): CodeModeError {
  const unreadable = stderr.includes("(os error");
  const remedy = unreadable
    ? "The result would be incomplete. Give a path that avoids it, or list it in .ignore.\n"
    : "";
  return new CodeModeError(unreadable ? "tool_failed" : "invalid_input", remedy + stderr.replaceAll(/^rg: /gm, ""));
}

/** Runs ripgrep and hands over each record as it comes. It is stopped if `onRecord` throws. */
export async function ripgrep(
  call: RipgrepCall,
  onRecord: (record: string) => void,
  signal: AbortSignal,
): Promise<void> {
  if (!call.ignoreRules?.length) return run(call, onRecord, signal);
  const file = resolve(tmpdir(), `code-mode-ignore-${randomUUID()}`);
  // A full disk must not stop a search. Without the rules it only covers more files.
  const flags = await writeFile(file, call.ignoreRules.join("\n"), { flag: "wx", mode: 0o600 }).then(
    () => [`--ignore-file=${file}`],
    () => [],
  );
  try {
    await run({ ...call, args: [...flags, ...call.args] }, onRecord, signal);
  } finally {
    await rm(file).catch(() => {});
  }
}

async function run(
  { program, folder, args, terminator, input }: RipgrepCall,
  onRecord: (record: string) => void,
  signal: AbortSignal,
): Promise<void> {
  signal.throwIfAborted();
  const child = spawn(program, ["--no-config", "--no-ignore-messages", "--null", "--path-separator=/", ...args], {
    cwd: folder,
    windowsHide: true,
  });
  await once(child, "spawn").catch((error: unknown) => {
    const remedy = "Reinstall Code Mode for this platform, or install ripgrep as a system package, and restart.";
    throw new CodeModeError("tool_failed", `Cannot start ripgrep (${messageOf(error)}). ${remedy}`);
  });
  // ripgrep may end before it has read everything, and its exit code then says why.
  child.stdin.on("error", () => {}).end(input);
  const closed = once(child, "close");
  const stop = (): void => void child.kill("SIGKILL");
  signal.addEventListener("abort", stop);
  let [stderr, partial] = ["", ""];
  child.stderr.setEncoding("utf8").on("data", (text: string) => {
    if (stderr.length < MAX_STDERR) stderr = (stderr + text).replace(VANISHED, "");
  });
  try {
    for await (const text of child.stdout.setEncoding("utf8") as AsyncIterable<string>) {
      const records = text.split(terminator);
      records[0] = partial + records[0];
      partial = records.pop() ?? "";
      if (partial.length > MAX_BYTES) throw tooMuch(MAX_SIZE);
      records.forEach((record) => onRecord(record));
      // Node reads a busy pipe dozens of times in one turn of the event loop, which would hold up everything else.
      await setImmediate();
    }
    await closed;
  } finally {
    signal.removeEventListener("abort", stop);
    stop();
    await closed;
  }
  signal.throwIfAborted();
  if (child.signalCode) throw new CodeModeError("tool_failed", `ripgrep was ended by ${child.signalCode}. Call again.`);
  if (child.exitCode === 2 && stderr) throw failure(stderr.slice(0, MAX_STDERR).trim());
}
