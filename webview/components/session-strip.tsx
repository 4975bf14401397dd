import { useSignal } from "@preact/signals";
import type { VNode } from "preact";
import { useEffect } from "preact/hooks";
import { messageOf } from "../../src/protocol/errors.ts";
import { revealHidden } from "../../src/protocol/questions.ts";
import type { HostStatus, SessionStatus, StoreKey, StoreStatus } from "../../src/protocol/thread.ts";
import { count, size } from "../format.ts";
import type { OpenThread } from "../state/open-thread.ts";
import { Code } from "./code.tsx";
import { useSidebar } from "./context.ts";
import { Disclosure, Icon, Some } from "./controls.tsx";
import { FailureBanner } from "./failure-banner.tsx";

const HOST_ICONS: Record<HostStatus["state"], { name: string; tone: string }> = {
  idle: { name: "circle", tone: "muted" },
  connecting: { name: "loading", tone: "muted" },
  ready: { name: "circle-filled", tone: "success" },
  unavailable: { name: "error", tone: "error" },
};

function describeStore(store: StoreStatus): string {
  if (store.type === "restored") return `restored from generation ${store.from}`;
  return store.type === "notReported" ? "not reported" : store.type;
}

/** Where the thread's cells run and what they share. It opens the store's keys. */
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
        <span>Generation {generation}</span>{" "}
        <span class={store.type === "lost" ? "warning" : ""}>
          Store {describeStore(store)}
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
          {keys.length === 0 && (
            <p class="empty">
              No keys. A cell keeps a value for later cells with <code>store(key, value)</code>.
            </p>
          )}
          <Some of={keys} first={50}>
            {(stored) => <StoredKey key={stored.key} thread={thread} stored={stored} />}
          </Some>
        </div>
      </Disclosure>
    </section>
  );
}

function StoredKey(props: { thread: OpenThread; stored: StoreKey }): VNode {
  const { key, bytes, cellId } = props.stored;
  const summary = (
    <>
      <Icon name="symbol-variable" tone="muted" />
      <span class="mono ellipsis grow">{revealHidden(key.slice(0, 200)) || '""'}</span>
      <span class="aside">
        {size(bytes)} · cell {cellId}
      </span>
    </>
  );
  return (
    <Disclosure summary={summary}>
      <StoredValue {...props} />
    </Disclosure>
  );
}

function StoredValue({ thread, stored }: { thread: OpenThread; stored: StoreKey }): VNode | null {
  const { client } = useSidebar();
  const preview = useSignal<VNode | null>(null);
  useEffect(() => {
    client.request("store/read", { threadId: thread.id, key: stored.key }).then(
      ({ json, whole }) => (preview.value = <Code source={whole ? json : `${json}…`} language="json" />),
      (error: unknown) => (preview.value = <pre class="error">{messageOf(error)}</pre>),
    );
  }, [client, thread, stored, preview]);
  return preview.value;
}
