import { Readable, type Writable } from "node:stream";
import { CodeModeError } from "../base/errors.ts";
import { lineLink } from "../protocol/host/link.ts";
import type { AppServer } from "./app-server.ts";
import { MAX_MESSAGE_CHARS } from "./remote-client.ts";

/** Serves one client, one message to a line. Resolves when its input has ended and every request has been answered. */
export async function serveLines(server: AppServer, input: Readable, output: Writable): Promise<void> {
  const ended = Promise.withResolvers<void>();
  const drop = (reason: string): void =>
    ended.reject(new CodeModeError("limit_exceeded", `The client was dropped, because ${reason}.`));
  const client = server.accept({ write: (texts, written) => output.write(`${texts.join("\n")}\n`, written), drop });
  const lines = Readable.from(withLastLineEnded(input), { objectMode: false });
  // The link only reads: the answers to the last requests are written after the input has ended.
  const noOutput = { write() {}, on() {}, destroy() {} };
  lineLink(lines, noOutput, MAX_MESSAGE_CHARS).listen(
    (line) => client.receive(line),
    (reason) => (lines.readableEnded ? void client.settled().then(ended.resolve) : drop(reason)),
  );
  await ended.promise.finally(() => client.close());
}

async function* withLastLineEnded(input: Readable): AsyncGenerator<Buffer> {
  yield* input;
  yield Buffer.from("\n");
}
