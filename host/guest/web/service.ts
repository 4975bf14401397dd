import { ask } from "../bridge.ts";
import { Error, RangeError, TypeError } from "../intrinsics.ts";

export const URL_PARTS = [
  "href",
  "origin",
  "protocol",
  "username",
  "password",
  "host",
  "hostname",
  "port",
  "pathname",
  "search",
  "hash",
] as const;
export type UrlParts = Record<(typeof URL_PARTS)[number], string>;

export type Pair = [name: string, value: string];

export interface DecoderOptions {
  encoding: string;
  fatal: boolean;
  ignoreBOM: boolean;
}

/** The parsing and encoding behind the web globals, which the runner does with Node's implementations. */
export interface Services {
  parseUrl(input: string, base: string | undefined): UrlParts;
  changeUrl(href: string, part: keyof UrlParts, value: string): UrlParts;
  parseQuery(query: string): Pair[];
  formatQuery(pairs: Pair[]): string;
  encode(text: string): Uint8Array;
  encodeInto(text: string, room: number): { read: number; bytes: Uint8Array };
  encodingOf(label: string): string;
  decode(decoder: number, options: DecoderOptions, bytes: Uint8Array, stream: boolean): string;
  byteLength(text: string): number;
  atob(text: string): string;
  btoa(text: string): string;
}

export interface ServiceReply {
  value: unknown;
  error: { name: string; message: string } | undefined;
}

/** Stands in for a `DOMException`, which callers tell apart by name. */
export function namedError(name: string, message: string): Error {
  if (name === "TypeError") return new TypeError(message);
  return name === "RangeError" ? new RangeError(message) : Object.assign(new Error(message), { name });
}

export function service<Name extends keyof Services>(
  name: Name,
  ...args: Parameters<Services[Name]>
): ReturnType<Services[Name]> {
  const { value, error } = ask("service", name, args) as ServiceReply;
  if (error) throw namedError(error.name, error.message);
  return value as ReturnType<Services[Name]>;
}

/** Whether the text is more than `limit` bytes of UTF-8. Only a text that might be is measured. */
export function isOver(limit: number, text: string): boolean {
  return text.length > limit || (text.length * 3 > limit && service("byteLength", text) > limit);
}
