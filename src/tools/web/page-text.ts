const HIDDEN = /^(script|style|noscript|template|svg|iframe|select)$/;
const PARAGRAPH = /^(p|h[1-6]|title|pre|blockquote|table|ul|ol|dl|section|article|header|footer|nav|main|hr)$/;
const LINE = /^(div|li|tr|dt|dd|br|summary|figcaption|caption)$/;
/** The parser's cost for each tag grows with the number that are open. */
const MAX_DEPTH = 2000;

/** Takes a page a piece at a time, so that a long one never holds the event loop. */
export interface TextReader {
  write(piece: string): void;
  end(): string;
}

/** Reads HTML as text with light Markdown: headings, lists, table rows, code blocks and links. */
export async function htmlReader(url: URL): Promise<TextReader> {
  const { Parser } = await import("./html-parser.ts");
  const parts: string[] = [];
  /** What goes before the next text: line breaks, a space, a list's dash. An element with no text leaves nothing. */
  let lead = { breaks: 0, space: false, mark: "" };
  let [depth, hidden, preformatted] = [0, 0, 0];
  let base: URL | null = null;
  let link: { href: string; from: number } | undefined;

  function append(text: string): void {
    const gap = lead.breaks > 0 ? "\n".repeat(lead.breaks) : lead.space ? " " : "";
    parts.push((parts.length > 0 ? gap : "") + lead.mark + text);
    lead = { breaks: 0, space: false, mark: "" };
  }
  function breakAround(name: string): void {
    lead.breaks = Math.max(lead.breaks, PARAGRAPH.test(name) ? 2 : LINE.test(name) ? 1 : 0);
  }

  const parser = new Parser({
    onopentag(name, { href, alt }) {
      if (++depth > MAX_DEPTH) throw new Error(`its elements nest more than ${MAX_DEPTH} deep`);
      if (HIDDEN.test(name)) hidden++;
      if (hidden > 0) return;
      if (name === "base" && href) base ??= URL.parse(href, url.href);
      if (preformatted > 0 && name === "br") append("\n");
      if (preformatted === 0) breakAround(name);
      if (name === "pre" && preformatted++ === 0) append("```\n");
      else if (name === "li") lead.mark = "- ";
      else if (/^h[1-6]$/.test(name)) lead.mark = `${"#".repeat(Number(name[1]))} `;
      else if (/^t[dh]$/.test(name) && lead.breaks === 0) parts.push(" | ");
      else if (name === "sup" && preformatted === 0) lead.mark += "^";
      else if (name === "img" && alt) append(`[image: ${alt}]`);
      else if (name === "a" && href && !href.startsWith("#") && preformatted === 0) link = { href, from: parts.length };
    },
    ontext(text) {
      if (hidden > 0) return;
      if (preformatted > 0) return append(text);
      lead.space ||= /^\s/.test(text);
      if (text.trim() === "") return;
      append(text.trim().replaceAll(/\s+/g, " "));
      lead.space = /\s$/.test(text);
    },
    onclosetag(name) {
      depth--;
      if (HIDDEN.test(name)) hidden--;
      else if (hidden > 0) return;
      if (name === "pre" && --preformatted === 0) append(parts.at(-1)?.endsWith("\n") ? "```" : "\n```");
      if (name === "a" && link) {
        const target = URL.parse(link.href, (base ?? url).href);
        if (parts.length > link.from && target?.protocol.startsWith("http")) parts.push(` (${target.href})`);
        link = undefined;
      }
      if (preformatted === 0) breakAround(name);
      if (/^(li|h[1-6])$/.test(name)) lead.mark = "";
      if (name === "sup") lead.mark = lead.mark.replace("^", "");
    },
  });
  return {
    write: (piece) => parser.write(piece),
    end() {
      parser.end();
      return parts.join("");
    },
  };
}

export function plainReader(): TextReader {
  const pieces: string[] = [];
  return { write: (piece) => void pieces.push(piece), end: () => pieces.join("") };
}
