import { useSignal } from "@preact/signals";
import { common, createLowlight } from "lowlight";
import type { ComponentChildren, VNode } from "preact";
import { useMemo } from "preact/hooks";
import { count } from "../format.ts";
import { CopyButton } from "./controls.tsx";

const highlighter = createLowlight(common);
type Highlighted = ReturnType<typeof highlighter.highlight>["children"][number];

/** Longer code is shown plain: colouring it would hold up typing. */
const MOST_HIGHLIGHTED = 20_000;

function toElements(node: Highlighted): ComponentChildren {
  if (node.type !== "element") return node.type === "text" ? node.value : null;
  return <span class={(node.properties.className as string[]).join(" ")}>{node.children.map(toElements)}</span>;
}

function highlight(source: string, language: string): ComponentChildren {
  if (source.length > MOST_HIGHLIGHTED || !highlighter.registered(language)) return source;
  return highlighter.highlight(language, source).children.map(toElements);
}

interface CodeProps {
  source: string;
  language: string;
  /** Lines past this many are shown on request. */
  foldAfter?: number;
}

export function Code({ source, language, foldAfter = Infinity }: CodeProps): VNode {
  const unfolded = useSignal(false);
  const lines = source.trimEnd().split("\n");
  // A button that hides only a line or two saves no room.
  const foldable = lines.length > foldAfter + 2;
  const shown = (foldable && !unfolded.value ? lines.slice(0, foldAfter) : lines).join("\n");
  const elements = useMemo(() => highlight(shown, language), [shown, language]);
  return (
    <div class="code">
      <pre>{elements}</pre>
      {foldable && (
        <button type="button" class="link more" onClick={() => (unfolded.value = !unfolded.value)}>
          {unfolded.value ? "Show less" : `Show all ${count(lines.length, "line")}`}
        </button>
      )}
      <div class="copy">
        <CopyButton text={source} />
      </div>
    </div>
  );
}
