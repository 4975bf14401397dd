import { invalid } from "../../base/errors.ts";
import type { Log } from "../../base/log.ts";
import { TOKEN_PATTERN } from "../../protocol/host/network.ts";
import type { AppServer } from "../../server/app-server.ts";
import { serveLines } from "../../server/stdio.ts";
import { attachCommand, listenWebSocket, makeToken, TOKEN_VARIABLE } from "../../server/websocket.ts";
import type { Invocation } from "./command-line.ts";
import { printMessage } from "./console.ts";
import { readInput } from "./input.ts";

async function givenToken(file: string | undefined): Promise<string | undefined> {
  const token = (file ? await readInput(file) : process.env[TOKEN_VARIABLE])?.trim();
  // Commands and MCP servers must not inherit the token.
  delete process.env[TOKEN_VARIABLE];
  // An empty token is refused, since it is most likely a secret that failed to arrive.
  if (token === undefined || TOKEN_PATTERN.test(token)) return token;
  const problem = `The token in ${file ?? TOKEN_VARIABLE} must be 1 to 4,096 ASCII characters with no spaces.`;
  throw invalid(`${problem} Give none, and one is made.`);
}

/** `code-mode app-server`. On stdio it ends with its input, and on a port only by a signal. */
export async function serveApp({ listen, flags, settings }: Invocation, server: AppServer, log: Log): Promise<boolean> {
  if (!listen) return serveLines(server, process.stdin, process.stdout).then(() => true);
  const given = await givenToken(flags["ws-token-file"]);
  const token = given ?? makeToken();
  const { url } = await listenWebSocket(server, { ...listen, token, log });
  const variable = given ? `With the token in ${TOKEN_VARIABLE}, run` : `Set ${TOKEN_VARIABLE}=${token} and run`;
  printMessage(`Listening. ${variable}\n${attachCommand(url, settings)}`);
  process.stdout.write(`${url}\n`);
  return new Promise(() => {});
}
