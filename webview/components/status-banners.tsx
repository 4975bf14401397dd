// These banners are drawn from the present state, so none can outlive its cause.
import { useSignal } from "@preact/signals";
import type { VNode } from "preact";
import type { OpenThread } from "../state/open-thread.ts";
import { useSidebar } from "./context.ts";
import { Banner } from "./controls.tsx";
import { FailureBanner, TakeOverButton } from "./failure-banner.tsx";

/** Why cells cannot run now. The transcript only records that they could not. */
export function HostBanner(): VNode | null {
  const { owner, inEffect, refusal } = useSidebar();
  const hiddenDetail = useSignal<string | null>(null);
  const { state, detail, name } = owner.host.value ?? {};
  const isWanted = inEffect.value.toolMode !== "direct" && name !== "disabled";
  const isSaidBelow = refusal.value?.code === "host_unavailable";
  if (state !== "unavailable" || !detail || !isWanted || isSaidBelow || detail === hiddenDetail.value) return null;
  return (
    <FailureBanner failure={{ code: "host_unavailable", message: detail }} urgent>
      <button type="button" class="link" onClick={() => (hiddenDetail.value = detail)}>
        Hide
      </button>
    </FailureBanner>
  );
}

/** Why this window cannot write in the thread, with the way to change that. */
export function ReadOnlyBanner({ thread }: { thread: OpenThread }): VNode | null {
  const sidebar = useSidebar();
  const [text, access] = [thread.readOnly.value, thread.access.value];
  if (text === null) return null;
  const unarchive = (): void => sidebar.attempt(sidebar.client.request("thread/unarchive", { threadId: thread.id }));
  return (
    <Banner level="info" text={text} urgent>
      {access === "following" && <TakeOverButton />}
      {access === "archived" && (
        <button type="button" class="link" onClick={unarchive}>
          Unarchive
        </button>
      )}
    </Banner>
  );
}
