import path from "node:path";
import { createInterface } from "node:readline/promises";
import { stripVTControlCharacters } from "node:util";

/** Removes escape sequences and control characters, so that a model's or a server's text cannot drive the terminal. */
export const stripControls = (text: string): string => stripVTControlCharacters(text).replace(/[^\P{Cc}\t\n]/gu, "");

/** Prints a message for the person on stderr, so that stdout holds only the command's output. */
export function printMessage(text: string): void {
  process.stderr.write(`code-mode: ${stripControls(text)}\n`);
}

/** A path as the person would type it here. */
export function shownPath(file: string): string {
  const relative = path.relative(".", file) || ".";
  return relative.split(path.sep)[0] === ".." ? file : relative;
}

export function canAsk(): boolean {
  return process.stdin.isTTY && process.stderr.isTTY && !process.stdin.readableEnded;
}

/** A line that the person types. Undefined if the question is withdrawn, or stdin ends. */
export async function readAnswer(withdrawn?: AbortSignal, prompt = "> "): Promise<string | undefined> {
  const terminal = createInterface({ input: process.stdin, output: process.stderr });
  terminal.on("SIGINT", () => process.emit("SIGINT"));
  try {
    return (await terminal.question(prompt, { signal: withdrawn })).trim();
  } catch {
    return undefined;
  } finally {
    terminal.close();
  }
}
