import { messageOf } from "../base/errors.ts";
import type { Access } from "../protocol/app/access.ts";
import type { ToolAction } from "../protocol/app/approvals.ts";
import { EXPLAINED_TAIL, explainFailure, HIDDEN_PROCESSES } from "../sandbox/failures.ts";
import type { Launch, Launcher, ProcessListener, RunningProcess } from "../sandbox/launch/launcher.ts";
import { foreseeAccess, looksAtProcesses } from "../sandbox/needs.ts";
import type { ThreadSandbox } from "../sandbox/sandbox.ts";
import type { ActionOf } from "../tools/planned-call.ts";
import type { Authorizer } from "./approvals/authorizer.ts";

/** A command that reaches for more hosts and ports than this is scanning. */
const MAX_OPENINGS_A_COMMAND = 200;

type CommandAction = ActionOf<"command">;
type Reply = Awaited<ReturnType<ProcessListener["reached"]>>;

/** One command in the sandbox, and the folders, hosts and ports that are opened for it before and while it runs. */
export class SandboxedCommand {
  /** False once its call has returned. */
  isAwaited = true;
  readonly #sandbox: ThreadSandbox;
  readonly #authorizer: Authorizer;
  readonly #action: CommandAction;
  /** The simple commands in its script. */
  readonly #commands: string[][];
  readonly #granted: Access[];
  /** Programs retry a connection, and the person should be asked only once, whatever the answer. */
  readonly #replies = new Map<string, Promise<Reply>>();
  readonly #life = new AbortController();

  constructor(
    sandbox: ThreadSandbox,
    authorizer: Authorizer,
    action: CommandAction,
    commands: string[][],
    granted: Access[],
  ) {
    this.#sandbox = sandbox;
    this.#authorizer = authorizer;
    this.#action = action;
    this.#commands = commands;
    this.#granted = [...granted];
  }

  /**
   * Asks for the folders that its programs will write, since a command is never run again after a failure.
   * Returns whether anyone had to be asked.
   */
  async askForFolders(signal: AbortSignal): Promise<boolean> {
    let asked = false;
    if (this.#authorizer.settings.sandbox === "read-only") return asked;
    for (const access of foreseeAccess(this.#commands, this.#action.cwd, process.env)) {
      const proposal = { action: this.#needs(access) };
      // Where nobody can be asked, the command may still get by without it.
      const { kind } = (await this.#authorizer.rule(proposal)).verdict;
      if (kind === "refuse") continue;
      asked ||= kind === "ask";
      await this.#authorizer.authorize(proposal, signal);
      this.#granted.push(access);
    }
    return asked;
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
    const missesProcesses = this.#sandbox.hidesProcesses && looksAtProcesses(this.#commands);
    const running = await this.#launcher().launch(command, listener, signal);
    void running.gone.then(() => this.#life.abort());
    const exited = running.exited.then((code) => {
      const cause = explainFailure(tail, code) ?? (missesProcesses && HIDDEN_PROCESSES);
      if (cause) output(`\n[sandbox] ${cause}\n`);
      return code;
    });
    return { exited, gone: running.gone, write: (text) => running.write(text), stop: () => running.stop() };
  }

  #launcher(): Launcher {
    // A switch to full access since the ruling must not loosen a command that was allowed as a confined one.
    if (this.#authorizer.settings.sandbox === "read-only") return this.#sandbox.launcher("read-only", []);
    return this.#sandbox.launcher("workspace-write", this.#granted);
  }

  #needs(access: Access): ToolAction {
    return { kind: "access", access, command: this.#action.command };
  }

  #reached(access: Access): Promise<Reply> {
    const key = JSON.stringify(access);
    if (!this.#replies.has(key) && this.#replies.size >= MAX_OPENINGS_A_COMMAND) {
      return Promise.resolve({
        allowed: false,
        why: `A command may reach at most ${MAX_OPENINGS_A_COMMAND} hosts and ports.`,
      });
    }
    const reply = this.#replies.get(key) ?? this.#decide(access);
    this.#replies.set(key, reply);
    return reply;
  }

  async #decide(access: Access): Promise<Reply> {
    try {
      await this.#authorizer.authorize({ action: this.#needs(access) }, this.#life.signal);
      return { allowed: true };
    } catch (error) {
      return { allowed: false, why: messageOf(error) };
    }
  }
}
