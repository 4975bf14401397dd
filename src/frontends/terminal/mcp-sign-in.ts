import { spawn } from "node:child_process";
import { mkdirSync, rmSync } from "node:fs";
import { join } from "node:path";
import { createInterface } from "node:readline/promises";
import type { SecretStore, SignInProvider } from "../../mcp/sign-in.ts";
import { writeAtomicallySync } from "../../os/atomic-file.ts";
import { readSmallFile } from "../../os/files.ts";
import { longFetch } from "../../os/long-fetch.ts";
import { systemProgram } from "../../os/processes/programs.ts";
import { IS_WINDOWS, WINDOWS_SYSTEM } from "../../os/windows.ts";
import { canAsk, printMessage, readAnswer } from "./console.ts";

/** A file for each secret, which only the person can read. No command can see `CODE_MODE_HOME`. */
function secretFiles(folder: string): SecretStore {
  return {
    get: async (key) => readSmallFile(join(folder, key)) || undefined,
    async store(key, value) {
      mkdirSync(folder, { recursive: true, mode: 0o700 });
      writeAtomicallySync(join(folder, key), value, 0o600);
    },
    delete: async (key) => rmSync(join(folder, key), { force: true }),
  };
}

/** Readline is given no output, so it echoes nothing. Call this only while nothing else reads stdin. */
async function readPassword(): Promise<string | undefined> {
  const terminal = createInterface({ input: process.stdin, terminal: true });
  terminal.on("SIGINT", () => process.emit("SIGINT"));
  try {
    return (await terminal.question("")).trim();
  } catch {
    return undefined;
  } finally {
    terminal.close();
  }
}

/** The program that opens an address, and its first arguments. */
function browserCommand(): (string | undefined)[] {
  const { BROWSER, DISPLAY, WAYLAND_DISPLAY } = process.env;
  if (BROWSER) return [BROWSER];
  if (IS_WINDOWS) return [join(WINDOWS_SYSTEM, "rundll32.exe"), "url.dll,FileProtocolHandler"];
  const opener = process.platform === "darwin" ? "open" : (DISPLAY || WAYLAND_DISPLAY) && "xdg-open";
  return [opener && systemProgram(opener)];
}

function openPage(page: URL): void {
  const [program, ...args] = browserCommand().filter((word) => word !== undefined);
  // The address has been printed, so a browser that fails to open costs nothing.
  if (program)
    spawn(program, [...args, page.href], { stdio: "ignore", detached: true })
      .on("error", () => {})
      .unref();
}

/** A browser on another machine cannot reach the callback, so the person pastes the address that it failed on. */
async function relayPasted(callback: URL, ended: AbortSignal): Promise<void> {
  for (let typed = await readAnswer(ended); typed !== undefined; typed = await readAnswer(ended)) {
    const search = URL.parse(typed)?.search;
    const answer = search && (await longFetch(new URL(search, callback)).catch(() => undefined));
    if (answer) await answer.text();
    if (answer && answer.ok) return;
    printMessage(`That is not this sign-in's address. It starts with ${callback.href}?`);
  }
}

export function terminalSignIn(home: string): SignInProvider {
  return {
    secrets: secretFiles(join(home, "mcp-secrets")),
    takesDefaults: true,
    async askInput({ id, description = id, default: value, password, options }, server) {
      if (!canAsk()) return value;
      const hint = options ? ` (${options.join(", ")})` : "";
      // The echo is turned off first, since an answer may come as soon as the question is shown.
      const hiddenAnswer = password && readPassword();
      printMessage(
        `MCP server ${server}: ${description}${hint}${password ? " (what you type is not shown)" : value ? ` [${value}]` : ""}`,
      );
      return (await (hiddenAnswer || readAnswer())) || value;
    },
    async openBrowser(page, callback, ended) {
      const paste = canAsk() ? "\nIf your browser is on another machine, paste the address that it ends on." : "";
      printMessage(`To sign in, open:\n${page.href}${paste}`);
      openPage(page);
      if (canAsk()) void relayPasted(callback, ended);
      return true;
    },
  };
}
