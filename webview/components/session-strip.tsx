import type { ComponentChildren, VNode } from "preact";
import { count } from "../../src/base/text.ts";
import type { HostStatus, SessionStatus, StoreStatus } from "../../src/protocol/app/thread.ts";
import type { OpenThread } from "../state/open-thread.ts";
import { Disclosure, Icon } from "./controls.tsx";
import { StoreInspector } from "./store-inspector.tsx";

const HOST_ICONS: Record<HostStatus["state"], { name: string; tone: string }> = {
  idle: { name: "circle", tone: "muted" },
  connecting: { name: "loading", tone: "muted" },
  ready: { name: "circle-filled", tone: "success" },
  unavailable: { name: "error", tone: "error" },
};

/** This window's host says nothing about a thread that runs elsewhere, or not at all. */
const ELSEWHERE = {
  following: { icon: { name: "eye", tone: "muted" }, words: "Following" },
  archived: { icon: { name: "archive", tone: "muted" }, words: "Archived" },
  transcript: { icon: { name: "eye", tone: "muted" }, words: "Agent" },
};

interface HostWording {
  icon: { name: string; tone: string };
  words: ComponentChildren;
  tone?: string;
}

function describeHost({ name, state, detail }: HostStatus, access: OpenThread["access"]["value"]): HostWording {
  if (access !== "writable") return ELSEWHERE[access];
  if (name === "disabled") return { icon: HOST_ICONS.idle, words: "Cells off" };
  const isRetrying = state === "connecting" && detail !== null;
  const words = (
    <>
      Host {isRetrying ? "reconnecting" : state}
      <span class="when-wide"> ({name})</span>
    </>
  );
  return { icon: HOST_ICONS[state], words, ...(isRetrying && { tone: "warning" }) };
}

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
  const isStoreUnused = keys.length === 0 && store.type !== "notReported";
  const { icon, words, tone } = describeHost(host, thread.access.value);
  const summary = (
    <>
      <Icon {...icon} />
      <span class="facts grow">
        <span class={tone}>{words}</span> <span>Generation {generation}</span>{" "}
        <span class={store.type === "lost" ? "warning" : isStoreUnused ? "sr-only-when-narrow" : ""}>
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
          {host.detail && thread.access.value === "writable" && <p class="empty">{host.detail}</p>}
          <StoreInspector thread={thread} />
        </div>
      </Disclosure>
    </section>
  );
}
