import { globSync, readFileSync } from "node:fs";
import path from "node:path";
import { marked, type Token } from "marked";

export const ROOT = path.resolve(import.meta.dirname, "../..");
export const PAGES = globSync(["*.md", "docs/*.md", "media/*.md"], { cwd: ROOT }).sort();

/** A page's tokens of one type, at any depth. */
export function tokensOf(page: string, type: string): any[] {
  const found: Token[] = [];
  const tokens = marked.lexer(readFileSync(path.join(ROOT, page), "utf8"));
  void marked.walkTokens(tokens, (token) => void found.push(token));
  return found.filter((token) => token.type === type);
}

export const examplesIn = (page: string, language: string): string[] =>
  tokensOf(page, "code").flatMap(({ lang, text }) => (lang === language ? text : []));
