import { resolve } from "node:path";
import { messageOf } from "../base/errors.ts";
import { getOrInsert } from "../base/maps.ts";
import { realPath } from "../os/paths.ts";
import { CommandView } from "../policy/command-view.ts";
import { coversInRun } from "../policy/grants.ts";
import type { Policy } from "../policy/policy.ts";
import type { ScriptText } from "../policy/script/script.ts";
import type { WorkspaceScope } from "../policy/workspace-scope.ts";
import type { Access } from "../protocol/app/access.ts";
import type { ToolAction } from "../protocol/app/approvals.ts";
import { isMovable } from "../sandbox/caches.ts";
import { commandEnvironment } from "../sandbox/environment.ts";
import { EXPLAINED_TAIL, explainFailure, explainWait, onlyPrints } from "../sandbox/failures.ts";
import type { Launch, ProcessListener, RunningProcess } from "../sandbox/launch/launcher.ts";
import { foreseeAccess, foreseeInstalls } from "../sandbox/needs.ts";
import { UPDATE_CHECKS } from "../sandbox/network/addresses.ts";
import { managerVariables } from "../sandbox/node-managers.ts";
import { expand, followScript, type Step } from "../sandbox/programs.ts";
import { pathsNamed } from "../sandbox/read-needs.ts";
import { sandboxModeOf, type ThreadSandbox } from "../sandbox/sandbox.ts";
import type { Env } from "../sandbox/user-folders.ts";
import type { ActionOf } from "../tools/planned-call.ts";
import type { Authorizer } from "./approvals/authorizer.ts";
import { pathsMoved } from "./deletion-order.ts";

/** A command that reaches for more hosts and ports than this is scanning. */
const MAX_OPENINGS_A_COMMAND = 200;

type Command = ActionOf<"command"> & Partial<ScriptText>;
export type AccessAuthorizer = Pick<Authorizer, "settings" | "isInspection" | "rule" | "authorize" | "askPerson">;
type Reply = Awaited<ReturnType<ProcessListener["reached"]>>;

/** One command in the sandbox, and the folders, hosts and ports that are opened for it before and while it runs. */
export class SandboxedCommand {
  /** False once its call has returned. */
  isAwaited = true;
  readonly #sandbox: ThreadSandbox;
  readonly #workspace: WorkspaceScope;
  readonly #policy: Policy;
  readonly #authorizer: AccessAuthorizer;
  readonly #command: Command;
  readonly #env: Env;
  readonly #steps: Step[];
  readonly #named: string[];
  readonly #granted: Access[];
  /** Programs retry a connection, and the person should be asked only once, whatever the answer. */
  readonly #replies = new Map<string, Promise<Reply>>();
  /** The connections that were held for a question, and whether it is still open. */
  readonly #held = new Map<Access, boolean>();
  /** A yes to a registry allows its next few hosts, whose names are not known yet. Each new host uses up one entry. */
  readonly #registryHosts: Access[] = [];
  readonly #life = new AbortController();

  constructor(
    { sandbox, workspace, policy }: { sandbox: ThreadSandbox; workspace: WorkspaceScope; policy: Policy },
    authorizer: AccessAuthorizer,
    command: Command,
    granted: Access[],
  ) {
    const { commands = [], otherWords = [], cwd } = command;
    this.#sandbox = sandbox;
    this.#workspace = workspace;
    this.#policy = policy;
    this.#authorizer = authorizer;
    this.#command = command;
    this.#env = commandEnvironment(process.env, workspace.binDir);
    this.#steps = followScript(commands, cwd, this.#env);
    const others = otherWords.map((word) => expand(word, this.#env));
    this.#named = pathsNamed(this.#steps, others, cwd);
    this.#granted = [...granted];
  }

  /**
   * Asks, in one question, for all that its text shows it will need, since a command is never run again after a
   * failure. Returns whether anyone had to be asked.
   */
  async askBeforehand(signal: AbortSignal): Promise<boolean> {
    const needs = this.#foresee().filter((access) => !this.#isInOwnTmp(access));
    const over = new AbortController();
    const asking = AbortSignal.any([signal, over.signal]);
    const asked = await Promise.all(
      needs.map(async (access) => {
        const proposal = { action: this.#needs(access) };
        // Where nobody may be asked, the command may still get by without it.
        const { kind } = (await this.#authorizer.rule(proposal)).verdict;
        if (kind === "refuse") return false;
        await this.#authorizer.authorize(proposal, asking);
        this.#granted.push(access);
        if (kind === "ask") this.#replies.set(JSON.stringify(access), Promise.resolve({ allowed: true }));
        if (kind === "ask" && access.type === "registry")
          this.#registryHosts.push(...Array<Access>(access.hosts).fill(access));
        return kind === "ask";
      }),
    ).finally(() => over.abort());
    return asked.includes(true);
  }

  /** The paths that grants let it read. */
  get readable(): string[] {
    return this.#granted.flatMap((grant) => (grant.type === "read" ? grant.path : []));
  }

  get moves(): string[] {
    return pathsMoved(this.#steps);
  }

  /** The folders that grants let it write to. */
  get opened(): string[] {
    return this.#granted.flatMap((grant) => ("path" in grant && grant.type !== "read" ? grant.path : []));
  }

  async launch(command: Launch, output: ProcessListener["output"], signal: AbortSignal): Promise<RunningProcess> {
    let tail = "";
    const listener: ProcessListener = {
      output(text, stream) {
        tail = text.length >= EXPLAINED_TAIL ? text : tail.slice(-EXPLAINED_TAIL) + text;
        output(text, stream);
      },
      reached: (access) => this.#reached(access),
      keeps: async ({ why, ...planted }, withdrawn) =>
        this.#authorizer.settings["approvals.policy"] !== "never" &&
        this.#authorizer.askPerson({ kind: "keep", ...planted }, why, withdrawn),
      isAwaited: () => this.isAwaited,
    };
    // A switch to full access since the ruling must not loosen a command that was allowed as a confined one.
    const mode = sandboxModeOf(this.#authorizer.settings);
    const grants = this.#granted.filter(({ type }) => mode !== "read-only" || type === "read");
    const view = new CommandView(this.#workspace, grants, this.#env);
    const named = this.#named.filter((path) => realPath(path) !== resolve(path));
    const kind = this.#authorizer.isInspection ? "inspection" : mode;
    const launcher = this.#sandbox.launcher(kind, view.grants, { hidden: await view.findPrivate(), named });
    const isWritable = (path: string): boolean =>
      grants.some((grant) => grant.type === "folder" && grant.path === path);
    const env = { ...command.env, ...managerVariables(this.#steps, isWritable) };
    const running = await launcher.launch({ ...command, env }, listener, signal);
    void Promise.all([running.gone, running.exited]).then(() => this.#life.abort());
    const exited = running.exited.then((code) => {
      const context = {
        cwd: this.#command.cwd,
        obstacleAt: view.obstacleAt,
        onlyPrints: onlyPrints(this.#steps),
        isPlanning: this.#authorizer.settings.plan,
        isReadOnlyAgent: this.#authorizer.settings.readOnly,
      };
      const cause = explainWait(this.#held, tail) ?? explainFailure(tail, code, context);
      if (cause) output(`\n[sandbox] ${cause}\n`);
      return code;
    });
    return { ...running, exited };
  }

  canRead(file: string): boolean {
    return new CommandView(this.#workspace, this.#granted, this.#env).obstacleAt(realPath(file)) === undefined;
  }

  #foresee(): Access[] {
    const { settings } = this.#authorizer;
    const { outputs = [], cwd } = this.#command;
    // What it redirects to is its own to read, even where the real /tmp has a file of that name.
    const written = new Set(outputs.map((file) => resolve(cwd, file)));
    const named = this.#named.filter((path) => !written.has(path));
    const reads = new CommandView(this.#workspace, this.#granted, this.#env).readsNeeded(named);
    if (settings.sandbox === "read-only") return reads;
    const needs = [...reads, ...foreseeAccess(this.#steps, outputs)];
    const isUnattended = this.#workspace.unattended && settings["approvals.reviewer"] === "user";
    if (isUnattended || settings["approvals.policy"] === "never") this.#openCachesOfAllowedRegistries();
    // A denial would stop an install that may need neither its cache nor the network.
    return isUnattended ? needs.filter(({ type }) => !["folder", "registry", "network", "port"].includes(type)) : needs;
  }

  /** `--allow-host` stands for a yes to the install's question, so it opens a cache that the install cannot do without. */
  #openCachesOfAllowedRegistries(): void {
    const { runGrants } = this.#workspace;
    const isAllowed = (access: Access): boolean =>
      runGrants.some((grant) => (access.type === "registry" ? grant.type === "network" : coversInRun(grant, access)));
    for (const { caches, registries } of foreseeInstalls(this.#steps)) {
      if (!registries.some(isAllowed)) continue;
      this.#granted.push(...caches.filter((cache) => "path" in cache && !isMovable(cache.path, this.#env)));
    }
  }

  #isInOwnTmp(access: Access): boolean {
    const tmp = this.#sandbox.tmp(sandboxModeOf(this.#authorizer.settings));
    return "path" in access && !!tmp && (tmp.isOwn(access.path) || !!tmp.nameOf(access.path));
  }

  #needs(access: Access): ToolAction {
    return { kind: "access", access, command: this.#command.command };
  }

  #reached(access: Access): Promise<Reply> {
    const key = JSON.stringify(access);
    if (!this.#replies.has(key) && this.#replies.size >= MAX_OPENINGS_A_COMMAND) {
      return Promise.resolve({
        allowed: false,
        why: `A command may reach at most ${MAX_OPENINGS_A_COMMAND} hosts and ports.`,
      });
    }
    return getOrInsert(this.#replies, key, () => this.#decide(access));
  }

  async #decide(access: Access): Promise<Reply> {
    const proposal = { action: this.#needs(access) };
    const isUpdateCheck =
      access.type === "network" && UPDATE_CHECKS.has(access.host) && !this.#command.command.includes(access.host);
    const registry = access.type === "network" && !isUpdateCheck ? this.#registryHosts.shift() : undefined;
    try {
      const { kind, always } = (await this.#authorizer.rule(proposal)).verdict;
      if (isUpdateCheck && kind !== "allow")
        return { allowed: false, why: "A browser's update check is not asked about.", quiet: true };
      // A `prompt` rule offers no "always", and still asks.
      if (registry && kind === "ask" && always) {
        this.#policy.allowLike(access, registry);
        return { allowed: true };
      }
      if (kind === "ask") this.#held.set(access, true);
      await this.#authorizer.authorize(proposal, this.#life.signal);
      if (this.#held.has(access)) this.#held.set(access, false);
      return { allowed: true };
    } catch (error) {
      this.#held.delete(access);
      return { allowed: false, why: messageOf(error) };
    }
  }
}
