import { execFileSync, spawn } from "node:child_process";
import { randomUUID } from "node:crypto";
import { once } from "node:events";
import { existsSync, mkdirSync, writeFileSync } from "node:fs";
import { createServer, type Server } from "node:http";
import type { AddressInfo } from "node:net";
import path from "node:path";
import type { Readable } from "node:stream";
import type { CodeServer } from "./install-code-server.ts";

export interface CodeServerOptions {
  /** The folder for its settings, extensions and logs. */
  profile: string;
  /** The user settings of a profile that has none yet. */
  settings: Record<string, unknown>;
  vsixFiles: string[];
  /** 0 picks a free one. */
  port: number;
  flags: string[];
  env: NodeJS.ProcessEnv;
}

export interface RunningCodeServer {
  origin: string;
  exited: Promise<unknown>;
  /** A secret link that signs a browser in and opens the workbench with this query. */
  link(query: Record<string, string>): string;
  stop(): Promise<void>;
}

const QUIET_SETTINGS = {
  "workbench.startupEditor": "none",
  "workbench.secondarySideBar.defaultVisibility": "hidden",
  "telemetry.telemetryLevel": "off",
};

/** Starts code-server on loopback. It gives a shell to whoever is let in, so each start has a new password. */
export async function startCodeServer(build: CodeServer, options: CodeServerOptions): Promise<RunningCodeServer> {
  const inProfile = (name: string): string => path.join(options.profile, name);
  const [config, settings] = [inProfile("config.yaml"), inProfile("user/User/settings.json")];
  const password = randomUUID();
  mkdirSync(path.dirname(settings), { recursive: true, mode: 0o700 });
  writeFileSync(config, `auth: password\npassword: ${password}\n`, { mode: 0o600 });
  if (!existsSync(settings))
    writeFileSync(settings, JSON.stringify({ ...QUIET_SETTINGS, ...options.settings }, null, 2));

  // code-server prefers each of these variables to its configuration, or takes it to mean "open a file elsewhere".
  const overrides = /^(PORT|(HASHED_)?PASSWORD|CODE_SERVER_.*|VSCODE_IPC_HOOK_CLI)$/;
  const inherited = Object.entries(process.env).filter(([name]) => !overrides.test(name));
  const env = { ...Object.fromEntries(inherited), ...options.env };
  const folders = ["--user-data-dir", inProfile("user"), "--extensions-dir", inProfile("extensions")];
  const base = [build.entry, "--config", config, ...folders];
  const installs = options.vsixFiles.flatMap((file) => ["--install-extension", file]);
  execFileSync(build.node, [...base, ...installs, "--force"], { env, stdio: "pipe" });

  const quiet = ["--disable-telemetry", "--disable-update-check", "--disable-proxy"];
  const args = [...base, "--bind-addr", `127.0.0.1:${options.port}`, ...quiet, ...options.flags];
  const child = spawn(build.node, args, { env, stdio: ["ignore", "pipe", "pipe"] });

  const exited = once(child, "exit");
  const end = (): void => void child.kill();
  process.once("exit", end);

  const origin = await listeningOrigin(child.stdout, child.stderr);
  const token = randomUUID();
  const signInServer = await serveSignIn(origin, password, token);
  return {
    origin,
    exited,
    link: (query) =>
      `http://127.0.0.1:${(signInServer.address() as AddressInfo).port}/${token}?${new URLSearchParams(query).toString()}`,
    async stop() {
      process.off("exit", end);
      signInServer.close();
      end();
      await exited;
    },
  };
}

function listeningOrigin(stdout: Readable, stderr: Readable): Promise<string> {
  const { promise, resolve, reject } = Promise.withResolvers<string>();
  let output = "";
  const read = (text: string): void => {
    output = (output + text).slice(-4000);
    const origin = /listening on (http:\/\/[\d.:]+)\//.exec(output)?.[1];
    if (origin) resolve(origin);
  };
  for (const stream of [stdout, stderr]) stream.setEncoding("utf8").on("data", read);
  stdout.on("close", () => reject(new Error(`code-server did not start:\n${output}`)));
  return promise;
}

/** code-server takes no password in a URL. This signs in for the browser, whose cookies hold for every port. */
async function serveSignIn(origin: string, password: string, token: string): Promise<Server> {
  const server = createServer((request, response) => {
    const url = URL.parse(request.url ?? "", origin);
    if (url?.pathname !== `/${token}`) {
      response.writeHead(403).end("Open the whole link that `npm start` printed.");
      return;
    }
    fetch(`${origin}/login`, { method: "POST", body: new URLSearchParams({ password }), redirect: "manual" }).then(
      ({ headers }) =>
        response.writeHead(302, { "set-cookie": headers.getSetCookie(), location: `${origin}/${url.search}` }).end(),
      () => response.writeHead(502).end("code-server has stopped. Run `npm start` again."),
    );
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  return server;
}
