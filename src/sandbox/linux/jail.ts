// A jail is one running bubblewrap, with its mounts, its user namespace and a parent shell. It runs one command at a
// time, and all other processes in its user namespace are that command's.
import { closeSync, openSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
import type { Launch } from "../launch/launcher.ts";
import { type Confiner, type OnOutput, ParentShell } from "../launch/parent-shell.ts";
import type { ProcessNamespace } from "./process-namespace.ts";

/** From SIGTERM to SIGKILL. */
const CLEAN_UP_MS = 300;
const POLL_MS = { first: 2, whileEnding: 10, longest: 250 };
/** Processes that outrun this many rounds of SIGKILL are ended with the whole sandbox. */
const MAX_KILLS = 300;

export class Jail {
  /** Names its user namespace. */
  readonly user: string;
  readonly #shell: ParentShell;
  readonly #namespace: ProcessNamespace;
  /** The parent shell's processes. */
  readonly #own: readonly number[];
  /** While it is open, no other namespace can get the same name. */
  readonly #userFile: number;
  #run: Promise<unknown> | undefined;
  #closed: Promise<void> | undefined;

  /** The confiner's files may be closed once the call returns. */
  static async open(command: Launch, binDir: string, confiner: Confiner, namespace: ProcessNamespace): Promise<Jail> {
    const shell = await ParentShell.open(command, binDir, confiner);
    try {
      await shell.ready();
      return new Jail(shell, namespace);
    } catch (error) {
      void shell.abandon();
      throw error;
    }
  }

  private constructor(shell: ParentShell, namespace: ProcessNamespace) {
    [this.#shell, this.#namespace] = [shell, namespace];
    this.#userFile = openSync(namespace.userFile(shell.pid), "r");
    this.user = namespace.userOf(shell.pid) ?? "";
    this.#own = namespace.membersOf(this.user) ?? [];
  }

  /** Whether it could run another command, once this one has left nothing. Commands can kill a jail's shell. */
  get isIntact(): boolean {
    return !this.#closed && this.#own.length > 0 && this.#own.every((pid) => this.#namespace.userOf(pid) === this.user);
  }

  /** Whether none of the command's processes is left. */
  get isEmpty(): boolean {
    return this.#closed !== undefined || this.#commandProcesses()?.length === 0;
  }

  /** Gives the exit code. */
  run(command: Launch, onOutput: OnOutput): Promise<number> {
    const exited = this.#shell.run(command, onOutput);
    this.#run = exited.then(() => void (this.#run = undefined));
    return exited;
  }

  write(text: string): void {
    this.#shell.write(text);
  }

  /** For a command that has exited and left processes: passes on what they print, and closes when they have ended. */
  async outlast(onOutput: OnOutput): Promise<void> {
    const relayed = this.#shell.relayRest(onOutput);
    let witness: number | undefined;
    for (let ms = POLL_MS.first; !this.#closed; ms = Math.min(ms * 2, POLL_MS.longest)) {
      await sleep(ms);
      // While one known process lives, there is no need to look at the others.
      if (witness && this.#namespace.userOf(witness) === this.user) continue;
      const left = this.#commandProcesses();
      if (left?.length === 0) break;
      witness = left?.[0];
    }
    this.#shell.finish();
    await Promise.race([relayed, sleep(CLEAN_UP_MS)]);
    await this.close();
  }

  /** Gives the command a moment to clean up, and closes. */
  async stop(): Promise<void> {
    if (!this.#closed) this.#namespace.signal("TERM", this.#commandProcesses() ?? []);
    const deadline = performance.now() + CLEAN_UP_MS;
    while (!this.#closed && (this.#run || !this.isEmpty) && performance.now() < deadline)
      await sleep(POLL_MS.whileEnding);
    await this.close();
  }

  /** Kills all that is in it. */
  close(): Promise<void> {
    return (this.#closed ??= this.#killAll());
  }

  async #killAll(): Promise<void> {
    for (let round = 0; ; round++) {
      const members = this.#namespace.membersOf(this.user);
      if (members?.length === 0) break;
      if (round === MAX_KILLS) await this.#namespace.end();
      // The parent shell goes last, so that it can still report the exit.
      const others = members?.filter((pid) => !this.#own.includes(pid));
      this.#namespace.signal("KILL", (others?.length ? others : members) ?? []);
      await sleep(round === 0 ? POLL_MS.first : POLL_MS.whileEnding);
    }
    closeSync(this.#userFile);
    await Promise.race([this.#run, sleep(CLEAN_UP_MS)]);
    void this.#shell.abandon();
  }

  #commandProcesses(): number[] | undefined {
    return this.#namespace.membersOf(this.user)?.filter((pid) => !this.#own.includes(pid));
  }
}
