// The terminal's last line: a live status, and what the person is typing. All other output goes above it.

import {
  clearScreenDown,
  type CompleterResult,
  createInterface,
  type Interface,
  type Key,
  moveCursor,
} from "node:readline";
import { callbackify, styleText } from "node:util";
import { clip } from "../../base/text.ts";

/** While this is on, the terminal marks pasted text, so that its line breaks are not taken for Enter. */
const BRACKETED_PASTE = { on: "\x1b[?2004h", off: "\x1b[?2004l" };

export interface LineReader {
  prompt: string;
  /** Undefined once the input has ended. */
  take(line: string | undefined): void;
  /** The lines that Tab can make of this one. */
  complete?(line: string): Promise<string[]>;
}

/** Whether stderr is a terminal on which a line can be drawn again. */
export const canRedraw = (): boolean => process.stderr.isTTY && process.env.TERM !== "dumb";

class BottomLine {
  /** The newest reader gets the next line. Half-typed text stays when a question comes, so no stray key answers it. */
  #readers: LineReader[] = [];
  #editor: Interface | undefined;
  #status = "";
  #isPasting = false;
  /** The whole lines of a paste, which are sent with the next Enter. */
  #pasted: string[] = [];
  /** What Ctrl+C does when nothing is typed. */
  onInterrupt = (): unknown => process.emit("SIGINT");

  write(stream: NodeJS.WriteStream, text: string): void {
    const isInTheWay = stream.isTTY && canRedraw() && (this.#editor !== undefined || this.#status !== "");
    if (!isInTheWay) return void stream.write(text);
    this.#erase();
    stream.write(text);
    this.#draw();
  }

  /** An empty status takes the line away. */
  showStatus(status: string): void {
    if (!canRedraw() || status === this.#status) return;
    this.#status = status;
    this.#erase();
    this.#draw();
  }

  /** Gives `reader` each line that is typed, until the returned function is called. */
  read(reader: LineReader): () => void {
    this.#readers.push(reader);
    this.#erase();
    this.#editor ??= this.#open();
    this.#draw();
    return () => {
      this.#readers = this.#readers.filter((each) => each !== reader);
      if (this.#readers.length === 0) return this.#editor?.close();
      this.#erase();
      this.#draw();
    };
  }

  /** Leaves the terminal as it was found. */
  close(): void {
    this.showStatus("");
    this.#readers = [];
    this.#editor?.close();
  }

  #open(): Interface {
    const editor = createInterface({
      input: process.stdin,
      output: process.stderr,
      historySize: 200,
      completer: callbackify(async (line: string): Promise<CompleterResult> => {
        const completing = this.#readers.at(-1)?.complete?.(line);
        return [(await completing?.catch(() => [])) ?? [], line];
      }),
    });
    const trackPaste = (_: unknown, { name }: Key): void => {
      if (name === "paste-start" || name === "paste-end") this.#isPasting = name === "paste-start";
      // Readline does not count the rows that pasted text wraps onto, and would leave them behind when it redraws.
      Object.assign(editor, { prevRows: editor.getCursorPos().rows });
    };
    process.stdin.on("keypress", trackPaste);
    if (canRedraw()) process.stderr.write(BRACKETED_PASTE.on);
    editor.on("line", (line) => {
      this.#pasted.push(line);
      if (!this.#isPasting) this.#readers.at(-1)?.take(this.#pasted.splice(0).join("\n"));
      this.#draw();
    });
    editor.on("SIGINT", () => {
      if (editor.line === "" && this.#pasted.length === 0) return void this.onInterrupt();
      this.#pasted = [];
      editor.write(null, { ctrl: true, name: "e" });
      editor.write(null, { ctrl: true, name: "u" });
    });
    editor.on("close", () => {
      process.stdin.off("keypress", trackPaste);
      if (canRedraw()) process.stderr.write(BRACKETED_PASTE.off);
      this.#erase();
      [this.#editor, this.#pasted] = [undefined, []];
      for (const reader of this.#readers.splice(0)) reader.take(undefined);
      this.#draw();
    });
    return editor;
  }

  #erase(): void {
    if (!canRedraw()) return;
    process.stderr.write("\r");
    moveCursor(process.stderr, 0, -(this.#editor?.getCursorPos().rows ?? 0));
    clearScreenDown(process.stderr);
    // Otherwise readline would go up again, by the rows that it last drew.
    if (this.#editor) Object.assign(this.#editor, { prevRows: 0 });
  }

  #draw(): void {
    const columns = process.stderr.columns || 80;
    const status = this.#status && styleText("dim", clip(this.#status, columns - 2), { stream: process.stderr });
    const prompt = this.#pasted.length > 0 ? "… " : (this.#readers.at(-1)?.prompt ?? "");
    if (this.#editor) {
      this.#editor.setPrompt(status ? `${status} ${prompt}` : prompt);
      this.#editor.prompt(true);
    } else if (status) {
      // With wrapping off, wide characters cannot push the line onto a second row, which would not be erased.
      process.stderr.write(`\x1b[?7l${status}\x1b[?7h`);
    }
  }
}

export const bottomLine = new BottomLine();
