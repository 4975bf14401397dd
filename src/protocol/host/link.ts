import { formatNumber } from "../../base/text.ts";
import { MIB } from "./limits.ts";

/** Carries whole text messages, in order, between two peers. */
export interface TextLink {
  send(text: string): void;
  /** Called once. `ended` is called at most once, with a phrase that says why, and nothing is received after it. */
  listen(received: (text: string) => void, ended: (reason: string) => void): void;
  close(): void;
}

/** The parts of Node's streams that a link needs. */
interface Input {
  setEncoding(encoding: "utf8"): unknown;
  on(event: "data", listener: (text: string) => void): unknown;
  on(event: "error", listener: (error: Error) => void): unknown;
  on(event: "end" | "close", listener: () => void): unknown;
  destroy(): unknown;
}

interface Output {
  write(text: string | Uint8Array): unknown;
  on(event: "error", listener: (error: Error) => void): unknown;
  destroy(): unknown;
}

/** A stream encodes all the text that has queued up in one go, so a longer message is encoded as it is sent. */
const LONG_CHARS = 65_536;

/** A link over a pair of streams, one message to a line. A line longer than `maxChars` ends it. */
export function lineLink(input: Input, output: Output, maxChars: number): TextLink {
  let open = true;
  const close = (): void => {
    open = false;
    input.destroy();
    output.destroy();
  };
  return {
    close,
    send(text) {
      if (open) output.write(text.length > LONG_CHARS ? new TextEncoder().encode(`${text}\n`) : `${text}\n`);
    },
    listen(received, ended) {
      const end = (reason: string): void => {
        if (!open) return;
        close();
        ended(reason);
      };
      let line = "";
      input.setEncoding("utf8");
      input.on("data", (text) => {
        for (let start = 0; open && start < text.length;) {
          const newline = text.indexOf("\n", start);
          line += text.slice(start, newline < 0 ? text.length : newline);
          if (line.length > maxChars) return end(`a message was longer than ${formatNumber(maxChars)} characters`);
          if (newline < 0) return;
          const whole = line;
          line = "";
          start = newline + 1;
          received(whole);
        }
      });
      // A file given as stdin ends, and never closes.
      for (const event of ["end", "close"] as const) input.on(event, () => end("the pipe closed"));
      input.on("error", (error) => end(error.message));
      output.on("error", (error) => end(error.message));
    },
  };
}

const BATCH_CHARS = MIB;
const ITEM_CHARS = 128;

/** Collects items until `defer` calls back, so that they travel as one message. A large item travels alone. */
export class Batch<Item> {
  readonly #defer: (flush: () => void) => unknown;
  readonly #send: (items: Item[]) => void;
  #items: Item[] = [];
  #chars = 0;

  constructor(defer: (flush: () => void) => unknown, send: (items: Item[]) => void) {
    this.#defer = defer;
    this.#send = send;
  }

  /** `chars` is the length of the item's longest text, if it has any. */
  add(item: Item, chars = 0): void {
    if (this.#chars + chars > BATCH_CHARS) this.flush();
    if (this.#items.push(item) === 1) this.#defer(this.flush);
    this.#chars += chars + ITEM_CHARS;
  }

  readonly flush = (): void => {
    const items = this.#items;
    if (items.length === 0) return;
    this.#items = [];
    this.#chars = 0;
    this.#send(items);
  };
}
