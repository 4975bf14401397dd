import { spawn } from "node:child_process";
import { EventEmitter, once } from "node:events";
import path from "node:path";
import { stripVTControlCharacters } from "node:util";
import { onTestFinished } from "vitest";
import { loadPty } from "../../../src/os/processes/terminal.ts";
import { BIN, scratchFolders } from "../../support/owner.ts";

const PROGRAM = path.join(BIN, "code-mode");

const environmentFor = ({ root, home }) => ({
  PATH: "/usr/bin:/bin",
  HOME: root,
  CODE_MODE_HOME: home,
  OPENAI_API_KEY: "test-key",
});

/** Starts the built `code-mode`. */
export function codeMode(args: string[], { folders = scratchFolders(), stdin = "", env = {} } = {}) {
  const child = spawn(PROGRAM, args, { cwd: folders.cwd, env: { ...environmentFor(folders), ...env } });
  onTestFinished(() => void child.kill("SIGKILL"));
  const output = { stdout: "", stderr: "" };
  for (const name of ["stdout", "stderr"]) child[name].setEncoding("utf8").on("data", (text) => (output[name] += text));
  child.stdin.on("error", () => {}).end(stdin);
  return {
    child,
    result: once(child, "close").then(([code]) => ({ code, ...output })),
    printed: async (text: string, stream: keyof typeof output = "stdout") => {
      while (!output[stream].includes(text)) await once(child[stream], "data");
    },
  };
}

/** Starts it on a terminal. */
export function onTerminal(args: string[], { folders = scratchFolders(), env = {} } = {}) {
  const options = { cwd: folders.cwd, cols: 120, env: { ...environmentFor(folders), TERM: "xterm", ...env } };
  const terminal = loadPty(BIN).spawn(PROGRAM, args, options);
  const events = new EventEmitter();
  let unread = "";
  terminal.onData((text) => events.emit("data", (unread += text)));
  const exited = new Promise<number>((resolve) => terminal.onExit(({ exitCode }) => resolve(exitCode)));
  onTestFinished(() => terminal.kill("SIGKILL"));
  return {
    exited,
    type: (keys: string) => terminal.write(keys),
    /** Waits for a match in what has been printed since the last one. */
    shows: async (pattern: RegExp): Promise<RegExpExecArray> => {
      for (; ; await once(events, "data")) {
        const text = stripVTControlCharacters(unread);
        const match = pattern.exec(text);
        if (!match) continue;
        unread = text.slice(match.index + match[0].length);
        return match;
      }
    },
  };
}
