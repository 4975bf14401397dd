import { useSignal } from "@preact/signals";
import type { VNode } from "preact";
import { useEffect } from "preact/hooks";
import { messageOf } from "../../src/base/errors.ts";
import { revealHidden } from "../../src/base/reveal.ts";
import type { StoreKey } from "../../src/protocol/app/thread.ts";
import { size } from "../format.ts";
import type { OpenThread } from "../state/open-thread.ts";
import { Code } from "./code.tsx";
import { useSidebar } from "./context.ts";
import { Disclosure, Icon, ShowMore } from "./controls.tsx";

/** With more keys than this, there is a box to filter them. */
const FEW_KEYS = 10;

const nameOf = (key: string): string => revealHidden(key.slice(0, 200)) || '""';

export function StoreInspector({ thread }: { thread: OpenThread }): VNode {
  const keys = thread.storeKeys.value;
  const filter = useSignal("");
  const wanted = filter.value.toLowerCase();
  const shown = keys.filter(({ key }) => key.toLowerCase().includes(wanted));
  if (keys.length === 0) {
    return (
      <p class="empty">
        No keys. A cell keeps a value for later cells with <code>store(key, value)</code>.
      </p>
    );
  }
  return (
    <>
      {(keys.length > FEW_KEYS || wanted) && (
        <div class="search-box">
          <input
            type="text"
            aria-label="Filter keys"
            placeholder="Filter keys"
            value={filter.value}
            onInput={(event) => (filter.value = event.currentTarget.value)}
          />
        </div>
      )}
      {shown.length === 0 && <p class="empty">No key has that in its name. Try fewer letters.</p>}
      <ShowMore of={shown} first={50}>
        {(stored) => <StoredKey key={stored.key} thread={thread} stored={stored} />}
      </ShowMore>
    </>
  );
}

function StoredKey({ thread, stored }: { thread: OpenThread; stored: StoreKey }): VNode {
  const sidebar = useSidebar();
  const { key, bytes, cellId } = stored;
  const remove = async (): Promise<void> => {
    const question = `Delete ${nameOf(key)} from the store?`;
    const detail = "Later cells will not find it, and the model is told. This cannot be undone.";
    if (await sidebar.link.ask("confirm", { question, detail, button: "Delete" }))
      await sidebar.client.request("store/delete", { threadId: thread.id, key });
  };
  const summary = (
    <>
      <Icon name="symbol-variable" tone="muted" />
      <span class="mono ellipsis grow">{nameOf(key)}</span>
      <span class="aside">
        {size(bytes)} · cell {cellId}
      </span>
    </>
  );
  return (
    <Disclosure summary={summary}>
      <StoredValue thread={thread} stored={stored} />
      <div class="actions">
        <button type="button" class="link" onClick={() => sidebar.attempt(remove())}>
          Delete key
        </button>
      </div>
    </Disclosure>
  );
}

function StoredValue({ thread, stored }: { thread: OpenThread; stored: StoreKey }): VNode {
  const { client } = useSidebar();
  const preview = useSignal(<p class="empty">Reading…</p>);
  useEffect(() => {
    client.request("store/read", { threadId: thread.id, key: stored.key }).then(
      ({ json, whole }) => (preview.value = <Code source={whole ? json : `${json}…`} language="json" />),
      (error: unknown) => (preview.value = <pre class="error">{messageOf(error)}</pre>),
    );
  }, [client, thread, stored, preview]);
  return preview.value;
}
