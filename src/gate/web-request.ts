import { once } from "node:events";
import { ClientRequest, type IncomingMessage } from "node:http";
import { isIP } from "node:net";
import { addAbortSignal } from "node:stream";
import { connect } from "node:tls";
import { CodeModeError } from "../base/errors.ts";
import type { Access } from "../protocol/app/access.ts";
import { parseEndpoint } from "../sandbox/network/addresses.ts";
import { type Dial, dialOnce, systemResolver, tunnel } from "../sandbox/network/dial.ts";
import { sandboxModeOf, type ThreadSandbox } from "../sandbox/sandbox.ts";
import type { Authorizer } from "./approvals/authorizer.ts";

/** From the connection to the last byte. The time that the person takes to allow the host does not count. */
const DEADLINE_MS = 60_000;

/** One GET, which leaves the machine as a sandboxed command's connection would: under the same grants and checks. */
export async function getThroughGate(
  url: URL,
  headers: Record<string, string>,
  sandbox: ThreadSandbox,
  authorizer: Authorizer,
  allowed: (why: string) => void,
  signal: AbortSignal,
): Promise<IncomingMessage> {
  const secure = url.protocol === "https:";
  const endpoint = parseEndpoint(url.host, secure ? 443 : 80);
  if (!endpoint) throw new CodeModeError("invalid_input", `${url.host} is not a host name.`);

  async function reached(access: Access): Promise<{ allowed: true }> {
    const action = { kind: "access", access, command: `fetch_url ${url.href}` } as const;
    allowed((await authorizer.authorize({ action, fetching: true }, signal)).verdict.why);
    return { allowed: true };
  }
  const dial: Dial = async (target) => {
    const socket = await sandbox.connect(sandboxModeOf(authorizer.settings), target);
    if (socket) allowed("A command of this thread runs the server.");
    return socket ? { socket } : dialOnce(target, { reached }, systemResolver);
  };
  const dialled = await (secure
    ? tunnel({ ...endpoint, protocol: "https" }, dial)
    : dial({ ...endpoint, protocol: "http" }));
  if (!dialled.socket) throw new CodeModeError("tool_failed", dialled.why.trim());

  const { socket, upstream } = dialled;
  const { host } = endpoint;
  const stream = addAbortSignal(
    signal,
    secure ? connect({ socket, host, ...(!isIP(host) && { servername: host }) }) : socket,
  );
  const late = setTimeout(() => stream.destroy(new Error("it took more than a minute")), DEADLINE_MS);
  stream.once("close", () => clearTimeout(late));
  // VS Code patches `http.request` to pick a connection of its own, which the gate has not seen.
  const request = new ClientRequest({
    path: (upstream ? url.origin : "") + url.pathname + url.search,
    headers: { ...headers, ...upstream, host: url.host, connection: "close" },
    createConnection: () => stream.resume(),
  });
  const [response] = (await once(request.end(), "response")) as [IncomingMessage];
  request.on("error", (error) => response.destroy(error));
  return response.once("close", () => stream.destroy());
}
