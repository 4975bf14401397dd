/** What an instruction file says. */
export interface Parsed {
  body: string;
  /** From `applyTo`, `paths` or `globs`. Absent where the file names no paths. */
  globs: string[] | undefined;
  description: string;
  /** Each `@path` outside code. */
  imports: string[];
}

const FRONT_MATTER = /^\s*---[ \t]*\n((?:[^]*?\n)??)---[ \t]*(?:\n|$)/;
const FIELD = /^([\w-]+)[ \t]*:(.*(?:\n(?:[ \t\]#-].*)?$)*)/gm;
const FENCE = /^[ \t]*(`{3,}|~{3,})[^]*?(?:\n[ \t]*\1|$(?![^]))/;
const FENCE_OR_COMMENT = new RegExp(`${FENCE.source}|^[ \\t]*<!--[^]*?(?:-->\\n?|$(?![^]))`, "gm");
const FENCE_OR_SPAN = new RegExp(`${FENCE.source}|\`+[^\`\\n]*\`+`, "gm");
const IMPORT = /(?<![^\s(*])@((?:\\ |[^\s#)*]){1,500})/g;

const unquoted = (text: string): string => text.trim().replace(/^["']|["']$/g, "");

/**
 * A YAML list, or one string with commas. It is not read as YAML because the common `applyTo: **.ts`, with no quotes,
 * is none.
 */
function globsIn(value: string): string[] {
  const list = value
    .replace(/(^|\s)#.*/g, "")
    .trim()
    .replace(/^\[([^]*)\]$/, "$1");
  const items = list.match(/(?:\{[^{}\n]*\}|[^,\n])+/g) ?? [];
  return items
    .map((item) =>
      unquoted(item.replace(/^\s*-\s/, ""))
        .trim()
        .replace(/^\.?\//, ""),
    )
    .filter(Boolean);
}

function scopeOf(fields: ReadonlyMap<string, string>): string[] | undefined {
  const scope = [fields.get("applyto"), fields.get("paths")].find((value) => value?.trim());
  if (scope) return globsIn(scope);
  // Cursor writes `globs` in every header, even with nothing to put there, and `alwaysApply` overrides it.
  if (/^\s*["']?true\b/i.test(fields.get("alwaysapply") ?? "")) return ["**"];
  const globs = globsIn(fields.get("globs") ?? "").filter((glob) => glob !== "null");
  return globs.length > 0 ? globs : undefined;
}

export function parseInstructions(source: string): Parsed {
  const text = source.replace(/\r\n?/g, "\n");
  const [head = "", yaml = ""] = FRONT_MATTER.exec(text) ?? [];
  const fields = new Map(yaml.matchAll(FIELD).map(([, key = "", value = ""]) => [key.toLowerCase(), value]));
  // Two horizontal rules with prose between them are not front matter.
  const body = (fields.size > 0 || yaml.trim() === "" ? text.slice(head.length) : text)
    .replace(FENCE_OR_COMMENT, (found, fence) => (fence || !found.includes("-->") ? found : ""))
    .trim();
  const mentions = body.replace(FENCE_OR_SPAN, "").matchAll(IMPORT);
  return {
    body,
    globs: scopeOf(fields),
    description: unquoted((fields.get("description") ?? "").replace(/^\s*[>|]-?/, "")),
    imports: Array.from(mentions, ([, path = ""]) => path.replaceAll("\\ ", " ").replace(/[.,;:!?]+$/, "")),
  };
}
