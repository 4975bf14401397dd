import type { ComponentChildren, VNode } from "preact";
import { count } from "../../src/base/text.ts";
import type { HostStatus, SessionStatus, StoreStatus } from "../../src/protocol/app/thread.ts";
import type { OpenThread } from "../state/open-thread.ts";
import { Disclosure, Icon } from "./controls.tsx";
import { FailureBanner } from "./failure-banner.tsx";
import { StoreInspector } from "./store-inspector.tsx";

const HOST_ICONS: Record<HostStatus["state"], { name: string; tone: string }> = {
  idle: { name: "circle", tone: "muted" },
  connecting: { name: "loading", tone: "muted" },
  ready: { name: "circle-filled", tone: "success" },
  unavailable: { name: "error", tone: "error" },
};

function describeStore(store: StoreStatus, isEmpty: boolean): ComponentChildren {
  if (store.type !== "restored") return store.type === "notReported" ? "not reported" : store.type;
  if (isEmpty) return "empty";
  return (
    <>
      restored<span class="when-wide"> from generation {store.from}</span>
    </>
  );
}

/** The status of the thread's host and store. It expands to the store inspector. */
export function SessionStrip({ thread, session }: { thread: OpenThread; session: SessionStatus }): VNode {
  const { host, generation, store } = session;
  const keys = thread.storeKeys.value;
  const retrying = host.state === "connecting" && host.detail !== null;
  const summary = (
    <>
      <Icon {...HOST_ICONS[host.state]} />
      <span class="facts grow">
        <span class={retrying ? "warning" : ""}>
          Host {retrying ? "reconnecting" : host.state}
          <span class="when-wide"> ({host.name})</span>
        </span>{" "}
        <span class={generation === 1 ? "sr-only-when-narrow" : ""}>Generation {generation}</span>{" "}
        <span class={store.type === "lost" ? "warning" : ""}>
          Store {describeStore(store, keys.length === 0)}
          {keys.length > 0 && `, ${count(keys.length, "key")}`}
        </span>
      </span>
    </>
  );
  return (
    <section class="strip" aria-label="Session">
      <Disclosure summary={summary}>
        <div class="store">
          {host.detail && <FailureBanner failure={{ code: "host_unavailable", message: host.detail }} />}
          <StoreInspector thread={thread} />
        </div>
      </Disclosure>
    </section>
  );
}
