import type { ComponentChildren, VNode } from "preact";
import { formatNumber, sliceWhole } from "../../src/base/text.ts";
import type { CellItem } from "../../src/protocol/app/items.ts";
import { type Content, joinTexts, textOf } from "../../src/protocol/content.ts";
import type { OpenThread } from "../state/open-thread.ts";
import { endOf, TerminalText } from "./command-output.tsx";
import { useSidebar } from "./context.ts";
import { CopyButton, IconButton } from "./controls.tsx";

/** How much of each end of a long text is drawn until the person asks for all of it. */
const EDGE = 3000;

export function CellOutput({ thread, cell }: { thread: OpenThread; cell: CellItem }): VNode | null {
  const sidebar = useSidebar();
  if (cell.output.every((piece) => piece.type === "text" && piece.text === "")) return null;
  const running = cell.status === "inProgress";
  const whole = thread.choice(`output of ${cell.id}`);
  const printed = textOf(cell.output);

  const drawText = (text: string): ComponentChildren => {
    if (running) return <TerminalText text={endOf(text)} />;
    if (whole.value || text.length <= 3 * EDGE) return <TerminalText text={text} />;
    return (
      <>
        <TerminalText text={sliceWhole(text, 0, EDGE)} />
        <button type="button" class="link gap" onClick={() => (whole.value = true)}>
          Show {formatNumber(text.length - 2 * EDGE)} more characters
        </button>
        <TerminalText text={sliceWhole(text, text.length - EDGE)} />
      </>
    );
  };
  const draw = (piece: Content): ComponentChildren => {
    if (piece.type === "text") return drawText(piece.text);
    return piece.type === "image" ? (
      <img src={piece.url} alt="Printed by the cell" />
    ) : (
      <audio src={piece.url} controls />
    );
  };
  return (
    <div class="printed">
      <div class={running ? "output growing" : "output"} role="group" aria-label="Output" tabIndex={0}>
        <pre>{joinTexts(cell.output).map(draw)}</pre>
      </div>
      {printed !== "" && (
        <div class="code-actions">
          <IconButton
            icon="go-to-file"
            label="Open Output in Editor"
            onClick={() => sidebar.post({ type: "openText", text: printed, language: "plaintext" })}
          />
          <CopyButton text={printed} />
        </div>
      )}
    </div>
  );
}
