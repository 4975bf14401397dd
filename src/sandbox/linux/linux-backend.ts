// The owner's side of a thread's helper process.
import { type ChildProcess, spawn } from "node:child_process";
import type { Socket } from "node:net";
import { constants } from "node:os";
import { join, resolve as resolvePath } from "node:path";
import type { Backend, BackendOptions } from "../backend.ts";
import { LOCATION_VARIABLES } from "../boundaries.ts";
import type { Launch, ProcessListener, RunningProcess } from "../launch/launcher.ts";
import type { Permissions } from "../layout.ts";
import { type Dial, createDialer, notice } from "../network/dial.ts";
import { ignore } from "../network/sockets.ts";
import { type Rpc, HELPER_FILE, type HelperCalls, openChannel, type OwnerCalls } from "./channel.ts";
import { createNetworkNamespace, type NetworkNamespace } from "./network-namespace.ts";
import { PortForwarder } from "./port-forwarder.ts";

const KILLED = 128 + constants.signals.SIGKILL;
const MAX_STDERR = 2000;

interface RunningCommand {
  listener: ProcessListener;
  dial: Dial;
  exited: PromiseWithResolvers<number>;
  gone: PromiseWithResolvers<void>;
}

/** The owner's executable runs the helper: Node, the editor, or `code-mode`, which recognises the helper's path. */
function spawnHelper({ nsenter, args }: NetworkNamespace, binDir: string): ChildProcess {
  const locations = Object.fromEntries(LOCATION_VARIABLES.map((name) => [name, process.env[name]]));
  return spawn(nsenter, [...args, process.execPath, join(binDir, HELPER_FILE)], {
    cwd: "/",
    env: { ...locations, ELECTRON_RUN_AS_NODE: "1" },
    // Detached, so that the helper survives a signal to the owner's whole process group and can clean up.
    detached: true,
    stdio: ["ignore", "ignore", "pipe", "ipc"],
    serialization: "advanced",
  });
}

class LinuxBackend implements Backend {
  usable = true;
  readonly ready: Promise<void>;
  readonly #call: Rpc<HelperCalls>;
  /** Resolves with the helper's stderr once it has ended. */
  readonly #ended: Promise<string>;
  readonly #options: BackendOptions;
  readonly #helper: ChildProcess;
  readonly #commands = new Map<number, RunningCommand>();
  readonly #forwarder = new PortForwarder(
    (endpoint, socket) => void this.#call("connectIn", { endpoint, socket }).catch(ignore),
  );
  #lastId = 0;
  #awaited = 0;

  constructor(namespace: NetworkNamespace, options: BackendOptions) {
    const { boundaries, scratch } = options;
    const binDir = resolvePath(options.binDir);
    const helper = (this.#helper = spawnHelper(namespace, binDir));
    this.#options = options;
    this.#call = openChannel<OwnerCalls, HelperCalls>(helper, {
      output: ({ id, text }) => this.#commands.get(id)?.listener.output(text),
      exited: ({ id, code }) => this.#commands.get(id)?.exited.resolve(code),
      gone: ({ id }) => this.#forget(id),
      dial: ({ id, target }) => this.#commands.get(id)?.dial(target) ?? { status: 403, why: "The command has ended." },
      publish: ({ endpoints }) => this.#forwarder.setEndpoints(endpoints),
    });
    let stderr = "";
    const errors = (helper.stderr as Socket).setEncoding("utf8");
    errors.on("data", (text: string) => (stderr = (stderr + text).slice(-MAX_STDERR))).unref();
    this.#ended = new Promise<void>((resolve) =>
      helper.on("error", resolve).on("exit", () => setImmediate(resolve)),
    ).then(async () => {
      if (this.usable) options.log.error(`The sandbox's helper process ended. ${stderr}`);
      await this.#onHelperEnded();
      return stderr;
    });
    const setUp = this.#call("setUp", { boundaries, scratch, binDir, bwrap: namespace.bwrap });
    const failure = this.#ended.then((printed) => Promise.reject(new Error(`Its helper process failed. ${printed}`)));
    this.ready = Promise.race([setUp.catch(() => failure), failure]);
    void this.#keepAlive(this.ready.catch(ignore)).then(() => namespace.release());
  }

  async launch(command: Launch, permissions: Permissions, listener: ProcessListener): Promise<RunningProcess> {
    const id = ++this.#lastId;
    const [exited, gone] = [Promise.withResolvers<number>(), Promise.withResolvers<void>()];
    this.#commands.set(id, { listener, dial: createDialer(listener, this.#options.resolve), exited, gone });
    void this.#keepAlive(exited.promise);
    await this.#call("launch", { id, command: { ...command, env: { ...command.env } }, permissions }).catch(
      (error: unknown) => {
        this.#forget(id);
        throw error;
      },
    );
    return {
      exited: exited.promise,
      gone: gone.promise,
      write: (text) => void this.#call("write", { id, text }).catch(ignore),
      stop: () => {
        this.#call("stop", { id }).catch(ignore);
        return this.#keepAlive(gone.promise);
      },
    };
  }

  async close(): Promise<void> {
    this.usable = false;
    const leave = async (): Promise<void> => {
      await this.#call("close", {}).catch(ignore);
      if (this.#helper.connected) this.#helper.disconnect();
      await this.#ended;
    };
    await this.#keepAlive(leave());
  }

  /** The helper keeps the owner running only while the owner waits for it. */
  async #keepAlive(wait: Promise<unknown>): Promise<void> {
    const handles = [this.#helper, this.#helper.channel];
    this.#awaited++;
    for (const handle of handles) handle?.ref();
    await wait;
    if (--this.#awaited === 0) for (const handle of handles) handle?.unref();
  }

  #forget(id: number): void {
    const command = this.#commands.get(id);
    this.#commands.delete(id);
    command?.exited.resolve(KILLED);
    command?.gone.resolve();
  }

  /** The kernel has already killed the commands, which die with the helper. */
  #onHelperEnded(): Promise<void> {
    for (const [id, { listener }] of this.#commands) {
      if (this.usable) listener.output(notice("The sandbox ended unexpectedly, and this command with it."));
      this.#forget(id);
    }
    this.usable = false;
    return this.#forwarder.setEndpoints([]);
  }
}

export async function startLinuxBackend(options: BackendOptions): Promise<Backend> {
  const namespace = await createNetworkNamespace();
  try {
    return new LinuxBackend(namespace, options);
  } catch (error) {
    namespace.release();
    throw error;
  }
}
