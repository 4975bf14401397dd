import { defineLazyGlobal, String } from "../intrinsics.ts";
import { structuredClone } from "./clone.ts";
import { makeEncodingGlobals } from "./encoding.ts";
import { service } from "./service.ts";
import { makeUrlGlobals } from "./url.ts";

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
