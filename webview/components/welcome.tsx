import type { VNode } from "preact";
import { SAMPLE_CELL } from "../../src/protocol/app/sidebar.ts";
import { useSidebar } from "./context.ts";
import { CommandButton, Icon } from "./controls.tsx";
import { ThreadRows } from "./threads.tsx";

const RECENT_THREADS = 5;

/** The threads come last, so that their arrival moves no button from under the pointer. */
export function Welcome(): VNode {
  const sidebar = useSidebar();
  const recent = sidebar.list.threads.value.slice(0, RECENT_THREADS);
  if (sidebar.editor.value.folders.length === 0) {
    return (
      <div class="scroller welcome">
        <Icon name="folder-opened" tone="muted emblem" />
        <p>Code Mode works on the files of a folder. Open one to start a thread.</p>
        <CommandButton command="workbench.action.files.openFolder" look="primary">
          Open Folder
        </CommandButton>
      </div>
    );
  }
  return (
    <div class="scroller welcome">
      <Icon name="code" tone="muted emblem" />
      <p>
        Ask for work, and the model writes <strong>cells</strong>: short programs that read, search and edit your files
        and run commands.
      </p>
      {!sidebar.inEffect.value.model && (
        <CommandButton command="codeMode.selectModel" look="primary">
          Choose a model
        </CommandButton>
      )}
      <button
        type="button"
        class="secondary"
        title="Counts the files of this folder. It needs no model."
        disabled={sidebar.sending.value}
        onClick={() => void sidebar.send({ text: SAMPLE_CELL, asCell: true })}
      >
        Run sample cell
      </button>
      <CommandButton command="codeMode.openWalkthrough" look="link">
        Take the tour
      </CommandButton>
      {recent.length > 0 && (
        <section aria-label="Recent">
          <h2 class="aside">Recent</h2>
          <ThreadRows threads={recent} />
        </section>
      )}
    </div>
  );
}
