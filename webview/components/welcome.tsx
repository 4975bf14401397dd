import type { VNode } from "preact";
import { Code } from "./code.tsx";
import { useSidebar } from "./context.ts";
import { CommandButton } from "./controls.tsx";
import { ThreadRows } from "./threads.tsx";

/** It only lists the thread's own folder, so it asks for nothing and works in any project. */
const SAMPLE_CELL = `// Count the files by extension.
const paths = await tools.list_files({});
const counts = {};
for (const path of paths) {
  const end = /\\.\\w+$/.exec(path) ?? "other";
  counts[end] = (counts[end] ?? 0) + 1;
}
store("counts", counts);
text(\`Files: \${paths.length}\`);
const rows = Object.entries(counts);
rows.sort((a, b) => b[1] - a[1]);
for (const row of rows.slice(0, 5)) text(row.join(": "));`;

const RECENT_THREADS = 3;

export function Welcome(): VNode {
  const sidebar = useSidebar();
  const { model, folders } = sidebar.editor.value;
  const recent = sidebar.list.threads.value.slice(0, RECENT_THREADS);
  if (folders.length === 0) {
    return (
      <div class="scroller welcome">
        <p>Code Mode works on the files of a folder. Open one to start a thread.</p>
        <CommandButton command="workbench.action.files.openFolder" look="primary">
          Open Folder
        </CommandButton>
      </div>
    );
  }
  return (
    <div class="scroller welcome">
      {recent.length > 0 && <ThreadRows threads={recent} />}
      <p>
        Ask for work, and the model writes <strong>cells</strong>: short programs that read, search and edit your files
        and run commands.
      </p>
      {model === "" && (
        <CommandButton command="codeMode.selectModel" look="primary">
          Choose a model
        </CommandButton>
      )}
      <p>You can also run a cell yourself, with no model.</p>

      <button
        type="button"
        class="secondary"
        disabled={sidebar.sending.value}
        onClick={() => void sidebar.send({ text: SAMPLE_CELL, asCell: true })}
      >
        Run sample cell
      </button>
      <Code source={SAMPLE_CELL} language="js" />
    </div>
  );
}
