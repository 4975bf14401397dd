import { existsSync } from "node:fs";
import path from "node:path";
import { expect, test } from "vitest";
import { PAGES, ROOT, tokensOf } from "./pages.ts";

/** As GitHub and VS Code make them. */
const anchorsOf = (page: string) =>
  tokensOf(page, "heading").map(({ text }) =>
    text
      .toLowerCase()
      .replace(/[^\p{L}\p{N} _-]/gu, "")
      .replaceAll(" ", "-"),
  );

const localLinksOf = (page: string): string[] =>
  [...tokensOf(page, "link"), ...tokensOf(page, "image")].map(({ href }) => href).filter((href) => !/^\w+:/.test(href));

test.for(PAGES)("every link of %s leads to a file and a heading that exist", (page) => {
  const broken = localLinksOf(page).filter((href) => {
    const [file, anchor] = href.split("#");
    const target = file ? path.join(path.dirname(page), file) : page;
    return !existsSync(path.join(ROOT, target)) || (anchor !== undefined && !anchorsOf(target).includes(anchor));
  });
  expect(broken).toEqual([]);
});

test("the README links to every page of the manual", () => {
  const manual = PAGES.filter((page) => page.startsWith("docs/") && page !== "docs/marketplace.md");
  expect(manual).toContain("docs/security.md");
  expect(localLinksOf("README.md")).toEqual(expect.arrayContaining(manual));
});

test.for(PAGES.filter((page) => /^docs\/(adding-a-tool|architecture|contributing|formats)/.test(page)))(
  "the source files that %s names exist",
  (page) => {
    const named = tokensOf(page, "codespan")
      .map(({ text }) => text)
      .filter((text) => /^(src|host|webview|test|scripts|deploy)\/[\w./-]*(\/|\.\w+)$|^\w+\/[\w/-]+\.ts$/.test(text));
    expect(named.filter((file) => ![".", "src"].some((base) => existsSync(path.join(ROOT, base, file))))).toEqual([]);
  },
);
