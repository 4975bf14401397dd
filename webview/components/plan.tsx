import type { VNode } from "preact";
import type { OpenThread } from "../state/open-thread.ts";
import { Disclosure, Icon } from "./controls.tsx";

const STEPS = {
  pending: { name: "circle-large-outline", tone: "muted", label: "To do" },
  inProgress: { name: "record", tone: "info", label: "In progress" },
  completed: { name: "pass", tone: "success", label: "Done" },
};

/** The model's latest plan. Closed, it shows the step that is under way. */
export function PlanView({ thread }: { thread: OpenThread }): VNode | null {
  const { plan: steps = [], explanation } = thread.plan.value ?? {};
  if (steps.length === 0) return null;
  const done = steps.filter(({ status }) => status === "completed").length;
  const current =
    steps.find(({ status }) => status === "inProgress") ?? steps.find(({ status }) => status === "pending");
  const summary = (
    <>
      <Icon name="checklist" tone="muted" />
      <span class="ellipsis grow">{current?.step ?? "Plan complete"}</span>
      <span class="aside">
        {done} of {steps.length}
      </span>
    </>
  );
  return (
    <section class="plan docked" aria-label="Plan">
      <Disclosure summary={summary} expanded={thread.expanded("plan")}>
        {explanation && <p class="remark muted">{explanation}</p>}
        <ol tabIndex={0}>
          {steps.map(({ step, status }, index) => (
            <li key={index} class={status === "completed" ? "muted" : undefined}>
              <Icon {...STEPS[status]} />
              {step}
            </li>
          ))}
        </ol>
      </Disclosure>
    </section>
  );
}
