import { useSignal } from "@preact/signals";
import type { ComponentChildren, VNode } from "preact";
import { useMemo } from "preact/hooks";
import { clip, count } from "../../src/base/text.ts";
import { useSidebar } from "./context.ts";
import { CopyButton, IconButton } from "./controls.tsx";
import { highlightLines } from "./highlight.tsx";

/** The most that is drawn, unfolded and folded. An editor shows the rest. */
const MOST = { lines: 1000, lineLength: 2000, foldedLineLength: 300 };
/** How many lines before the first on show are read, in case they open a string or a comment. */
const LEAD_IN = 40;
/** What ends a line in JavaScript, and so in the line numbers of a cell's errors. */
const LINE_BREAK = /\r\n|[\n\r\u2028\u2029]/;

/** The editor's names for languages that a fence names otherwise. */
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
  /** Where it is kept whether the person has unfolded it, if that has to outlast the element. */
  choice?: { value: boolean | null } | undefined;
  numbered?: boolean;
  /** A line, counted from 1, that stays in sight when folded. */
  around?: number | undefined;
  /** That line is where an error happened. */
  faulty?: boolean;
  /** More buttons, beside Copy. */
  children?: ComponentChildren;
}

export function Code(props: CodeProps): VNode {
  const { source, language, foldAfter = MOST.lines, around = 1, faulty, numbered } = props;
  const sidebar = useSidebar();
  const own = useSignal<boolean | null>(null);
  const unfolded = props.choice ?? own;
  const lines = useMemo(() => source.trimEnd().split(LINE_BREAK), [source]);

  // A button that hides only a line or two saves no room.
  const foldable = lines.length > foldAfter + 2 || lines.some(({ length }) => length > MOST.foldedLineLength);
  const folded = foldable && !unfolded.value;
  const [room, width] = folded ? [foldAfter, MOST.foldedLineLength] : [MOST.lines, MOST.lineLength];
  const first = around <= room ? 0 : Math.max(0, Math.min(around + 2, lines.length) - room);
  const leadIn = Math.min(first, LEAD_IN);
  const read = lines
    .slice(first - leadIn, first + room)
    .map((line) => clip(line, width))
    .join("\n");
  const drawn = useMemo(
    () =>
      highlightLines(read, language)
        .slice(leadIn)
        .map((pieces, index) => {
          const number = first + index + 1;
          return (
            <div key={number} data-line={number} class={faulty && number === around ? "faulty" : undefined}>
              {pieces}
            </div>
          );
        }),
    [read, language, first, faulty && around],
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
