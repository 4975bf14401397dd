// A real owner with the built host, real tools and a mock model behind the real OpenAI SDK.
import { EventEmitter, once } from "node:events";
import {
  mkdirSync,
  mkdtempSync,
  readdirSync,
  readFileSync,
  realpathSync,
  rmSync,
  symlinkSync,
  writeFileSync,
} from "node:fs";
import { homedir, tmpdir } from "node:os";
import path from "node:path";
import { rgPath } from "@vscode/ripgrep";
import { onTestFinished } from "vitest";
import { CodexDialect } from "../../src/frontends/codex/dialect.ts";
import { resolveSdkModel } from "../../src/models/providers.ts";
import type { Decision } from "../../src/protocol/app/approvals.ts";
import type { AppClient } from "../../src/protocol/app/client.ts";
import type { Item } from "../../src/protocol/app/items.ts";
import { ThreadProjection } from "../../src/protocol/app/projection.ts";
import type { ThreadState } from "../../src/protocol/app/reducer.ts";
import { Settings } from "../../src/protocol/app/settings.ts";
import type { OpenedThread } from "../../src/protocol/app/thread-methods.ts";
import type { ThreadId } from "../../src/protocol/ids.ts";
import { AppServer, type AppServerOptions } from "../../src/server/app-server.ts";
import { startMockModel } from "./mock-model.ts";

const REAL_HOME = homedir();

export const BIN = path.resolve(import.meta.dirname, "../../dist/bin");
/** Cell source that stays alive without using the processor. */
export const IDLE = "await new Promise((resolve) => setTimeout(resolve, 600_000));";

/** Rules under which the harmless commands of these tests ask. */
export const ASK = 'prefix_rule(pattern=[["echo", "touch", "true", "pwd"]], decision="prompt")\n';

/** A workspace and a `CODE_MODE_HOME` that are removed when the test ends. */
export function scratchFolders() {
  const root = realpathSync(mkdtempSync(path.join(tmpdir(), "code-mode-test-")));
  onTestFinished(() => rmSync(root, { recursive: true, force: true, maxRetries: 3 }));
  const [home, cwd] = [path.join(root, "home"), path.join(root, "workspace")];
  mkdirSync(cwd);
  return { root, home, cwd };
}

/** A folder like `dist/bin`, whose host can be found, killed and deleted without touching the real one. */
function scratchBin(root: string) {
  const binDir = mkdtempSync(path.join(root, "bin-"));
  const [launcher, pidFile] = [path.join(binDir, "code-mode-host"), path.join(binDir, "pid")];
  const install = () =>
    writeFileSync(launcher, `#!/bin/sh\necho $$ > '${pidFile}'\nexec '${BIN}/code-mode-host' "$@"\n`, { mode: 0o755 });
  install();
  symlinkSync(rgPath, path.join(binDir, "rg"));
  for (const name of readdirSync(BIN).filter((each) => each !== "code-mode-host" && each !== "rg"))
    symlinkSync(path.join(BIN, name), path.join(binDir, name));
  const pid = () => Number(readFileSync(pidFile, "utf8"));
  return { binDir, pid, install, remove: () => rmSync(launcher), kill: () => process.kill(pid(), "SIGKILL") };
}

/** One thread as a client sees it. */
export async function viewThread(client: AppClient, threadId: ThreadId) {
  const changes = new EventEmitter().setMaxListeners(0);
  let state: ThreadState;
  let opened: OpenedThread;
  let failure: unknown;
  const projection = new ThreadProjection(client, threadId, {
    reset: (...args) => changes.emit("change", ([state, opened] = args)),
    changed: () => changes.emit("change"),
    failed: (error) => (failure = error),
  });
  await projection.refetch();
  if (failure) throw failure;

  async function until<Found>(find: () => Found): Promise<NonNullable<Found>> {
    for (let found = find(); ; found = find()) {
      if (found) return found;
      await once(changes, "change");
    }
  }
  const items = <Type extends Item["type"]>(type: Type) =>
    [...state.entries.values()].map(({ item }) => item).filter((item) => item.type === type) as Extract<
      Item,
      { type: Type }
    >[];
  const cell = (cellId: string) => items("cell").find((each) => each.cellId === cellId);
  const ended = (cellId: string) =>
    until(() => cell(cellId)?.status !== "inProgress" && cell(cellId)) as Promise<ReturnType<typeof cell>>;
  const start = async (source: string) => (await client.request("cell/run", { threadId, source })).cellId;

  return {
    id: threadId,
    get state() {
      return state;
    },
    get readOnly() {
      return opened.readOnly;
    },
    projection,
    until,
    items,
    cell,
    ended,
    start,
    notices: () => items("notice").map(({ text }) => text),
    /** Runs a cell by hand to its end. */
    async run(source: string) {
      const item = await ended(await start(source));
      return { ...item, text: item.output.map((piece) => (piece.type === "text" ? piece.text : "")).join("\n") };
    },
    async send(text: string) {
      const { turn } = await client.request("turn/start", { threadId, input: [{ type: "text", text }] });
      return {
        outcome: until(() => state.turns.get(turn.id)?.status !== "inProgress" && state.turns.get(turn.id)),
        interrupt: () => client.request("turn/interrupt", { threadId, turnId: turn.id }),
      };
    },
    async nextApproval() {
      const approval = await until(() => state.approvals.values().next().value);
      const answer = async (decision: Decision, reason?: string) =>
        (
          await client.request("approval/respond", {
            threadId,
            requestId: approval.requestId,
            decision,
            [approval.calls[0].action.kind === "question" ? "answer" : "reason"]: reason,
          })
        ).applied;
      return {
        ...approval,
        action: approval.calls[0].action,
        async answer(decision: Decision, reason?: string) {
          const applied = await answer(decision, reason);
          await until(() => !state.approvals.has(approval.requestId));
          return applied;
        },
      };
    },
  };
}

/** An owner that is closed when the test ends, and a client of it. The caller chooses its programs and its model. */
export async function connectOwner(
  initial: Partial<Settings>,
  folders: ReturnType<typeof scratchFolders>,
  options: Pick<AppServerOptions, "binDir" | "resolveModel"> & Partial<AppServerOptions>,
) {
  // Unless the test has a home folder of its own, the developer's hooks and servers must not load.
  if (homedir() === REAL_HOME) {
    const names = ["CLAUDE_CONFIG_DIR", "CODEX_HOME", "COPILOT_HOME"].filter((name) => !process.env[name]);
    for (const name of names) process.env[name] = path.join(folders.root, name);
    onTestFinished(() => names.forEach((name) => delete process.env[name]));
  }
  let settings = Settings.parse({ model: "openai/gpt-5.5", ...initial });
  const server = new AppServer({
    home: folders.home,
    settings: () => settings,
    remote: { confirm: () => Promise.resolve(true), token: () => Promise.resolve(undefined) },
    isTrusted: () => true,
    dialect: (connection, app) => new CodexDialect(connection, app),
    hidden: [],
    log: { info() {}, warn() {}, error() {} },
    ...options,
  });
  onTestFinished(() => server.close());
  const client = server.connectInProcess();
  await client.request("initialize", { clientInfo: { name: "test", version: "1" } });

  return {
    ...folders,
    folders,
    server,
    client,
    configure: (changes: Partial<Settings>) => {
      settings = { ...settings, ...changes };
      server.settingsChanged();
    },
    write: (name: string, text: string) => writeFileSync(path.join(folders.cwd, name), text),
    writeRules: (text: string, name = "default.rules") => {
      mkdirSync(path.join(folders.home, "rules"), { recursive: true });
      writeFileSync(path.join(folders.home, "rules", name), text);
    },
    open: (threadId: ThreadId) => viewThread(client, threadId),
    async newThread(this: void) {
      const { thread } = await client.request("thread/start", { cwd: folders.cwd });
      return viewThread(client, thread.id);
    },
  };
}

export async function startOwner(
  initial: Partial<Settings> = {},
  folders = scratchFolders(),
  options: Partial<AppServerOptions> = {},
) {
  const host = scratchBin(folders.root);
  const model = await startMockModel();
  onTestFinished(() => model[Symbol.asyncDispose]());
  const owner = await connectOwner(initial, folders, {
    binDir: host.binDir,
    resolveModel: (id) => resolveSdkModel(id, { apiKey: () => Promise.resolve("test-key"), baseUrl: () => model.url }),
    ...options,
  });
  return {
    ...owner,
    host,
    model,
    /** The model sends a cell and gets its result; the request that carries it is returned unanswered. */
    async step(request: { exec(source: string): void }, source: string) {
      request.exec(source);
      return model.next();
    },
  };
}
