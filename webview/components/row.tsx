import type { VNode } from "preact";
import { textOf } from "../../src/protocol/content.ts";
import type { Turn } from "../../src/protocol/thread.ts";
import type { OpenThread } from "../state/open-thread.ts";
import type { Row } from "../state/timeline.ts";
import { Approvals } from "./approvals.tsx";
import { Call } from "./calls.tsx";
import { CellCard } from "./cell-card.tsx";
import { CallChanges, InterruptedActions, TurnActions } from "./changes.tsx";
import { useSidebar } from "./context.ts";
import { Banner, CommandButton, Disclosure, Icon } from "./controls.tsx";
import { FailureBanner } from "./failure-banner.tsx";
import { Markdown } from "./markdown.tsx";
import { ViewedImage } from "./viewed-image.tsx";

export function TimelineRow({ thread, row }: { thread: OpenThread; row: Row }): VNode | null {
  if ("unfinishedTurn" in row) {
    return <TurnEnd thread={thread} turn={row.unfinishedTurn} />;
  }

  const { item, done, turnId } = row.entry.value;
  switch (item.type) {
    case "userMessage":
      return (
        <>
          <article class="user" aria-label="You">
            {textOf(item.content)}
          </article>
          {turnId && <TurnActions thread={thread} turnId={turnId} />}
        </>
      );
    case "contextCompaction":
      return <Banner level="info" text="The earlier conversation was summarised for the model." />;
    case "agentMessage":
      return item.text === "" ? null : (
        <article aria-label="Assistant">
          <Markdown text={item.text} streaming={!done} />
        </article>
      );
    case "reasoning": {
      const text = [...item.summary, ...item.content].join("\n\n");
      return text === "" ? null : (
        <div class="reasoning">
          <Disclosure summary={done ? "Reasoning" : "Thinking…"}>
            <Markdown text={text} streaming={!done} />
          </Disclosure>
        </div>
      );
    }
    case "notice":
      return (
        <Banner level={item.level} text={item.text}>
          {item.remedy === "undoEdit" && item.itemId && (
            <InterruptedActions thread={thread} scope={{ type: "item", itemId: item.itemId }} />
          )}
          {item.remedy === "setUpSandbox" && (
            <CommandButton command="codeMode.setUpSandbox" look="link">
              Set Up Sandbox
            </CommandButton>
          )}
        </Banner>
      );
    case "cell":
      return <CellCard thread={thread} cell={item} />;
    case "imageView":
      return <ViewedImage path={item.path} />;
    case "fileChange":
    case "commandExecution":
    case "toolCall": {
      const approvals = thread.approvals.value.filter(({ calls }) => calls.some(({ itemId }) => itemId === item.id));
      return (
        <article class="card" aria-label="Tool call">
          <Call call={item} waiting={approvals.length > 0} />
          <CallChanges thread={thread} scope={{ type: "item", itemId: item.id }} calls={[item]} />
          <Approvals thread={thread} approvals={approvals} />
        </article>
      );
    }
  }
}

/** The newest turn, if it failed, can be sent again without typing. */
function TurnEnd({ thread, turn }: { thread: OpenThread; turn: Turn }): VNode {
  const sidebar = useSidebar();
  if (turn.status !== "failed" || !turn.error) {
    return (
      <p class="activity">
        <Icon name="stop-circle" />
        Turn {turn.status}
      </p>
    );
  }
  const asked = thread.timeline.value.lastMessage.value;
  const retry = asked?.turnId === turn.id ? () => void sidebar.send({ text: asked.text, asCell: false }) : undefined;
  return <FailureBanner failure={turn.error} urgent={retry !== undefined} retry={retry} />;
}
