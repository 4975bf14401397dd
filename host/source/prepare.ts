import { parse } from "acorn";
import type { Options, Program, Token } from "acorn";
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

/** Type arguments that would also pass for comparisons, as in `new Set<string>(names)`, where nobody means those. */
const TYPE_ARGUMENTS =
  /(?<=\bnew [A-Z]\w*)<|(?<=[\w$])<(?:(?:string|number|boolean|bigint|object|any|unknown|[A-Z]\w*(?=<))\b.{0,200}|[A-Z{["'][^,;&()\n]{0,200})>\(/g;
/** What may come before the first statement. */
const COMMENTS = /^(?:\s+|\/\/.*|\/\*[^]*?\*\/)*/;

type Parsed = [Draft, Program];

function fromJavaScript(draft: Draft, options = OPTIONS): Parsed {
  try {
    return [draft, parse(draft.code, options)];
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
    // Only a token counts, since a string may well hold TypeScript.
    const suspects = new Set(draft.code.matchAll(TYPE_ARGUMENTS).map(({ index }) => index));
    let typed = false;
    const onToken = ({ start }: Token): void => void (typed ||= suspects.has(start));
    const parsed = fromJavaScript(draft, suspects.size > 0 ? { ...OPTIONS, onToken } : OPTIONS);
    return typed ? await fromTypeScript(draft).catch(() => parsed) : parsed;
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
  const afterComments = (): number => COMMENTS.exec(draft.code)?.[0].length ?? 0;
  const hashbang = /^#!.*/.exec(draft.code.slice(afterComments()));
  if (hashbang) draft = blank(draft, 0, afterComments() + hashbang[0].length);
  // A function with no name is no statement, but it is a default export.
  const nameless = /^(async\s+)?function\s*\(/.test(draft.code.slice(afterComments()));
  if (nameless) draft = insert(draft, afterComments(), "export default ");

  // `f<T>(x)` is also JavaScript, with another meaning, so the fence's word comes first.
  const parsed = TYPESCRIPT.test(unfenced.language) ? fromTypeScript(draft) : fromEither(draft);
  return toFunctionBody(...(await parsed));
}
