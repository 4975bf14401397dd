import type { VNode } from "preact";
import { revealHidden } from "../../src/protocol/app/questions.ts";
import { lastSegment } from "../format.ts";
import { useSidebar } from "./context.ts";
import { Icon } from "./controls.tsx";

/** An image that the model has looked at. It opens in the editor's own viewer. */
export function ViewedImage({ path }: { path: string }): VNode {
  const sidebar = useSidebar();
  return (
    <article class="card" aria-label="Viewed image">
      <button
        type="button"
        class="line"
        title={revealHidden(path)}
        onClick={() => sidebar.post({ type: "openImage", path })}
      >
        <Icon name="file-media" tone="muted" />
        <span class="ellipsis grow">
          <span class="muted">Viewed</span> {revealHidden(lastSegment(path))}
        </span>
      </button>
    </article>
  );
}
