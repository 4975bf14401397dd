import type { VNode } from "preact";
import type { Failure } from "../../src/base/errors.ts";
import { count } from "../../src/base/text.ts";
import type { Turn } from "../../src/protocol/app/thread.ts";
import { describeCost, type Usage } from "../../src/protocol/app/usage.ts";
import { roughly } from "../format.ts";
import type { OpenThread } from "../state/open-thread.ts";
import { useSidebar } from "./context.ts";
import { Banner, CopyButton, Icon, IconButton } from "./controls.tsx";
import { FailureBanner } from "./failure-banner.tsx";
import { useRetry } from "./use-retry.ts";

const NO_HOST =
  "The turn stopped, because the host was unavailable and your settings allow no direct tools in its place.";

/** How a turn ended and what it cost. The newest, if it failed, can be tried again. */
export function TurnEnd({ thread, turn }: { thread: OpenThread; turn: Turn }): VNode {
  const sidebar = useSidebar();
  const timeline = thread.timeline.value;
  const retry = useRetry(thread, turn.id);
  const failure = turn.status === "failed" && turn.error;
  const answer = timeline.answerOf(turn.id);
  const fork = async (): Promise<void> => {
    const forked = await sidebar.client.request("thread/fork", { threadId: thread.id, lastTurnId: turn.id });
    sidebar.show(forked.thread.id);
  };
  return (
    <>
      {failure && <TurnFailure failure={failure} retry={retry} />}
      {!failure && turn.status !== "completed" && (
        <p class="activity">
          <Icon name="stop-circle" />
          Turn {turn.status}
        </p>
      )}
      <div class="turn-end" role="group" aria-label="End of turn">
        {answer && <CopyButton text={answer} />}
        {!thread.isAgent && (
          <IconButton icon="repo-forked" label="Fork from Here" onClick={() => sidebar.attempt(fork())} />
        )}
        {turn.usage && turn.usage.requests > 0 && <Tokens {...turn.usage} />}
      </div>
    </>
  );
}

/** Only the newest turn's failure gets buttons to fix it. Those for an unavailable host are in `HostBanner`. */
function TurnFailure({ failure, retry }: { failure: Failure; retry: (() => void) | undefined }): VNode {
  if (failure.code !== "host_unavailable")
    return retry ? (
      <FailureBanner failure={failure} urgent retry={retry} />
    ) : (
      <Banner level="error" text={failure.message} past />
    );
  return (
    <Banner level="error" text={NO_HOST} past>
      {retry && (
        <button type="button" class="link" onClick={retry}>
          Try again
        </button>
      )}
    </Banner>
  );
}

function Tokens(usage: Usage): VNode {
  const { requests, inputTokens, cachedInputTokens, cacheWriteTokens, outputTokens, estimated } = usage;
  const cost = describeCost(usage);
  const exact = [
    count(requests, "model request"),
    count(inputTokens - cachedInputTokens, "new input token"),
    count(cachedInputTokens, "cached input token"),
    ...(cacheWriteTokens ? [`${count(cacheWriteTokens, "token")} written to the cache`] : []),
    count(outputTokens, "output token"),
    cost ? `${cost} at list prices` : "The model's price is not known.",
    ...(estimated ? ["The provider gave no figures, so these are estimates."] : []),
  ];
  return (
    <span class="aside ellipsis grow" title={exact.join("\n")}>
      {estimated && "About "}
      {cost && `${cost} · `}
      {roughly(inputTokens)} in{cachedInputTokens > 0 && ` (${roughly(cachedInputTokens)} cached)`} ·{" "}
      {roughly(outputTokens)} out
    </span>
  );
}
