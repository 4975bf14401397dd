import { type Options, parse, type Program, type Token } from "acorn";
import { type ReturnLast, toFunctionBody } from "./entry.ts";
import { unfence } from "./fence.ts";
import { returnLastValue } from "./last-value.ts";
import { blank, insert, type MappedSource, originOf, type Position, SourceError } from "./mapped-source.ts";

const OPTIONS: Options = {
  ecmaVersion: "latest",
  sourceType: "module",
  allowReturnOutsideFunction: true,
  allowImportExportEverywhere: true,
};

const TYPESCRIPT = /^(ts|tsx|mts|typescript)$/;
const OTHER_LANGUAGE = /^(sh|bash|zsh|shell|console|powershell|pwsh|cmd|py|python|python3)$/;

/** Type arguments, as in `new Set<string>(names)`, which JavaScript would wrongly accept as comparisons. */
const TYPE_ARGUMENTS =
  /(?<=\bnew [A-Z]\w*)<|(?<=[\w$])<(?:(?:string|number|boolean|bigint|object|any|unknown|[A-Z]\w*(?=<))\b.{0,200}|[A-Z{["'][^,;&()\n]{0,200})>\(/g;
/** What may come before the first statement. */
const COMMENTS = /^(?:\s+|\/\/.*|\/\*[^]*?\*\/)*/;

type Parsed = [MappedSource, Program];

export function fromJavaScript(mapped: MappedSource, options = OPTIONS): Parsed {
  try {
    return [mapped, parse(mapped.code, options)];
  } catch (error) {
    const { message, pos } = error as Error & { pos?: number };
    throw new SourceError(message, pos === undefined ? undefined : originOf(mapped, pos));
  }
}

async function fromTypeScript(mapped: MappedSource): Promise<Parsed> {
  return fromJavaScript((await import("./typescript.ts")).stripTypes(mapped));
}

function isLater(one: Position | undefined, other: Position | undefined): boolean {
  return one !== undefined && other !== undefined && (one.line - other.line || one.column - other.column) > 0;
}

async function fromEither(mapped: MappedSource): Promise<Parsed> {
  try {
    // A match counts only at the start of a token, since a string or a comment may hold TypeScript.
    const suspects = new Set(mapped.code.matchAll(TYPE_ARGUMENTS).map(({ index }) => index));
    let typed = false;
    const onToken = ({ start }: Token): void => void (typed ||= suspects.has(start));
    const parsed = fromJavaScript(mapped, suspects.size > 0 ? { ...OPTIONS, onToken } : OPTIONS);
    return typed ? await fromTypeScript(mapped).catch(() => parsed) : parsed;
  } catch (asJavaScript) {
    // If both parsers fail, report the error of the one that got further.
    return fromTypeScript(mapped).catch((asTypeScript: SourceError) => {
      throw isLater(asTypeScript.position, (asJavaScript as SourceError).position) ? asTypeScript : asJavaScript;
    });
  }
}

/** Makes what a model wrote into the body of an async function. Throws a `SourceError`. */
export async function prepareSource(source: string, returnLast: ReturnLast = returnLastValue): Promise<MappedSource> {
  const unfenced = unfence({ code: source, origin: (position) => position });
  let { mapped } = unfenced;
  if (OTHER_LANGUAGE.test(unfenced.language)) {
    throw new SourceError(`A cell cannot be written in ${unfenced.language}.`, undefined);
  }
  const afterComments = (): number => COMMENTS.exec(mapped.code)?.[0].length ?? 0;
  const hashbang = /^#!.*/.exec(mapped.code.slice(afterComments()));
  if (hashbang) mapped = blank(mapped, 0, afterComments() + hashbang[0].length);
  // An anonymous function is not a valid statement, but it is valid as a default export.
  const nameless = /^(async\s+)?function\s*\(/.test(mapped.code.slice(afterComments()));
  if (nameless) mapped = insert(mapped, afterComments(), "export default ");

  // `f<T>(x)` is also JavaScript, with another meaning, so a fence that names TypeScript decides.
  const parsed = TYPESCRIPT.test(unfenced.language) ? fromTypeScript(mapped) : fromEither(mapped);
  return toFunctionBody(...(await parsed), returnLast);
}
