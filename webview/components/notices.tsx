import type { VNode } from "preact";
import type { Item } from "../../src/protocol/app/items.ts";
import type { ThreadId, TurnId } from "../../src/protocol/ids.ts";
import { roughly } from "../format.ts";
import type { OpenThread } from "../state/open-thread.ts";
import { InterruptedActions, TurnActions } from "./changes.tsx";
import { useSidebar } from "./context.ts";
import { Banner, CommandButton, Disclosure, Icon } from "./controls.tsx";
import { Markdown } from "./markdown.tsx";
import { useRetry } from "./use-retry.ts";

/** It leaves out the cause, because `HostBanner` shows that while the host is still unavailable. */
const WITHOUT_HOST = "The host was unavailable, so the model used direct tools.";

interface NoticeProps {
  thread: OpenThread;
  notice: Extract<Item, { type: "notice" }>;
  turnId: TurnId | null;
  /** The person has sent a message since. */
  past: boolean;
}

export function Notice({ thread, notice, turnId, past }: NoticeProps): VNode {
  const sidebar = useSidebar();
  const retry = useRetry(thread, turnId);
  const { level, text, remedy, itemId, generation, opensTurn, branch } = notice;
  const goOn = remedy === "continueTurn" && retry;
  // Read first, so that a branch that was deleted gives an error here, and not an empty view.
  const openBranch = async (threadId: ThreadId): Promise<void> => {
    await sidebar.client.request("thread/read", { threadId });
    sidebar.show(threadId);
  };
  if (opensTurn && turnId) {
    return (
      <div class="sent">
        <p class="activity">
          <Icon name="debug-restart" />
          {text}
        </p>
        <TurnActions thread={thread} turnId={turnId} />
      </div>
    );
  }
  if (generation !== undefined) {
    return (
      <div class="generation" role="note">
        <h2 class="divider">
          <Icon name="debug-restart" tone={level === "info" ? "muted" : "warning"} />
          Generation {generation}
        </h2>
        <p class="muted">{text}</p>
      </div>
    );
  }
  if (notice.aboutHost) return <Banner level={level} text={level === "info" ? text : WITHOUT_HOST} past />;
  return (
    <Banner level={level} text={text} past={past}>
      {remedy === "undoEdit" && itemId && <InterruptedActions thread={thread} scope={{ type: "item", itemId }} />}
      {remedy === "setUpSandbox" && !past && (
        <CommandButton command="codeMode.installSandbox" look="link">
          Set Up Sandbox
        </CommandButton>
      )}
      {branch && (
        <button type="button" class="link" onClick={() => sidebar.attempt(openBranch(branch))}>
          Open the Old Branch
        </button>
      )}
      {goOn && (
        <button type="button" class="link" onClick={goOn}>
          Continue
        </button>
      )}
    </Banner>
  );
}

interface CompactionProps {
  thread: OpenThread;
  compaction: Extract<Item, { type: "contextCompaction" }>;
}

/** Marks where the earlier conversation was replaced with a summary for the model. It expands to that summary. */
export function Compaction({ thread, compaction }: CompactionProps): VNode {
  const { id, status, summary, tokensBefore, tokensAfter } = compaction;
  if (status !== "completed") {
    return (
      <p class="activity">
        <Icon {...(status === "failed" ? { name: "warning", tone: "warning" } : { name: "fold" })} />
        {status === "failed" ? "The conversation was not compacted." : "Compacting the conversation…"}
      </p>
    );
  }
  const line = (
    <>
      <Icon name="fold" />
      <span class="ellipsis">
        Compacted {roughly(tokensBefore)} {tokensAfter !== null && `to ${roughly(tokensAfter)} `}tokens
      </span>
    </>
  );
  return (
    <div class="reasoning">
      <Disclosure summary={line} expanded={thread.expanded(id)}>
        <Markdown text={summary || "Old tool output was dropped."} streaming={false} />
      </Disclosure>
    </div>
  );
}
