import { createInterface } from "node:readline/promises";

export function canAsk(): boolean {
  return process.stdin.isTTY && process.stderr.isTTY && !process.stdin.readableEnded;
}

/** A line that the person types. Undefined if the question is withdrawn, or stdin ends. */
export async function readAnswer(withdrawn?: AbortSignal): Promise<string | undefined> {
  const terminal = createInterface({ input: process.stdin, output: process.stderr });
  terminal.on("SIGINT", () => process.emit("SIGINT"));
  try {
    return (await terminal.question("> ", { signal: withdrawn })).trim();
  } catch {
    return undefined;
  } finally {
    terminal.close();
  }
}
