import { useSignal } from "@preact/signals";
import type { ComponentChildren, VNode } from "preact";
import { formatNumber } from "../../src/base/text.ts";
import type { SidebarCommand } from "../../src/protocol/app/sidebar.ts";
import { useSidebar } from "./context.ts";

/** A codicon. With no label it is decoration, hidden from screen readers. */
export function Icon({ name, tone = "", label }: { name: string; tone?: string; label?: string }): VNode {
  const classes = `codicon codicon-${name} ${name === "loading" ? "codicon-modifier-spin" : ""} ${tone}`;
  return label ? (
    <span class={classes} role="img" aria-label={label} title={label} />
  ) : (
    <span class={classes} aria-hidden />
  );
}

/** The arrow that shows whether a row is expanded. */
export function Twistie({ open }: { open: boolean }): VNode {
  return <Icon name={open ? "chevron-down" : "chevron-right"} tone="twistie" />;
}

export function IconButton(props: { icon: string; label: string; disabled?: boolean; onClick(): void }): VNode {
  const { icon, label, disabled } = props;
  return (
    <button
      type="button"
      class="flat"
      aria-label={label}
      title={label}
      disabled={disabled}
      onClick={() => props.onClick()}
    >
      <Icon name={icon} />
    </button>
  );
}

export function CopyButton({ text }: { text: string }): VNode {
  const copied = useSignal(false);
  const copy = async (): Promise<void> => {
    await navigator.clipboard.writeText(text);
    copied.value = true;
    setTimeout(() => (copied.value = false), 1500);
  };
  return <IconButton icon={copied.value ? "check" : "copy"} label="Copy" onClick={() => void copy()} />;
}

export function CommandButton(props: { command: SidebarCommand; look: string; children: ComponentChildren }): VNode {
  const sidebar = useSidebar();
  return (
    <button type="button" class={props.look} onClick={() => sidebar.post({ type: "command", command: props.command })}>
      {props.children}
    </button>
  );
}

interface DisclosureProps {
  summary: ComponentChildren;
  /** Whether it is open until the person toggles it. */
  defaultOpen?: boolean;
  whileClosed?: ComponentChildren;
  /** Holds whether the person has opened it, if that must outlive the element. */
  expanded?: { value: boolean | null };
  children: ComponentChildren;
}

/** Unlike `<details>`, it keeps nothing in the DOM while closed. */
export function Disclosure({ summary, defaultOpen = false, whileClosed, expanded, children }: DisclosureProps): VNode {
  const own = useSignal<boolean | null>(null);
  const chosen = expanded ?? own;
  const open = chosen.value ?? defaultOpen;
  return (
    <>
      <button type="button" class="line" aria-expanded={open} onClick={() => (chosen.value = !open)}>
        {summary}
        <Twistie open={open} />
      </button>
      {open ? children : whileClosed}
    </>
  );
}

/** The first few of a list, and more on request. */
export function ShowMore<Value>(props: { of: Value[]; first: number; children(value: Value): VNode }): VNode {
  const extra = useSignal(0);
  const shown = props.first + extra.value;
  return (
    <>
      {props.of.slice(0, shown).map((value) => props.children(value))}
      {props.of.length > shown && (
        <button type="button" class="link more" onClick={() => (extra.value += 100)}>
          Show more ({formatNumber(props.of.length - shown)} left)
        </button>
      )}
    </>
  );
}

interface BannerProps {
  level: "info" | "warning" | "error";
  text: string;
  /** Screen readers announce it at once. */
  urgent?: boolean;
  /** It is history: the thread has gone on since. */
  past?: boolean;
  /** Buttons that may fix the problem. */
  children?: ComponentChildren;
}

export function Banner({ level, text, urgent, past, children }: BannerProps): VNode {
  return (
    <div class={`banner ${past ? "past" : level}`} role={urgent ? "alert" : "note"}>
      <Icon name={level} tone={past ? "muted" : level} label={level} />
      <div>
        <p>{text}</p>
        {children && <div class="actions">{children}</div>}
      </div>
    </div>
  );
}
