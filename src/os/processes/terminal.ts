import { closeSync, writeSync } from "node:fs";
import { createRequire } from "node:module";
import { resolve } from "node:path";
import { ReadStream } from "node:tty";
import type * as Pty from "@lydell/node-pty";
import { CodeModeError, codeOf } from "../../base/errors.ts";

export const TERMINAL_SIZE = { cols: 120, rows: 30 };
const RETRY_MS = 10;

type PtyLibrary = typeof Pty & {
  native: { open(cols: number, rows: number): { master: number; slave: number; pty: string } };
};

/** The library has an addon, so it ships beside the programs and not in a bundle. */
export function loadPty(binDir: string): PtyLibrary {
  const entry = resolve(binDir, "node-pty", "lib", "index.js");
  try {
    return createRequire(entry)(entry) as PtyLibrary;
  } catch (cause) {
    const message = "The terminal library does not load on this system. Run the command without tty.";
    throw new CodeModeError("tool_failed", message, { cause });
  }
}

/** Our ends of the open terminals. The library lets children inherit them, and whoever holds one can type into it. */
export const terminalDescriptors = new Set<number>();

/** Reading fails with EIO when the last process has left. As an error, that would discard what is still unread. */
class TerminalOutput extends ReadStream {
  override destroy(error?: Error): this {
    if (!error) return super.destroy();
    this.push(null);
    return this;
  }
}

/**
 * A POSIX terminal with no process on it yet. The library's own `spawn` would give it to the sandbox's launcher,
 * which Ctrl+C would then end, together with a program that meant to handle it.
 */
export class Terminal {
  readonly path: string;
  /** The command's side of the terminal. Call `closeDevice` once a process has inherited it. */
  readonly device: number;
  readonly output: ReadStream;
  readonly #master: number;
  #unsent = Buffer.alloc(0);

  constructor(binDir: string) {
    const { master, slave, pty } = loadPty(binDir).native.open(TERMINAL_SIZE.cols, TERMINAL_SIZE.rows);
    [this.#master, this.device, this.path] = [master, slave, pty];
    terminalDescriptors.add(master).add(slave);
    this.output = new TerminalOutput(master).on("close", () => terminalDescriptors.delete(master));
  }

  closeDevice(): void {
    closeSync(this.device);
    terminalDescriptors.delete(this.device);
  }

  write(text: string): void {
    const idle = this.#unsent.length === 0;
    this.#unsent = Buffer.concat([this.#unsent, Buffer.from(text)]);
    if (idle) this.#send();
  }

  /** A stream would block the whole process while the terminal's small buffer is full. */
  #send(): void {
    if (this.output.destroyed) return;
    try {
      this.#unsent = this.#unsent.subarray(writeSync(this.#master, this.#unsent));
    } catch (error) {
      if (codeOf(error) !== "EAGAIN") return;
    }
    if (this.#unsent.length > 0) setTimeout(() => this.#send(), RETRY_MS);
  }
}
