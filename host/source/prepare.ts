import { parse } from "acorn";
import type { Options, Program } from "acorn";
import { blank, insert, originOf, SourceError } from "./draft.ts";
import type { Draft, Position } from "./draft.ts";
import { toFunctionBody } from "./entry.ts";
import { unfence } from "./fence.ts";

const OPTIONS: Options = {
  ecmaVersion: "latest",
  sourceType: "module",
  allowReturnOutsideFunction: true,
  allowImportExportEverywhere: true,
};

const TYPESCRIPT = /^(ts|tsx|mts|typescript)$/;
const OTHER_LANGUAGE = /^(sh|bash|zsh|shell|console|powershell|pwsh|cmd|py|python|python3)$/;

type Parsed = [Draft, Program];

function fromJavaScript(draft: Draft): Parsed {
  try {
    return [draft, parse(draft.code, OPTIONS)];
  } catch (error) {
    const { message, pos } = error as Error & { pos?: number };
    throw new SourceError(message, pos === undefined ? undefined : originOf(draft, pos));
  }
}

async function fromTypeScript(draft: Draft): Promise<Parsed> {
  return fromJavaScript((await import("./typescript.ts")).stripTypes(draft));
}

function isLater(one: Position | undefined, other: Position | undefined): boolean {
  return one !== undefined && other !== undefined && (one.line - other.line || one.column - other.column) > 0;
}

async function fromEither(draft: Draft): Promise<Parsed> {
  try {
    return fromJavaScript(draft);
  } catch (asJavaScript) {
    // The parser that got further knew the language.
    return fromTypeScript(draft).catch((asTypeScript: SourceError) => {
      throw isLater(asTypeScript.position, (asJavaScript as SourceError).position) ? asTypeScript : asJavaScript;
    });
  }
}

/** Makes what a model wrote into the body of an async function. Throws a `SourceError`. */
export async function prepareSource(source: string): Promise<Draft> {
  const unfenced = unfence({ code: source, origin: (position) => position });
  let { draft } = unfenced;
  if (OTHER_LANGUAGE.test(unfenced.language)) {
    throw new SourceError(`A cell cannot be written in ${unfenced.language}.`, undefined);
  }
  const hashbang = /^\s*#!.*/.exec(draft.code);
  if (hashbang) draft = blank(draft, 0, hashbang[0].length);
  // A function with no name is no statement, but it is a default export.
  const nameless = /^\s*(?=(async\s+)?function\s*\()/.exec(draft.code);
  if (nameless) draft = insert(draft, nameless[0].length, "export default ");

  // `f<T>(x)` is also JavaScript, with another meaning, so the fence's word comes first.
  const parsed = TYPESCRIPT.test(unfenced.language) ? fromTypeScript(draft) : fromEither(draft);
  return toFunctionBody(...(await parsed));
}
