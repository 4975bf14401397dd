import { spawn } from "node:child_process";
import { once } from "node:events";
import path from "node:path";
import { createInterface } from "node:readline";
import type { Heartbeat } from "../../src/protocol/host/network.ts";

export const HOST_BINARY = path.join(
  import.meta.dirname,
  `../../dist/bin/code-mode-host${process.platform === "win32" ? ".exe" : ""}`,
);

export interface RemoteHostOptions {
  /** To start again where an earlier host was. A free one by default. */
  port?: number;
  /** A loopback address, as in a URL. */
  ip?: string;
  /** Passed in the environment. */
  token?: string;
  /** Paths of PEM files. */
  tls?: { cert: string; key: string };
  heartbeat?: Heartbeat;
  args?: string[];
  /** Another host than the built one. */
  binary?: string;
}

/** The built host on a loopback port. Rejects with its stderr if it does not start. */
export async function startRemoteHost(scheme: "ws" | "grpc", options: RemoteHostOptions = {}) {
  const { port = 0, ip = "127.0.0.1", token, tls, heartbeat, args = [], binary = HOST_BINARY } = options;
  const flags = [
    ...(tls ? ["--tls-cert", tls.cert, "--tls-key", tls.key] : []),
    ...(heartbeat
      ? [`--heartbeat-interval=${heartbeat.intervalMs}`, `--heartbeat-timeout=${heartbeat.timeoutMs}`]
      : []),
  ];
  const child = spawn(binary, ["--listen", `${scheme}://${ip}:${port}`, ...flags, ...args], {
    env: { SystemRoot: process.env.SystemRoot, CODE_MODE_HOST_TOKEN: token },
  });
  let stderr = "";
  child.stderr.setEncoding("utf8").on("data", (text) => (stderr += text));
  const closed = once(child, "close");
  const [url]: string[] = await Promise.race([
    once(createInterface({ input: child.stdout }), "line"),
    closed.then(([code]) => Promise.reject(new Error(`The host exited with ${code}. ${stderr}`))),
  ]);

  /** Resolves once the process has gone and its port is free. */
  async function kill() {
    child.kill("SIGKILL");
    await closed;
  }
  /** Sends SIGTERM, and gives the exit code. */
  const drain = async () => (child.kill("SIGTERM"), (await closed)[0]);
  const logs = () =>
    stderr
      .trim()
      .split("\n")
      .map((line) => JSON.parse(line));
  return { url, drain, logs, port: Number(new URL(url).port), pid: child.pid!, kill, [Symbol.asyncDispose]: kill };
}
