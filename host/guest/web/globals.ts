import { clone } from "../bridge.ts";
import { defineLazyGlobal, Error, String } from "../intrinsics.ts";
import { makeEncodingGlobals } from "./encoding.ts";
import { namedError, service } from "./service.ts";
import { makeUrlGlobals } from "./url.ts";

function structuredClone(value: unknown, options?: { transfer?: Iterable<ArrayBuffer> }): unknown {
  let copy;
  try {
    copy = clone(value);
  } catch (error) {
    const refused = error instanceof Error && error.message.endsWith("could not be cloned.");
    throw refused ? namedError("DataCloneError", error.message) : error;
  }
  for (const buffer of options?.transfer ?? []) buffer.transfer(0);
  return copy;
}

function defineTogether<Name extends string>(names: Name[], make: () => Record<Name, unknown>): void {
  let made: Record<Name, unknown> | undefined;
  for (const name of names) defineLazyGlobal(name, () => (made ??= make())[name]);
}

export function defineWebGlobals(): void {
  defineTogether(["URL", "URLSearchParams"], makeUrlGlobals);
  defineTogether(["TextEncoder", "TextDecoder"], makeEncodingGlobals);
  Object.assign(globalThis, {
    structuredClone,
    atob: (text: unknown) => service("atob", String(text)),
    btoa: (text: unknown) => service("btoa", String(text)),
  });
}
