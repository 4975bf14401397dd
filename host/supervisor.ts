import { parseArgs } from "node:util";
import { HOST_LIMITS } from "../src/protocol/host-limits.ts";
import { lineLink } from "../src/protocol/host-link.ts";
import { VERSION } from "../src/protocol/version.ts";
import { RunnerPool } from "./pool/pool.ts";

const HELP = `Runs JavaScript cells for a client that owns the tools.

Usage: code-mode-host --listen URL

  --listen URL   jsonrpc+stdio://  JSON-RPC on stdin and stdout. The host exits when stdin closes.
  --version      Prints the version.
  --help         Prints this text.`;

export async function supervise(args: string[]): Promise<void> {
  const { values } = parseArgs({
    args,
    options: { listen: { type: "string" }, version: { type: "boolean" }, help: { type: "boolean", short: "h" } },
  });
  if (values.help) return console.log(HELP);
  if (values.version) return console.log(`code-mode-host ${VERSION}`);
  if (values.listen !== "jsonrpc+stdio://") {
    throw new Error(`Cannot listen on ${values.listen ?? "nothing"}. See code-mode-host --help.`);
  }

  // The first runner starts while the rest of the supervisor loads.
  const pool = new RunnerPool();
  pool.start();
  const [{ Host }, { serveJsonRpc }] = await Promise.all([import("./core/host.ts"), import("./wires/jsonrpc.ts")]);
  await serveJsonRpc(new Host(pool), lineLink(process.stdin, process.stdout, HOST_LIMITS.messageChars));
  process.exit(0);
}
