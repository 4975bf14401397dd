import { sandboxProgram } from "../../os/processes/programs.ts";
import type { Backend, BackendOptions } from "../backend.ts";
import { confinedEnvironment } from "../environment.ts";
import type { Launch, ProcessListener, RunningProcess } from "../launch/launcher.ts";
import { startPosix } from "../launch/start-posix.ts";
import { type Permissions, planLayout } from "../layout.ts";
import { leadsToLoopback, loopbackAddresses } from "../network/addresses.ts";
import { createDialer, notice, servedPorts } from "../network/dial.ts";
import { startProxy } from "../network/proxy.ts";
import { connectTo } from "../network/sockets.ts";
import { TamperCheck } from "../quarantine.ts";
import { copiesRule, writeCopies } from "./copies.ts";
import { listeningPorts, portRules } from "./ports.ts";
import { seatbeltProfile } from "./profile.ts";
import { xcodeVariables } from "./xcode.ts";

const PROXY_HOST = "127.0.0.1";

/** macOS has one loopback, so the ports that were open before the thread's running commands began count as outside. */
export function macBackend({ boundaries, scratch, binDir, resolve }: BackendOptions): Backend {
  const commands = new Set<Promise<RunningProcess>>();
  let usable = true;
  let outsidePorts = Promise.resolve<number[] | undefined>(undefined);

  async function start(command: Launch, permissions: Permissions, listener: ProcessListener): Promise<RunningProcess> {
    const program = sandboxProgram();
    if (!program) throw new Error("sandbox-exec is not installed.");
    const { grants } = permissions;
    const outside = await outsidePorts;
    const isOutside = (port: number): boolean => servedPorts.has(port) || (outside?.includes(port) ?? true);
    const granted = grants.flatMap((grant) => (grant.type === "port" ? grant.port : []));
    // Certificate checks are a way out, so they work only once the person has granted a host or a package cache.
    const checksCertificates = grants.some(({ type }) => type === "network" || type === "folder");
    const layout = planLayout(boundaries, permissions, command.cwd, scratch.temp, command.env);
    const tampering = new TamperCheck(layout);
    const dialOut = createDialer(listener, resolve);
    const proxy = await startProxy(PROXY_HOST, async (target) => {
      const ours = leadsToLoopback(target.host) && !isOutside(target.port);
      return ours ? { socket: await connectTo(loopbackAddresses(target.host), target.port) } : dialOut(target);
    });
    try {
      const options = { layout, temp: scratch.temp, proxy: `${PROXY_HOST}:${proxy.port}`, direct: "" };
      const running = await startPosix(
        {
          ...command,
          env: {
            ...confinedEnvironment(command.env, options),
            ...xcodeVariables(scratch.temp),
            ...writeCopies(layout, scratch.root),
          },
        },
        listener.output,
        binDir,
        {
          program,
          args: (terminal) => [
            "-p",
            seatbeltProfile([...layout.rules, copiesRule(scratch.root)], {
              shortcuts: layout.shortcuts,
              ports: portRules(outside, [...servedPorts], granted, proxy.port),
              terminal,
              checksCertificates,
            }),
          ],
          inputs: [],
          setsUp: false,
        },
      );
      const exited = running.exited.finally(() => tampering.run().forEach((text) => listener.output(notice(text))));
      const gone = running.gone.finally(() => {
        proxy.close();
        tampering.run();
      });
      return { ...running, exited, gone };
    } catch (error) {
      proxy.close();
      throw error;
    }
  }

  return {
    get usable() {
      return usable;
    },
    ready: Promise.resolve(),
    launch(command, permissions, listener) {
      if (commands.size === 0) outsidePorts = listeningPorts();
      const starting = start(command, permissions, listener);
      const forget = (): void => void commands.delete(starting);
      commands.add(starting);
      starting.then(({ gone }) => gone).then(forget, forget);
      return starting;
    },

    async close(): Promise<void> {
      usable = false;
      await Promise.allSettled([...commands].map(async (starting) => (await starting).stop()));
    },
  };
}
