// The owner's side of a sandbox's helper process.
import { type ChildProcess, spawn } from "node:child_process";
import type { Socket } from "node:net";
import { constants } from "node:os";
import { join, resolve as resolvePath } from "node:path";
import { ignore } from "../../base/errors.ts";
import type { Backend, BackendListener, BackendOptions } from "../backend.ts";
import { LOCATION_VARIABLES } from "../boundaries.ts";
import { loopbackAddresses } from "../network/addresses.ts";
import { createDialer, type Dial, notice } from "../network/dial.ts";
import { connectTo } from "../network/sockets.ts";
import { HELPER_FILE, type HelperCalls, openChannel, type OwnerCalls } from "./channel.ts";
import { createNetworkNamespace, type NetworkNamespace } from "./network-namespace.ts";
import { PortForwarder } from "./port-forwarder.ts";

const KILLED = 128 + constants.signals.SIGKILL;
const MAX_STDERR = 2000;

interface RunningCommand {
  listener: BackendListener;
  dial: Dial;
  exited: PromiseWithResolvers<number>;
  gone: PromiseWithResolvers<void>;
  lingers: boolean;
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

function linuxBackend(namespace: NetworkNamespace, options: BackendOptions): Backend {
  let usable = true;
  const commands = new Map<number, RunningCommand>();
  const forwarder = new PortForwarder((endpoint, socket) => void call("connectIn", { endpoint, socket }).catch(ignore));
  let lastId = 0;
  let awaited = 0;
  const { boundaries, scratch, resolve, log } = options;
  const binDir = resolvePath(options.binDir);
  const helper = spawnHelper(namespace, binDir);
  const call = openChannel<OwnerCalls, HelperCalls>(helper, {
    reserve: ({ id, names }) => commands.get(id)?.listener.reserve(names),
    output: ({ id, text, stream }) => commands.get(id)?.listener.output(text, stream),
    exited({ id, code, lingers, isGone }) {
      const command = commands.get(id);
      if (command) command.lingers = lingers;
      command?.exited.resolve(code);
      if (isGone) forget(id);
      return { wasAwaited: command?.listener.isAwaited?.() ?? true };
    },
    gone: ({ id }) => forget(id),
    dial: ({ id, target }) => commands.get(id)?.dial(target) ?? { status: 403, why: "The command has ended." },
    publish: ({ endpoints }) => forwarder.setEndpoints(endpoints),
  });
  let stderr = "";
  const errors = (helper.stderr as Socket).setEncoding("utf8");
  errors.on("data", (text: string) => (stderr = (stderr + text).slice(-MAX_STDERR))).unref();
  /** Resolves with the helper's stderr once it has ended. */
  const ended = new Promise<void>((done) => helper.on("error", done).on("exit", () => setImmediate(done))).then(
    async () => {
      if (usable) log.error(`The sandbox's helper process ended. ${stderr}`);
      await onHelperEnded();
      return stderr;
    },
  );
  const setUp = call("setUp", { boundaries, scratch, binDir, bwrap: namespace.bwrap, nsenter: namespace.nsenter });
  const failure = ended.then((printed) => Promise.reject(new Error(`Its helper process failed. ${printed}`)));
  const ready = Promise.race([setUp, failure]).catch((error: unknown) => {
    usable = false;
    if (!helper.connected) return failure;
    helper.disconnect();
    throw error;
  });
  void keepAlive(ready.catch(ignore)).then(() => namespace.release());

  /** The helper keeps the owner running only while the owner waits for it. */
  async function keepAlive(wait: Promise<unknown>): Promise<void> {
    const handles = [helper, helper.channel];
    awaited++;
    for (const handle of handles) handle?.ref();
    await wait;
    if (--awaited === 0) for (const handle of handles) handle?.unref();
  }

  function forget(id: number): void {
    const command = commands.get(id);
    commands.delete(id);
    command?.exited.resolve(KILLED);
    command?.gone.resolve();
  }

  /** The kernel has already killed the commands, which die with the helper. */
  function onHelperEnded(): Promise<void> {
    for (const [id, { listener }] of commands) {
      if (usable) listener.output(notice("The sandbox ended unexpectedly, and this command with it."));
      forget(id);
    }
    usable = false;
    return forwarder.setEndpoints([]);
  }

  return {
    prepare: (command, permissions) => call("prepare", { command, permissions }),

    async launch(command, permissions, listener) {
      const id = ++lastId;
      const [exited, gone] = [Promise.withResolvers<number>(), Promise.withResolvers<void>()];
      commands.set(id, { listener, dial: createDialer(listener, resolve), exited, gone, lingers: false });
      void keepAlive(exited.promise);
      await call("launch", { id, command: { ...command, env: { ...command.env } }, permissions }).catch(
        (error: unknown) => {
          forget(id);
          throw error;
        },
      );
      return {
        exited: exited.promise,
        gone: gone.promise,
        lingers: () => commands.get(id)?.lingers ?? false,
        write: (text) => void call("write", { id, text }).catch(ignore),
        stop: () => {
          call("stop", { id }).catch(ignore);
          return keepAlive(gone.promise);
        },
      };
    },

    async connect({ host, port }) {
      await call("publishNow", {}).catch(ignore);
      const own = loopbackAddresses(host).filter((address) =>
        forwarder.endpoints.some((endpoint) => endpoint.host === address && endpoint.port === port),
      );
      return own.length > 0 ? connectTo(own, port) : undefined;
    },

    async close() {
      usable = false;
      const leave = async (): Promise<void> => {
        await call("close", {}).catch(ignore);
        if (helper.connected) helper.disconnect();
        await ended;
      };
      await keepAlive(leave());
    },
    ready,
    get usable() {
      return usable;
    },
  };
}

export async function startLinuxBackend(options: BackendOptions): Promise<Backend> {
  const namespace = await createNetworkNamespace();
  try {
    return linuxBackend(namespace, options);
  } catch (error) {
    namespace.release();
    throw error;
  }
}
