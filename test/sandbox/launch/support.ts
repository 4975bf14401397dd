import { execFileSync } from "node:child_process";
import { join } from "node:path";
import { expect } from "vitest";
import type { Access } from "../../../src/protocol/app/access.ts";
import type { Launcher, ProcessListener } from "../../../src/sandbox/launch/launcher.ts";

export const BIN_DIR = join(import.meta.dirname, "../../../dist/bin");
export const eventually = (check) => expect.poll(check, { timeout: 15_000 });

export interface StartOptions {
  cwd?: string;
  tty?: boolean;
  stdin?: string;
  splitsStreams?: boolean;
  env?: NodeJS.ProcessEnv;
  keeps?: ProcessListener["keeps"];
  isAwaited?: () => boolean;
  allow?: (access: Access) => boolean | Promise<boolean>;
}

/** Starts a bash script, and collects what it prints and reaches for. */
export async function start(launcher: Launcher, script: string, options: StartOptions = {}) {
  const { cwd = "/", tty = false, stdin, splitsStreams, allow = () => false } = options;
  const env = { PATH: process.env.PATH, HOME: process.env.HOME, LC_ALL: "C", ...options.env };
  const seen = { output: "", asked: [] as Access[] };
  const streams = { stdout: "", stderr: "" };
  const running = await launcher.launch(
    { shell: "/bin/bash", args: ["-c", script], cwd, env, tty, stdin, splitsStreams },
    {
      output(text, stream = "stderr") {
        seen.output += text;
        streams[stream] += text;
      },
      keeps: options.keeps,
      isAwaited: options.isAwaited,
      async reached(access) {
        seen.asked.push(access);
        return (await allow(access)) ? { allowed: true } : { allowed: false, why: "The person said no." };
      },
    },
    new AbortController().signal,
  );
  return {
    ...running,
    seen,
    streams,
    printed: (pattern: RegExp) => eventually(() => seen.output).toMatch(pattern),
    result: running.exited.then((code) => ({ ...seen, code })),
  };
}

/** The processes whose command line holds the text. */
export function processesWith(text: string) {
  const table = execFileSync("ps", ["-A", "-ww", "-o", "args="], { encoding: "utf8" });
  return table.split("\n").filter((line) => line.includes(text));
}
