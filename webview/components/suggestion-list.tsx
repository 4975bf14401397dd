import type { ComponentChildren, VNode } from "preact";
import { useEffect } from "preact/hooks";

interface SuggestionListProps<Item> {
  /** The list's id is `${kind}s` and an option's is `${kind}-${index}`. The text box's ARIA attributes name both. */
  kind: "mention" | "command";
  label: string;
  class: string;
  items: readonly Item[];
  /** The index of the highlighted item, or -1. */
  active: number;
  titleOf?: (item: Item) => string;
  accept: (item: Item) => void;
  children(item: Item): ComponentChildren;
}

/** The list that `@` or `/` opens above the text box. A click in it leaves the focus in the text box. */
export function SuggestionList<Item>(props: SuggestionListProps<Item>): VNode {
  const { kind, label, items, active, titleOf, accept } = props;
  useEffect(() => document.querySelector(`#${kind}-${active}`)?.scrollIntoView({ block: "nearest" }), [kind, active]);
  return (
    <div
      id={`${kind}s`}
      class={props.class}
      role="listbox"
      aria-label={label}
      tabIndex={0}
      onMouseDown={(event) => event.preventDefault()}
    >
      {items.map((item, index) => (
        <div
          key={index}
          id={`${kind}-${index}`}
          class="line"
          role="option"
          aria-selected={index === active}
          title={titleOf?.(item)}
          onClick={() => accept(item)}
        >
          {props.children(item)}
        </div>
      ))}
    </div>
  );
}
