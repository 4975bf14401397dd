import { type Token, tokenizer, tokTypes } from "acorn";
import { attempt } from "../errors.ts";
import { unfence } from "./fence.ts";

/**
 * A cell's strings and the pieces of its templates, as they are spelled. Tagged templates, such as `String.raw`, are
 * left out. It reads tokens and not a tree, so TypeScript works too. Source that cannot be read gives none.
 */
export function stringsIn(source: string): string[] {
  return attempt(() => [...stringsOf(unfence({ code: source, origin: (position) => position }).mapped.code)]) ?? [];
}

function* stringsOf(code: string): Generator<string> {
  /** For each template that is open, whether it has a tag. */
  const areTagged: boolean[] = [];
  let last: Token | undefined;
  for (const token of tokenizer(code, { ecmaVersion: "latest", sourceType: "module" })) {
    const { type, start, end } = token;
    if (type === tokTypes.string) yield code.slice(start + 1, end - 1);
    else if (type === tokTypes.template && !areTagged.at(-1)) yield code.slice(start, end);
    else if (type === tokTypes.backQuote) {
      // A closing quote always follows a piece of its template, if only an empty one.
      if (last?.type === tokTypes.template || last?.type === tokTypes.invalidTemplate) areTagged.pop();
      else areTagged.push(last?.type === tokTypes.name);
    }
    last = token;
  }
}
