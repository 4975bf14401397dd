import type { VNode } from "preact";
import { count, formatNumber } from "../../src/base/text.ts";
import type { Cut } from "../../src/protocol/app/items.ts";
import type { OpenThread } from "../state/open-thread.ts";
import { useSidebar } from "./context.ts";
import { Some } from "./controls.tsx";

/** Results that were too long for the model: what it saw of each, and the whole. */
export function Cuts({ thread, cuts = [] }: { thread: OpenThread; cuts: Cut[] | undefined }): VNode {
  const sidebar = useSidebar();
  const open = async (outputId: number, form: "given" | "whole"): Promise<void> => {
    const { text } = await sidebar.client.request("output/read", { threadId: thread.id, outputId, form });
    sidebar.post({ type: "openText", text, language: "plaintext" });
  };
  return (
    <Some of={cuts} first={2}>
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
    </Some>
  );
}
