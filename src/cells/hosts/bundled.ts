import { type ChildProcessWithoutNullStreams, spawn } from "node:child_process";
import { once } from "node:events";
import path from "node:path";
import { createInterface } from "node:readline";
import { attempt, CodeModeError } from "../../base/errors.ts";
import type { Log } from "../../base/log.ts";
import { hostEnvironment } from "../../protocol/host/environment.ts";
import { HOST_LIMITS } from "../../protocol/host/limits.ts";
import { lineLink, type TextLink } from "../../protocol/host/link.ts";
import type { HostConnection, HostProvider } from "../host.ts";
import { connectJsonRpc } from "../wires/jsonrpc.ts";
import { explainStart, REINSTALL } from "./start-errors.ts";

/** The host that ships with the product, as a child process that ends when its connection does. */
export function bundledHost(binDir: string, log: Log, handshakeMs = 10_000): HostProvider {
  const binary = path.resolve(binDir, process.platform === "win32" ? "code-mode-host.exe" : "code-mode-host");
  return {
    name: "bundled",
    async connect(signal) {
      signal.throwIfAborted();
      const deadline = AbortSignal.timeout(handshakeMs);
      const stderrLines: string[] = [];
      try {
        return await start(binary, log, stderrLines, AbortSignal.any([signal, deadline]));
      } catch (cause) {
        signal.throwIfAborted();
        const why = deadline.aborted
          ? `The host at ${binary} could not start. It did not answer within ${handshakeMs / 1000} s. ${REINSTALL}`
          : explainStart(binary, cause, stderrLines.join("\n"));
        throw new CodeModeError("host_unavailable", why, { cause });
      }
    },
  };
}

/** `stderrLines` collects the first lines that the host writes to stderr. */
async function start(binary: string, log: Log, stderrLines: string[], signal: AbortSignal): Promise<HostConnection> {
  const child = spawn(binary, ["--listen", "jsonrpc+stdio://"], {
    env: hostEnvironment(process.env),
    detached: process.platform !== "win32",
    windowsHide: true,
  });
  await once(child, "spawn");
  child.on("error", (error) => log.warn(`Host: ${error.message}`));
  const stderr = createInterface({ input: child.stderr }).on("line", (whole) => {
    const line = whole.slice(0, 2000);
    if (stderrLines.length < 10) stderrLines.push(line);
    if (line) log.warn(`Host: ${line}`);
  });
  const stderrClosed = new Promise((resolve) => stderr.on("close", resolve));
  const exited = new Promise<string>((resolve) =>
    child.on("exit", (code, killedBy) => resolve(killedBy ? `was killed by ${killedBy}` : `exited with code ${code}`)),
  );

  try {
    const connection = await connectJsonRpc(processLink(child, exited), signal, { streamsText: true });
    log.info(`Started the host, process ${child.pid}.`);
    return {
      ...connection,
      async close() {
        await Promise.all([connection.close(), exited]);
      },
    };
  } catch (error) {
    await Promise.all([exited, stderrClosed]);
    throw error;
  }
}

/** The child's stdio as a link. Closing it ends the child and its runners; if the child ends first, it says how. */
function processLink(child: ChildProcessWithoutNullStreams, exited: Promise<string>): TextLink {
  const link = lineLink(child.stdout, child.stdin, HOST_LIMITS.messageChars);
  const { pid } = child;
  let killed = false;
  const kill = (): void => {
    if (killed || pid === undefined) return;
    killed = true;
    // The host keeps nothing, so there is nothing to let it finish.
    // This throws if every process of the group has gone already.
    attempt(() => process.kill(process.platform === "win32" ? pid : -pid, "SIGKILL"));
  };
  return {
    send: (text) => link.send(text),
    listen(received, ended) {
      link.listen(received, (reason) => {
        // The pipe closes just before the process's exit is reported, and the exit code or signal is the better reason.
        const unexplained = setTimeout(() => ended(reason), 200);
        void exited.then((how) => {
          clearTimeout(unexplained);
          ended(`${reason}, and its process ${how}`);
        });
      });
    },
    close() {
      link.close();
      kill();
    },
  };
}
