import { type Header, readMarkdown } from "./header.ts";

/** What an instruction file says. */
export interface Parsed {
  body: string;
  /** From `applyTo`, `paths` or `globs`. Absent where the file names no paths. */
  globs: string[] | undefined;
  description: string;
  /** Each `@path` outside code. */
  imports: string[];
}

const FENCE = /^[ \t]*(`{3,}|~{3,})[^]*?(?:\n[ \t]*\1|$(?![^]))/;
const FENCE_OR_COMMENT = new RegExp(`${FENCE.source}|^[ \\t]*<!--[^]*?(?:-->\\n?|$(?![^]))`, "gm");
const FENCE_OR_SPAN = new RegExp(`${FENCE.source}|\`+[^\`\\n]*\`+`, "gm");
const IMPORT = /(?<![^\s(*])@((?:\\ |[^\s#)*]){1,500})/g;

export const withoutCode = (text: string): string => text.replace(FENCE_OR_SPAN, "");

const fromRoot = (globs: readonly string[]): string[] =>
  globs.map((glob) => glob.replace(/^\.?\//, "")).filter(Boolean);

function scopeOf(header: Header): string[] | undefined {
  const scope = header.list("applyTo") ?? header.list("paths");
  if (scope) return fromRoot(scope);
  // Cursor writes `globs` in every header, even with nothing to put there, and `alwaysApply` overrides it.
  if (header.flag("alwaysApply")) return ["**"];
  const globs = fromRoot(header.list("globs") ?? []);
  return globs.length > 0 ? globs : undefined;
}

export async function parseInstructions(source: string): Promise<Parsed> {
  const { header, body: text } = await readMarkdown(source);
  const body = text.replace(FENCE_OR_COMMENT, (found, fence) => (fence || !found.includes("-->") ? found : "")).trim();
  const mentions = withoutCode(body).matchAll(IMPORT);
  return {
    body,
    globs: scopeOf(header),
    description: header.text("description"),
    imports: Array.from(mentions, ([, path = ""]) => path.replaceAll("\\ ", " ").replace(/[.,;:!?]+$/, "")),
  };
}
