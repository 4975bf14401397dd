import { mkdirSync } from "node:fs";
import { join } from "node:path";
import { abortable } from "../base/abortable.ts";
import type { Log } from "../base/log.ts";
import { isFolder } from "../os/workspace-folder.ts";
import { CommandView } from "../policy/command-view.ts";
import type { WorkspaceScope } from "../policy/workspace-scope.ts";
import type { Access } from "../protocol/app/access.ts";
import type { McpServerStatus } from "../protocol/app/mcp.ts";
import type { Settings } from "../protocol/app/settings.ts";
import { commandEnvironment } from "../sandbox/environment.ts";
import type { KeepQuestion, ProcessListener } from "../sandbox/launch/launcher.ts";
import type { Mode } from "../sandbox/layout.ts";
import { managerVariables } from "../sandbox/node-managers.ts";
import { askerOf } from "../sandbox/planted/askers.ts";
import { beginSave } from "../sandbox/planted/reservation.ts";
import { followScript } from "../sandbox/programs.ts";
import { ThreadSandbox } from "../sandbox/sandbox.ts";
import type { SandboxStatus } from "../sandbox/status.ts";
import { TMP } from "../sandbox/thread-tmp.ts";
import { userFolders } from "../sandbox/user-folders.ts";
import type { Buffers } from "../tools/edits/buffers.ts";
import type { Answers } from "./answers.ts";
import type { Callers } from "./callers.ts";
import type { Definition } from "./definitions.ts";
import { NoSandbox } from "./faults.ts";
import type { Library } from "./mcp-library.ts";
import { foresee, pathOutside, whyServerIsConfined } from "./placement.ts";
import {
  findProgram,
  inheritedVariables,
  notFound,
  type ProcessConfig,
  type ProcessEvents,
  type ServerProcess,
  setVariables,
  startPlain,
} from "./process.ts";
import type { SandboxFacts } from "./review.ts";
import { ServerGrants } from "./server-grants.ts";
import { commandOf } from "./variables.ts";

export interface ConfinementNeeds {
  workspaceAt: (folder: string) => WorkspaceScope;
  sandboxStatus: SandboxStatus;
  answers: Answers;
  buffers: Buffers | undefined;
  log: Log;
}

/** What the usual launchers need in order to work in the sandbox. `temp` is the server's /tmp, as it sees that. */
function launcherVariables(temp: string): Record<string, string> {
  const hasPythons = isFolder(join(userFolders(process.env).data, "uv/python")) || process.env.UV_PYTHON_INSTALL_DIR;
  return {
    NODE_USE_ENV_PROXY: "1",
    UV_TOOL_DIR: join(temp, "uv-tools"),
    ...(!hasPythons && { UV_PYTHON_INSTALL_DIR: join(temp, "uv-python") }),
  };
}

/**
 * Starts a stdio server where it belongs. One that runs the workspace's code gets a sandbox of its own, so that no
 * command can read its secrets from its files, or use its grants through its proxy.
 */
export class Confinement {
  readonly mode: Settings["sandbox"];
  readonly grants: ServerGrants;
  /** Why it belongs in the sandbox, as of its last start. */
  why: string | undefined;
  readonly #definition: Definition;
  readonly #needs: ConfinementNeeds;
  readonly #workspace: WorkspaceScope;
  readonly #callers: Callers;
  #isLetOut = false;
  #isStarting = false;
  #foreseen: Access[] = [];

  constructor(definition: Definition, mode: Settings["sandbox"], callers: Callers, needs: ConfinementNeeds) {
    this.mode = mode;
    this.#definition = definition;
    this.#needs = needs;
    this.#callers = callers;
    this.#workspace = needs.workspaceAt(definition.entry.folder ?? definition.folders[0]);
    this.grants = new ServerGrants(definition, this.#workspace, needs.answers, callers);
  }

  /** Whether it takes the sandbox mode of the thread that calls it. */
  get followsThread(): boolean {
    return this.why !== undefined && !this.#isLetOut;
  }

  get placement(): McpServerStatus["sandbox"] {
    if (this.why === undefined) return null;
    return this.#isLetOut || this.#sandboxMode === undefined ? "outside" : "inside";
  }

  /** The grants whose lack may be why it failed to start. */
  get lacking(): Access[] {
    const paths = this.#foreseen.filter((access) => "path" in access);
    return this.grants.lacking([...this.grants.refused.values(), ...paths]);
  }

  /** What the question about this server has to say. Undefined if it does not belong in the sandbox. */
  async facts(): Promise<SandboxFacts | undefined> {
    const definition = this.#definition;
    const config = commandOf(definition);
    const why = config && (this.why ?? whyServerIsConfined(definition, config));
    if (!config || !why) return undefined;
    const status = await this.#needs.sandboxStatus.current();
    const { needs } = foresee(definition, config, this.#workspace);
    return {
      why,
      missing: status.available ? undefined : status.why,
      isOff: this.#sandboxMode === undefined,
      held: this.#needs.answers.rightsOf(definition).grants,
      wanted: this.grants.lacking([...needs, ...this.grants.refused.values()]),
    };
  }

  /** Call it when a start has ended, well or not. */
  started(isReady: boolean): void {
    this.#isStarting = false;
    if (isReady && this.placement === "inside") this.grants.closeRegistries();
  }

  async start(given: ProcessConfig, library: Library, events: ProcessEvents): Promise<ServerProcess> {
    const definition = this.#definition;
    const { answers, sandboxStatus } = this.#needs;
    if (given.cwd === definition.entry.startIn) mkdirSync(given.cwd, { recursive: true, mode: 0o700 });
    this.why = whyServerIsConfined(definition, given);
    if (this.why === undefined)
      return startPlain({ ...given, env: { PATH: pathOutside(definition.folders), ...given.env } }, library, events);
    this.#isLetOut = answers.rightsOf(definition).unconfined;
    const mode = this.#sandboxMode;
    if (this.#isLetOut || mode === undefined) return startPlain(given, library, events);
    if (!findProgram(given) || !isFolder(given.cwd)) throw notFound(given);
    const status = await sandboxStatus.current();
    if (!status.available) throw new NoSandbox(status.why);

    const foreseen = foresee(definition, given, this.#workspace);
    this.#foreseen = foreseen.needs;
    this.grants.add(foreseen.given);
    this.grants.refused.clear();
    this.#isStarting = true;
    return this.#startInside(given, mode, inheritedVariables(library), events);
  }

  get #sandboxMode(): Mode | undefined {
    if (this.mode !== "danger-full-access") return this.mode;
    return this.#definition.entry.sandboxEnabled ? "workspace-write" : undefined;
  }

  async #startInside(
    { command, args, cwd, env }: ProcessConfig,
    mode: Mode,
    inherited: Record<string, string>,
    events: ProcessEvents,
  ): Promise<ServerProcess> {
    const { source, name, startIn } = this.#definition.entry;
    const { folder, boundaries, binDir, otherRoots } = this.#workspace;
    const { log, buffers } = this.#needs;
    const sandbox = new ThreadSandbox({
      ...boundaries,
      // With the same /tmp at each start, `npx` and `uvx` find their packages there, and need no shared cache.
      threadId: JSON.stringify([source, name, folder]),
      binDir,
      log,
      roots: () => otherRoots().filter(isFolder),
      tell: (text) => log.warn(`The MCP server ${name}: ${text}`),
    });
    const saves = buffers?.watchSaves((paths) => Promise.resolve(beginSave(paths)));
    const stop = (): Promise<void> => sandbox.close().finally(() => saves?.dispose());
    const listener: ProcessListener = {
      output: (text, stream) => events[stream ?? "stderr"](text),
      reached: (access) => this.grants.reached(access),
      keeps: (question, stopped) => this.#keeps(question, stopped),
      isAwaited: () => this.#isAwaited,
    };
    try {
      const grants = this.grants.paths.filter(({ type }) => type === "read" || mode === "workspace-write");
      const hidden = await new CommandView(this.#workspace, grants, inherited).findPrivate();
      const kept = Object.entries(inherited).filter(([variable]) => env[variable] !== null);
      const temp = sandbox.tempFolder(mode);
      const isWritable = (path: string): boolean => grants.some((each) => each.type === "folder" && each.path === path);
      const launch = {
        shell: command,
        args,
        cwd: cwd === startIn ? temp : cwd,
        env: {
          ...commandEnvironment(Object.fromEntries(kept), binDir),
          ...managerVariables(followScript([[command, ...args]], cwd, inherited), isWritable),
          ...launcherVariables(sandbox.tmp(mode) ? TMP : temp),
        },
        variables: setVariables(env),
        tty: false,
        splitsStreams: true,
        takesInput: true,
      };
      const named = [command, ...args].filter((word) => word.startsWith("/"));
      const launcher = sandbox.launcher(mode, grants, { hidden, named });
      const running = await launcher.launch(launch, listener, new AbortController().signal);
      void running.exited.then((code) => events.ended(`it exited with code ${code}`));
      return { write: (text) => running.write(text), stop };
    } catch (error) {
      await stop();
      throw error;
    }
  }

  get #isAwaited(): boolean {
    return this.#isStarting || this.#callers.newest !== undefined;
  }

  /** A server runs for hours, so what appears while it is idle is far more likely the person's own work than its. */
  async #keeps(question: KeepQuestion, stopped: AbortSignal): Promise<boolean> {
    const wasIdle = !this.#isAwaited;
    const ask = await askerOf(this.#workspace.folder, stopped);
    const why = `The MCP server ${this.#definition.entry.name} was running. ${question.why}`;
    return ask ? abortable(ask({ ...question, why }, stopped), stopped) : wasIdle;
  }
}
