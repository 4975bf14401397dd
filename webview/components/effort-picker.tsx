import type { VNode } from "preact";
import { chooseOption, describeOption } from "../state/option-choices.ts";
import { useSidebar } from "./context.ts";
import { Icon } from "./controls.tsx";

/** How hard the model reasons in the open thread. */
export function EffortPicker(): VNode {
  const sidebar = useSidebar();
  const effort = sidebar.inEffect.value.reasoningEffort;
  const [name] = describeOption("reasoningEffort", effort);
  const label = `Reasoning effort: ${name}`;
  const choose = (): void => sidebar.attempt(chooseOption(sidebar, "This thread's reasoning", ["reasoningEffort"]));
  return (
    <button type="button" class="flat" aria-label={label} title={label} onClick={choose}>
      <Icon name="lightbulb" />
      {effort !== "default" && <span class="when-roomy">{name}</span>}
    </button>
  );
}
