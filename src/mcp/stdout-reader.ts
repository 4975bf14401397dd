// A server should print one message a line. Many also print banners, logs and progress, with or without a line break.
import type { JSONRPCMessage, RequestId } from "@modelcontextprotocol/client";
import { MAX_BYTES } from "../tools/limits.ts";
import { parseMessages } from "./messages.ts";

/** How long a message that lacks its line break is waited on. */
const UNENDED_MS = 200;
/** Each failed attempt to read a message may scan the whole line. */
const MAX_FALSE_STARTS = 64;
const MAX_REMEMBERED = 16;
/** All that a server may ask. Any other request in its output is one of ours, which it has logged. */
const FROM_SERVERS = /^(ping$|(notifications|elicitation|sampling|roots)\/)/;
const ANSWER_ID = /"jsonrpc"\s*:\s*"2\.0"\s*,\s*"id"\s*:\s*"?(\d+)|"id"\s*:\s*"?(\d+)"?\s*,\s*"(?:jsonrpc|result)"/;

interface ReaderListener {
  message(message: JSONRPCMessage): void;
  /** What looks like the answer to this request could not be read. */
  garbled(id: RequestId): void;
  tooLong(): void;
}

/** The index after the object that starts at `start`, if it ends. */
function endOfObject(text: string, start: number): number | undefined {
  let [depth, isInString] = [0, false];
  for (let at = start; at < text.length; at++) {
    const char = text[at];
    if (char === "\\") at++;
    else if (char === '"') isInString = !isInString;
    else if (isInString) continue;
    else if (char === "{") depth++;
    else if (char === "}" && --depth === 0) return at + 1;
  }
  return undefined;
}

/** The messages among other text, and that text. */
function salvage(text: string): { messages: JSONRPCMessage[]; rest: string } {
  const [starts, messages] = [/\{\s*"/g, [] as JSONRPCMessage[]];
  let [rest, from, failures] = ["", 0, 0];
  for (let start = starts.exec(text); start && failures < MAX_FALSE_STARTS; start = starts.exec(text)) {
    const end = endOfObject(text, start.index);
    const object = text.slice(start.index, end);
    const found = end === undefined ? undefined : parseMessages(object);
    if (!found) failures++;
    if (!found || end === undefined) continue;
    if (object.includes('"jsonrpc"')) messages.push(...found);
    rest += text.slice(from, start.index);
    from = starts.lastIndex = end;
  }
  return { messages, rest: rest + text.slice(from) };
}

const holdsMessage = (text: string): boolean => text.includes('"jsonrpc"') && salvage(text).messages.length > 0;

export class StdoutReader {
  readonly #listener: ReaderListener;
  /** The line so far. */
  #line = "";
  /** The lines so far of an object that is printed with indents. */
  #block = "";
  #unended: NodeJS.Timeout | undefined;
  #ownAnswers: string[] = [];

  constructor(listener: ReaderListener) {
    this.#listener = listener;
  }

  /** A server may log our answer to its request, whose id could be that of a call of ours. */
  sent(message: JSONRPCMessage): void {
    if ("method" in message) return;
    const echo = JSON.stringify(parseMessages(JSON.stringify(message))?.[0]);
    this.#ownAnswers = [...this.#ownAnswers.slice(1 - MAX_REMEMBERED), echo];
  }

  push(text: string): void {
    clearTimeout(this.#unended);
    for (const [index, piece] of text.split("\n").entries()) {
      if (index > 0) this.endLine();
      this.#line += piece;
      if (this.#line.length + this.#block.length <= MAX_BYTES) continue;
      this.#line = this.#block = "";
      return this.#listener.tooLong();
    }
    if (this.#line.length > 0 && text.trimEnd().endsWith("}"))
      this.#unended = setTimeout(() => this.#takeUnended(), UNENDED_MS).unref();
  }

  /** Also for the end of the output. */
  endLine(): void {
    const line = this.#line;
    this.#line = "";
    const isIndented = /^\s/.test(line);
    const isPart = isIndented ? this.#block !== "" : line.trimEnd().endsWith("{");
    const isHeld = isPart && !holdsMessage(line);
    if (isHeld && isIndented) return void (this.#block += line);
    const block = this.#block;
    this.#block = isHeld ? line : "";
    if (!isHeld && line.startsWith("}")) return this.#read(block + line);
    this.#read(block);
    if (!isHeld) this.#read(line);
  }

  #takeUnended(): void {
    if (holdsMessage(this.#block + this.#line)) this.endLine();
  }

  #read(text: string): void {
    const whole = /^\s*[{[]/.test(text) ? parseMessages(text) : undefined;
    if (!whole && !text.includes('"jsonrpc"')) return;
    const { messages, rest } = whole ? { messages: whole, rest: "" } : salvage(text);
    for (const message of messages) {
      const isEcho =
        "method" in message
          ? !whole && !FROM_SERVERS.test(message.method)
          : !whole && this.#ownAnswers.includes(JSON.stringify(message));
      if (!isEcho) this.#listener.message(message);
    }
    const [, first, id = first] = (!/"(method|params)"\s*:/.test(rest) && ANSWER_ID.exec(rest)) || [];
    if (id !== undefined) this.#listener.garbled(Number(id));
  }
}
