import { useSignal } from "@preact/signals";
import type { VNode } from "preact";
import { count, formatNumber } from "../../src/base/text.ts";
import { describeCost, type ThreadUsage } from "../../src/protocol/app/usage.ts";
import type { OpenThread } from "../state/open-thread.ts";
import { chooseOption, PERMISSIONS, describeOption } from "../state/option-choices.ts";
import { useSidebar } from "./context.ts";
import { CommandButton, Icon, IconButton } from "./controls.tsx";

/** The percentage of the context window from which the gauge shows a warning. */
const NEARLY_FULL = 80;

function percentFull({ context }: ThreadUsage): number {
  return context ? Math.min(100, Math.round((100 * context.usedTokens) / context.windowTokens)) : 0;
}

/** The open thread's permissions, tools, MCP servers and token usage. */
export function ThreadSettings(): VNode {
  const sidebar = useSidebar();
  const { toolMode, instructions } = sidebar.inEffect.value;
  const [tools, toolsDetail] = describeOption("toolMode", toolMode);
  const thread = sidebar.thread.value;
  const hasUsage = thread !== null && thread.usage.value.total.requests > 0;
  const showsUsage = useSignal(false);
  return (
    <section aria-label="Thread settings">
      <div class="thread-settings">
        <Permissions />
        <button
          type="button"
          class="flat picker"
          aria-label={`Tools: ${tools}`}
          title={`${tools}: ${toolsDetail}`}
          onClick={() => sidebar.attempt(chooseOption(sidebar, "This thread's tools", ["toolMode"]))}
        >
          <Icon name="tools" />
          <span class="ellipsis when-roomy">{tools}</span>
        </button>
        {instructions && (
          <IconButton
            icon="note"
            label="This thread has instructions of its own"
            onClick={() => sidebar.post({ type: "openText", text: instructions, language: "markdown" })}
          />
        )}
        <McpStatus />
        {hasUsage && (
          <ContextGauge
            percent={percentFull(thread.usage.value)}
            open={showsUsage.value}
            toggle={() => (showsUsage.value = !showsUsage.value)}
          />
        )}
      </div>
      {hasUsage && showsUsage.value && <UsageDetails thread={thread} />}
    </section>
  );
}

function Permissions(): VNode {
  const sidebar = useSidebar();
  const settings = sidebar.inEffect.value;
  if (!sidebar.editor.value.trusted) {
    return (
      <CommandButton command="workbench.trust.manage" look="flat picker">
        <Icon name="workspace-untrusted" />
        <span class="ellipsis">Restricted Mode</span>
      </CommandButton>
    );
  }
  // The label leaves out the default approval policy and reviewer.
  const nonDefault = PERMISSIONS.filter((name) => !["on-request", "user"].includes(settings[name]));
  const label = nonDefault.map((name) => describeOption(name, settings[name])[0]).join(" · ");
  const unconfined = settings.sandbox === "danger-full-access";
  return (
    <button
      type="button"
      class="flat picker"
      aria-label={`Permissions: ${label}`}
      title={PERMISSIONS.map((name) => describeOption(name, settings[name]).join(": ")).join("\n")}
      onClick={() => sidebar.attempt(chooseOption(sidebar, "This thread's permissions", PERMISSIONS))}
    >
      <Icon name={unconfined ? "warning" : "shield"} tone={unconfined ? "warning" : ""} />
      <span class="ellipsis">{label}</span>
    </button>
  );
}

function McpStatus(): VNode | null {
  const sidebar = useSidebar();
  const servers = sidebar.mcp.servers.value.filter(({ state }) => state !== "disabled" && state !== "declined");
  if (servers.length === 0) return null;
  const ready = servers.filter(({ state }) => state === "ready").length;
  const tally = ready < servers.length ? `${ready}/${servers.length}` : ready;
  const failing = servers.some(({ state }) => state !== "ready" && state !== "starting");
  const lines = servers.map(({ name, state, toolCount, detail }) =>
    state === "ready" ? `${name}: ${count(toolCount, "tool")}` : `${name}: ${detail ?? state}`,
  );
  return (
    <button
      type="button"
      class="flat"
      aria-label={`MCP ${tally} ready`}
      title={lines.join("\n")}
      onClick={() => sidebar.post({ type: "command", command: "codeMode.showMcpServers" })}
    >
      <Icon name={failing ? "warning" : ready < servers.length ? "loading" : "mcp"} tone={failing ? "warning" : ""} />
      <span>
        <span class="when-roomy">MCP </span>
        {tally}
      </span>
    </button>
  );
}

function ContextGauge({ percent, open, toggle }: { percent: number; open: boolean; toggle: () => void }): VNode {
  const label = `Context ${percent}% full`;
  return (
    <button type="button" class="flat fill" aria-label={label} title={label} aria-expanded={open} onClick={toggle}>
      <svg viewBox="0 0 14 14" class={percent >= NEARLY_FULL ? "warning" : ""} aria-hidden>
        <circle cx="7" cy="7" r="5" opacity="0.3" />
        <circle cx="7" cy="7" r="5" pathLength={100} stroke-dasharray={`${percent} 100`} />
      </svg>
      {percent}%
    </button>
  );
}

function UsageDetails({ thread }: { thread: OpenThread }): VNode {
  const sidebar = useSidebar();
  const { total, context } = thread.usage.value;
  const busy = thread.runningTurn.value !== undefined;
  const rows = [
    ...(context ? [["Context", `${formatNumber(context.usedTokens)} of ${formatNumber(context.windowTokens)}`]] : []),
    ["Input tokens", formatNumber(total.inputTokens)],
    ["Of those, cached", formatNumber(total.cachedInputTokens)],
    ...(total.cacheWriteTokens ? [["Written to the cache", formatNumber(total.cacheWriteTokens)]] : []),
    ["Output tokens", formatNumber(total.outputTokens)],
    ["Requests", formatNumber(total.requests)],
    ["Cost at list prices", describeCost(total) ?? "Not known"],
  ];
  return (
    <div class="usage-details" role="group" aria-label="Usage">
      <dl>
        {rows.map(([name, value]) => (
          <div key={name}>
            <dt>{name}</dt>
            <dd>{value}</dd>
          </div>
        ))}
      </dl>
      {total.estimated && <p class="muted">Partly estimated: the provider gave no figures.</p>}
      <button
        type="button"
        class="secondary small"
        title={busy ? "Wait for the turn to end" : "Replace the earlier conversation with a summary, for the model"}
        disabled={busy}
        onClick={() => sidebar.attempt(sidebar.client.request("thread/compact/start", { threadId: thread.id }))}
      >
        Compact Now
      </button>
    </div>
  );
}
