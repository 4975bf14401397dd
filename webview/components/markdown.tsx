import type { MarkedToken, Token, Tokens } from "marked";
import { type ComponentChildren, h, type VNode } from "preact";
import { useMemo } from "preact/hooks";
import { MarkdownParser } from "../state/markdown-parser.ts";
import { Code } from "./code.tsx";

/** Markdown as elements. Raw HTML stays text, images load nothing, and only web and mail links are links. */
export function Markdown({ text, streaming }: { text: string; streaming: boolean }): VNode {
  const parser = useMemo(() => new MarkdownParser(), []);
  const tokens = useMemo(() => parser.parse(text, streaming), [text, streaming]);
  return (
    <div class="markdown">
      {tokens?.map((token, index) => <Block key={index} token={token} streaming={streaming} />) ?? (
        <p class="verbatim">{text}</p>
      )}
    </div>
  );
}

/** Drawn again only when its own text changes, and at the end, when every link reference is known. */
function Block({ token, streaming }: { token: Token; streaming: boolean }): ComponentChildren {
  return useMemo(() => draw(token, 0), [token.raw, streaming]);
}

/** Deeper nesting than any real document has. */
const MAX_DEPTH = 30;

function draw(anyToken: Token, depth: number): ComponentChildren {
  if (depth > MAX_DEPTH) return anyToken.raw;
  const token = anyToken as MarkedToken;
  const inside = (tokens: Token[]): ComponentChildren => tokens.map((child) => draw(child, depth + 1));
  switch (token.type) {
    case "paragraph":
      return <p>{inside(token.tokens)}</p>;
    case "heading":
      // The page's own headings take the first two levels.
      return h(`h${Math.min(token.depth + 2, 6)}`, null, inside(token.tokens));
    case "blockquote":
    case "strong":
    case "em":
    case "del":
      return h(token.type, null, inside(token.tokens));
    case "br":
    case "hr":
      return h(token.type, null);
    case "code":
      return <Code source={token.text} language={token.lang?.split(/\s/)[0] ?? ""} />;
    case "codespan":
      return <code>{token.text}</code>;
    case "list": {
      const items = token.items.map((item) => <li>{inside(item.tokens)}</li>);
      return token.ordered ? <ol start={Number(token.start)}>{items}</ol> : <ul>{items}</ul>;
    }
    case "checkbox":
      return token.checked ? "☑ " : "☐ ";
    case "table":
      return drawTable(token, inside);
    case "link":
      return drawLink(token.href, inside(token.tokens));
    case "image":
      return drawLink(token.href, token.text || "image");
    case "text":
      return token.tokens ? inside(token.tokens) : decodeEntities(token.text);
    case "escape":
      return token.text;
    case "space":
    case "def":
      return null;
    default:
      return <span class="verbatim">{token.raw}</span>;
  }
}

function drawLink(href: string, label: ComponentChildren): VNode {
  if (!/^(https?:\/\/|mailto:)/i.test(href)) return <span title={href}>{label}</span>;
  return (
    <a href={href} title={href}>
      {label}
    </a>
  );
}

function drawTable({ header, rows }: Tokens.Table, inside: (tokens: Token[]) => ComponentChildren): VNode {
  const drawRow = (cells: Tokens.TableCell[]): VNode => (
    <tr>{cells.map((cell) => h(cell.header ? "th" : "td", { class: cell.align ?? "left" }, inside(cell.tokens)))}</tr>
  );
  return (
    <div class="table">
      <table>
        <thead>{drawRow(header)}</thead>
        <tbody>{rows.map(drawRow)}</tbody>
      </table>
    </div>
  );
}

/** The browser knows every entity. It is given one at a time, so it never sees markup. */
function decodeEntities(text: string): string {
  return text.replace(
    /&#?\w+;/g,
    (entity) => new DOMParser().parseFromString(entity, "text/html").body.textContent || " ",
  );
}
