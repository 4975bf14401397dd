import type { MarkedToken, Token, Tokens } from "marked";
import { type ComponentChildren, h, type VNode } from "preact";
import { useCallback, useMemo, useRef, useState } from "preact/hooks";
import type { FilePlace } from "../../src/protocol/app/sidebar.ts";
import { fileOfCode, fileOfLink } from "../file-links.ts";
import { MarkdownParser } from "../state/markdown-parser.ts";
import { type Section, sectionsOf } from "../state/markdown-sections.ts";
import { Code } from "./code.tsx";
import { useSidebar } from "./context.ts";

/** A longer block of code is folded. */
const CODE_LINES = 40;
/** A message with more sections renders as it scrolls into view, since rendering it at once would stall typing. */
const EAGER_SECTIONS = 4;

/** Markdown as elements. Raw HTML stays text, images load nothing, and links lead only to the web, mail and files. */
export function Markdown({ text, streaming }: { text: string; streaming: boolean }): VNode {
  const parser = useMemo(() => new MarkdownParser(), []);
  const sections = useMemo(() => sectionsOf(parser.parse(text, streaming)), [text, streaming]);
  return (
    <div class="markdown">
      {sections.map((section, index) => (
        <SectionView
          key={index}
          section={section}
          lazy={sections.length > EAGER_SECTIONS && index < sections.length - 2}
          streaming={streaming}
        />
      ))}
    </div>
  );
}

/** A lazy section is plain text, which a screen reader can read, until the browser finds it near the screen. */
function SectionView({ section, lazy, streaming }: { section: Section; lazy: boolean; streaming: boolean }): VNode {
  const { raw, tokens } = section;
  const [, redraw] = useState({});
  const drawn = useRef(false);
  drawn.current ||= !lazy;
  const watch = useCallback((element: HTMLElement | null) => {
    element?.addEventListener("contentvisibilityautostatechange", (event) => {
      if (drawn.current || (event as ContentVisibilityAutoStateChangeEvent).skipped) return;
      drawn.current = true;
      redraw({});
    });
  }, []);
  // A link's definition may come later in the message, so a section with links renders again when the stream ends.
  const content = useMemo(
    () => (drawn.current ? tokens.map((token) => draw(token, 0)) : <div class="verbatim">{raw}</div>),
    [raw, drawn.current, raw.includes("[") && streaming],
  );
  return useMemo(
    () => (
      <div class={lazy ? "section lazy" : "section"} ref={watch}>
        {content}
      </div>
    ),
    [content, lazy],
  );
}

/** Deeper nesting than any real document has. */
const MAX_DEPTH = 30;

function draw(anyToken: Token, depth: number): ComponentChildren {
  if (depth > MAX_DEPTH) return anyToken.raw;
  if (anyToken.type === "plain") return <div class="verbatim">{anyToken.raw}</div>;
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
      return <CodeBlock token={token} />;
    case "codespan": {
      const [code, place] = [<code>{token.text}</code>, fileOfCode(token.text)];
      return place ? <FileLink place={place}>{code}</FileLink> : code;
    }
    case "list": {
      const items = token.items.map((item) => <li>{inside(item.tokens)}</li>);
      return token.ordered ? <ol start={Number(token.start)}>{items}</ol> : <ul>{items}</ul>;
    }
    case "checkbox":
      return token.checked ? "☑ " : "☐ ";
    case "table":
      return drawTable(token, inside);
    case "link":
      return drawLink(
        token.href,
        token.tokens.map((child) => drawLabel(child, depth + 1)),
      );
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

function CodeBlock({ token: { text, lang = "" } }: { token: Tokens.Code }): VNode {
  // A code block has no id, so its first characters are its key.
  const expanded = useSidebar().thread.value?.expanded(`code ${text.slice(0, 200)}`);
  return <Code source={text} language={lang.split(/\s/)[0] ?? ""} foldAfter={CODE_LINES} expanded={expanded} />;
}

/** A link's label holds no link of its own. */
function drawLabel(anyToken: Token, depth: number): ComponentChildren {
  const token = anyToken as MarkedToken;
  if (token.type === "codespan") return <code>{token.text}</code>;
  return token.type === "image" ? token.text || "image" : draw(token, depth);
}

function FileLink({ place, children }: { place: FilePlace; children: ComponentChildren }): VNode {
  const sidebar = useSidebar();
  const open = (): void => {
    const threadId = sidebar.thread.value?.id;
    if (threadId) sidebar.post({ type: "openFile", threadId, ...place });
  };
  // The link has no `href`, because VS Code would follow that itself.
  return (
    <a role="link" tabIndex={0} title={place.path} onClick={open} onKeyDown={({ key }) => key === "Enter" && open()}>
      {children}
    </a>
  );
}

function drawLink(href: string, label: ComponentChildren): VNode {
  const place = fileOfLink(href);
  if (place) return <FileLink place={place}>{label}</FileLink>;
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
    <div class="table" tabIndex={0}>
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
