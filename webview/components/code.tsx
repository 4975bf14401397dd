import { useSignal } from "@preact/signals";
import type { ComponentChildren, VNode } from "preact";
import { useMemo } from "preact/hooks";
import { clip, count } from "../../src/base/text.ts";
import { useSidebar } from "./context.ts";
import { CopyButton, IconButton } from "./controls.tsx";
import { highlightLines } from "./highlight.tsx";

/** Limits on what is rendered. The person can open the rest in an editor. */
const LIMITS = { lines: 1000, lineLength: 2000, foldedLineLength: 300 };
/** The highlighter also reads this many lines before the first visible one, in case they open a string or a comment. */
const CONTEXT_LINES = 40;
/** What ends a line in JavaScript, and so in the line numbers of a cell's errors. */
const LINE_BREAK = /\r\n|[\n\r\u2028\u2029]/;

/** VS Code's language ids, where they differ from the names on Markdown code fences. */
const EDITOR_LANGUAGES = new Map(
  Object.entries({
    js: "javascript",
    jsx: "javascriptreact",
    ts: "typescript",
    tsx: "typescriptreact",
    py: "python",
    rb: "ruby",
    rs: "rust",
    sh: "shellscript",
    bash: "shellscript",
    yml: "yaml",
    md: "markdown",
    "": "plaintext",
  }),
);

interface CodeProps {
  source: string;
  language: string;
  /** Lines past this many are shown on request. */
  foldAfter?: number;
  /** Holds whether the person has unfolded the code, if that must outlive the element. */
  expanded?: { value: boolean | null } | undefined;
  numbered?: boolean;
  /** A line, counted from 1, that stays in sight when folded. */
  focusLine?: number | undefined;
  /** That line is where an error happened. */
  faulty?: boolean;
  /** More buttons, beside Copy. */
  children?: ComponentChildren;
}

export function Code(props: CodeProps): VNode {
  const { source, language, foldAfter = LIMITS.lines, focusLine = 1, faulty, numbered } = props;
  const sidebar = useSidebar();
  const own = useSignal<boolean | null>(null);
  const unfolded = props.expanded ?? own;
  const lines = useMemo(() => source.trimEnd().split(LINE_BREAK), [source]);

  // A button that hides only a line or two saves no room.
  const foldable = lines.length > foldAfter + 2 || lines.some(({ length }) => length > LIMITS.foldedLineLength);
  const folded = foldable && !unfolded.value;
  const [room, width] = folded ? [foldAfter, LIMITS.foldedLineLength] : [LIMITS.lines, LIMITS.lineLength];
  const first = focusLine <= room ? 0 : Math.max(0, Math.min(focusLine + 2, lines.length) - room);
  const contextLines = Math.min(first, CONTEXT_LINES);
  const read = lines
    .slice(first - contextLines, first + room)
    .map((line) => clip(line, width))
    .join("\n");
  const drawn = useMemo(
    () =>
      highlightLines(read, language)
        .slice(contextLines)
        .map((pieces, index) => {
          const number = first + index + 1;
          return (
            <div key={number} data-line={number} class={faulty && number === focusLine ? "faulty" : undefined}>
              {pieces}
            </div>
          );
        }),
    [read, language, first, faulty && focusLine],
  );

  const open = (): void =>
    sidebar.post({ type: "openText", text: source, language: EDITOR_LANGUAGES.get(language) ?? language });
  return (
    <div class="code">
      <pre
        class={numbered ? "numbered" : undefined}
        tabIndex={numbered ? 0 : undefined}
        style={{ "--digits": String(first + drawn.length).length }}
      >
        {drawn}
      </pre>
      {!folded && lines.length > room && (
        <button type="button" class="link more" onClick={open}>
          Open all {count(lines.length, "line")}
        </button>
      )}
      {foldable && (
        <button type="button" class="link more" onClick={() => (unfolded.value = folded)}>
          {!folded ? "Show less" : lines.length > room ? `Show all ${count(lines.length, "line")}` : "Show more"}
        </button>
      )}
      <div class="code-actions">
        {props.children}
        <IconButton icon="go-to-file" label="Open in Editor" onClick={open} />
        <CopyButton text={source} />
      </div>
    </div>
  );
}
