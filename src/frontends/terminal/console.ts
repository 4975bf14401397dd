import path from "node:path";
import { stripVTControlCharacters, styleText } from "node:util";
import { bottomLine } from "./bottom-line.ts";

/** Removes escape sequences and control characters, so that a model's or a server's text cannot drive the terminal. */
export const stripControls = (text: string): string => stripVTControlCharacters(text).replace(/[^\P{Cc}\t\n]/gu, "");

/** Prints on stdout, which holds only the command's output. */
export function printOutput(text: string): void {
  bottomLine.write(process.stdout, text);
}

/** Prints lines for the person, on stderr. */
export function printLines(text: string, style?: Parameters<typeof styleText>[0]): void {
  const plain = stripControls(text);
  bottomLine.write(process.stderr, `${style ? styleText(style, plain, { stream: process.stderr }) : plain}\n`);
}

/** Prints something that Code Mode itself has to say. */
export function printMessage(text: string): void {
  printLines(`code-mode: ${text}`);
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
  if (withdrawn?.aborted) return undefined;
  const { promise, resolve } = Promise.withResolvers<string | undefined>();
  const take = (line?: string): void => {
    stopReading();
    resolve(line?.trim());
  };
  const stopReading = bottomLine.read({ prompt, take });
  withdrawn?.addEventListener("abort", () => take(), { once: true });
  return promise;
}

/** The menu key that an answer stands for: it is lower-cased, and "yes" and "no" become `y` and `n`. */
export const menuKey = (typed = ""): string => typed.toLowerCase().replace(/^(y)es$|^(n)o$/, "$1$2");

/** Whether the person types yes. Anything else is a no. */
export async function readYes(): Promise<boolean> {
  return menuKey(await readAnswer()) === "y";
}
