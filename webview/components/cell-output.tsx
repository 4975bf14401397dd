import type { ComponentChildren, VNode } from "preact";
import { count, formatNumber, sliceWhole } from "../../src/base/text.ts";
import type { CellItem, Cut } from "../../src/protocol/app/items.ts";
import { type Content, joinTexts, textOf } from "../../src/protocol/content.ts";
import type { OpenThread } from "../state/open-thread.ts";
import { tailOf, TerminalText } from "./command-output.tsx";
import { useSidebar } from "./context.ts";
import { CopyButton, IconButton, ShowMore } from "./controls.tsx";

/** How many characters of a long text's start and end are shown until the person asks for all of it. */
const EDGE_CHARACTERS = 3000;

export function CellOutput({ thread, cell }: { thread: OpenThread; cell: CellItem }): VNode | null {
  const sidebar = useSidebar();
  if (cell.output.every((piece) => piece.type === "text" && piece.text === "")) return null;
  const running = cell.status === "inProgress";
  const whole = thread.expanded(`output of ${cell.id}`);
  const printed = textOf(cell.output);

  const drawText = (text: string): ComponentChildren => {
    if (running) return <TerminalText text={tailOf(text)} />;
    if (whole.value || text.length <= 3 * EDGE_CHARACTERS) return <TerminalText text={text} />;
    return (
      <>
        <TerminalText text={sliceWhole(text, 0, EDGE_CHARACTERS)} />
        <button type="button" class="link gap" onClick={() => (whole.value = true)}>
          Show {formatNumber(text.length - 2 * EDGE_CHARACTERS)} more characters
        </button>
        <TerminalText text={sliceWhole(text, text.length - EDGE_CHARACTERS)} />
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

/** Results that were truncated for the model, each with links to what the model saw and to the whole output. */
export function TruncatedOutputs({ thread, cuts = [] }: { thread: OpenThread; cuts: Cut[] | undefined }): VNode {
  const sidebar = useSidebar();
  const open = async (outputId: number, form: "given" | "whole"): Promise<void> => {
    const { text } = await sidebar.client.request("output/read", { threadId: thread.id, outputId, form });
    sidebar.post({ type: "openText", text, language: "plaintext" });
  };
  return (
    <ShowMore of={cuts} first={2}>
      {({ outputId, givenTokens, totalTokens }) => (
        <div key={outputId} class="cut facts" role="group" aria-label="Cut for the model">
          <span>
            The model saw {formatNumber(givenTokens)} of {count(totalTokens, "token")}.
          </span>
          <button type="button" class="link" onClick={() => sidebar.attempt(open(outputId, "given"))}>
            What it saw
          </button>
          <button type="button" class="link" onClick={() => sidebar.attempt(open(outputId, "whole"))}>
            Whole output
          </button>
        </div>
      )}
    </ShowMore>
  );
}
