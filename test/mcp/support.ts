import { EventEmitter, once } from "node:events";
import { mkdirSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import path from "node:path";
import { onTestFinished, vi } from "vitest";
import type { McpAnswer, McpServerStatus } from "../../src/protocol/app/mcp.ts";
import type { Settings } from "../../src/protocol/app/settings.ts";
import type { AppServerOptions } from "../../src/server/app-server.ts";
import { scratchFolders, startOwner } from "../support/owner.ts";

export function writeConfig(file: string, config: object | string) {
  mkdirSync(path.dirname(file), { recursive: true });
  writeFileSync(file, typeof config === "string" ? config : JSON.stringify(config, null, 2));
}

/** For a confined server that relays to a mock: what `--allow-host localhost` grants. */
export const REACHES_MOCKS = { grants: [{ type: "network", host: "localhost", protocol: "http" }] } as const;

export const allowed = (entry: object) => ({ ...entry, approval: "allow" });

/** Moves `performance.now()` ahead for the rest of the test. Timers are left as they are. */
export function advanceClock(ms: number) {
  const now = performance.now.bind(performance);
  const clock = vi.spyOn(performance, "now").mockImplementation(() => now() + ms);
  onTestFinished(() => clock.mockRestore());
}

interface Options extends Partial<AppServerOptions> {
  folders?: ReturnType<typeof scratchFolders>;
  initial?: Partial<Settings>;
}

/** An owner whose user has these servers, with a thread. */
export async function startWith(
  servers: object | undefined,
  { folders = scratchFolders(), initial, ...options }: Options = {},
) {
  const userFile = path.join(folders.home, "mcp.json");
  if (servers) writeConfig(userFile, { servers });
  const logged: string[] = [];
  const write = (line: string) => void logged.push(line);
  const owner = await startOwner(initial, folders, { log: { info: write, warn: write, error: write }, ...options });
  const { client, cwd } = owner;
  const changes = new EventEmitter();
  let announced: McpServerStatus[] = [];
  client.listen((notifications) => {
    for (const { method, params } of notifications)
      if (method === "mcp/changed") changes.emit("change", (announced = params.servers));
  });
  const list = async () => (await client.request("mcp/list", { cwd })).servers;
  const announces = async (name: string, state: McpServerStatus["state"]) => {
    const find = () => announced.find((server) => server.name === name && server.state === state);
    while (!find()) await once(changes, "change");
    return find()!;
  };
  const thread = await owner.newThread();

  return {
    ...owner,
    thread,
    userFile,
    list,
    /** Waits until a server is announced in a state. */
    announces,
    /** The same, after a list has had the servers started and checked. */
    reaches: (name: string, state: McpServerStatus["state"]) => list().then(() => announces(name, state)),
    confirm: async (name: string, answer?: McpAnswer) => {
      const { fingerprint } = await client.request("mcp/review", { cwd, name });
      await client.request("mcp/confirm", { cwd, name, fingerprint, answer });
    },
    /** The value of an expression in a cell, or `{ error }`. */
    evaluate: async (expression: string) => {
      const { text, error } = await thread.run(`text(JSON.stringify(await (${expression})))`);
      return error ? { error } : JSON.parse(text);
    },
    /** The log, the statuses and every file of the threads. */
    everythingKept: async () => {
      const files = readdirSync(folders.home, { recursive: true, withFileTypes: true })
        .filter((entry) => entry.isFile() && entry.name !== "mcp.json" && !/lock|sqlite/.test(entry.name))
        .map((file) => readFileSync(path.join(file.parentPath, file.name), "utf8"));
      return JSON.stringify([logged, await list(), files]);
    },
  };
}

export const TOOL_NAMES = 'ALL_TOOLS.map(({ name }) => name).filter((name) => name.startsWith("mcp__"))';

export function isRunning(pid: number) {
  try {
    return (
      !/\) Z /.test(process.platform === "linux" ? readFileSync(`/proc/${pid}/stat`, "utf8") : "") &&
      process.kill(pid, 0)
    );
  } catch {
    return false;
  }
}
