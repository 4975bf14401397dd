import type { ComponentChildren, VNode } from "preact";
import type { ErrorCode, Failure } from "../../src/base/errors.ts";
import type { SidebarCommand } from "../../src/protocol/app/sidebar.ts";
import { useSidebar } from "./context.ts";
import { Banner, CommandButton } from "./controls.tsx";

type Remedy = [label: string, command: SidebarCommand];

const CHOOSE_MODEL: Remedy = ["Choose a model", "codeMode.selectModel"];
const SHOW_LOG: Remedy = ["Show log", "codeMode.showLog"];

const REMEDIES: Partial<Record<ErrorCode, Remedy[]>> = {
  no_model: [CHOOSE_MODEL],
  model_auth: [["Set API key", "codeMode.setApiKey"], CHOOSE_MODEL],
  model_failed: [CHOOSE_MODEL],
  host_unavailable: [["Restart host", "codeMode.restartHost"], SHOW_LOG],
  internal: [SHOW_LOG],
};

const REMOTE_HOST_REMEDIES: Remedy[] = [
  ["Test Connection", "codeMode.testConnection"],
  ["Set Host Token", "codeMode.setHostToken"],
];

/** An error, with the buttons that may fix it. */
export function FailureBanner({
  failure,
  urgent,
  retry,
  children,
}: {
  failure: Failure;
  urgent?: boolean;
  retry?: () => void;
  /** More buttons. */
  children?: ComponentChildren;
}): VNode {
  const isRemote = useSidebar().owner.host.value?.name.includes("://");
  const remedies = failure.code === "host_unavailable" && isRemote ? REMOTE_HOST_REMEDIES : REMEDIES[failure.code];
  const buttons: ComponentChildren[] = (remedies ?? []).map(([label, command]) => (
    <CommandButton key={command} command={command} look="link">
      {label}
    </CommandButton>
  ));
  if (failure.code === "thread_locked") buttons.push(<TakeOverButton key="takeOver" />);
  if (retry) {
    buttons.push(
      <button key="retry" type="button" class="link" onClick={retry}>
        {failure.code === "over_budget" ? "Continue" : "Try again"}
      </button>,
    );
  }
  if (children) buttons.push(children);
  return (
    <Banner level={failure.code === "over_budget" ? "warning" : "error"} text={failure.message} urgent={urgent}>
      {buttons.length > 0 && buttons}
    </Banner>
  );
}

export function TakeOverButton(): VNode | null {
  const sidebar = useSidebar();
  const thread = sidebar.thread.value;
  return (
    thread && (
      <button
        type="button"
        class="link"
        title="Stops what runs in the other window, which then follows this one"
        onClick={() => sidebar.attempt(sidebar.takeOver(thread))}
      >
        Take Over
      </button>
    )
  );
}
