// A real owner with the real sandbox, in a scratch home, whose hooks are real scripts.
import { chmodSync } from "node:fs";
import { vi } from "vitest";
import type { Settings } from "../../../src/protocol/app/settings.ts";
import type { AppServerOptions } from "../../../src/server/app-server.ts";
import { machine } from "../../sandbox/support.ts";
import { startMemoryOwner } from "../../support/memory-owner.ts";
import { BIN } from "../../support/owner.ts";

export const OWN = "user/.code-mode/hooks.json";
export const CLAUDE = "work space/.claude/settings.json";

type Listed = [event: string, matcher: string, command: string, more?: object];

/** A file in the shape that Claude Code and Codex share. */
export function hookFile(...listed: Listed[]): string {
  const hooks = {};
  for (const [event, matcher, command, more] of listed)
    (hooks[event] ??= []).push({ matcher, hooks: [{ type: "command", command, ...more }] });
  return JSON.stringify({ hooks });
}

export const answer = (output: object) => `echo '${JSON.stringify(output)}'`;
export const decide = (hookSpecificOutput: object) => answer({ hookSpecificOutput });

/** A command that adds its input to a file, which `logged` reads. */
export const log = (name = "log") => `cat >> ${name}.jsonl`;

export function scratchMachine(files: Record<string, string>) {
  const place = machine(files);
  for (const name of ["CLAUDE_CONFIG_DIR", "CODEX_HOME", "COPILOT_HOME"]) vi.stubEnv(name, undefined);
  for (const name of Object.keys(files)) if (/\.(sh|py)$/.test(name)) chmodSync(place.at(name), 0o755);
  return place;
}

export async function startHooked(
  files: Record<string, string>,
  settings: Partial<Settings> = {},
  options: Partial<AppServerOptions> = {},
) {
  const place = scratchMachine(files);
  const folders = { root: place.at(""), home: place.at("user/.code-mode"), cwd: place.at("work space") };
  const owner = await startMemoryOwner(settings, folders, { binDir: BIN, ...options });
  const { sandboxStatus } = owner.server.app;
  sandboxStatus.current = Object.getPrototypeOf(sandboxStatus).current;
  const thread = await owner.newThread();
  const read = (name: string) => place.read(`work space/${name}`);
  const list = () => owner.client.request("hook/list", { cwd: folders.cwd });
  return {
    ...owner,
    place,
    thread,
    read,
    list,
    has: (name: string) => place.has(`work space/${name}`),
    logged: (name = "log") =>
      read(`${name}.jsonl`)
        .trimEnd()
        .split("\n")
        .map((line) => JSON.parse(line)),
    chooseForAll: async (choice: "sandbox" | "unconfined" | "off") => {
      for (const { id } of (await list()).hooks)
        await owner.client.request("hook/choose", { cwd: folders.cwd, id, choice });
    },
    /** A call's result, or its error's message. */
    call: async (tool: string, input: unknown) => {
      const call = `tools.${tool}(${JSON.stringify(input)})`;
      return (await thread.run(`text(await ${call}.then((each) => each.output ?? each, (error) => error.message))`))
        .text;
    },
  };
}
