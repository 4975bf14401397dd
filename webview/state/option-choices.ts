import type { EditorState } from "../../src/protocol/app/sidebar.ts";
import type { ThreadOptions } from "../../src/protocol/app/thread-options.ts";
import type { Sidebar } from "./sidebar.ts";

type UserSettings = EditorState["settings"];
type Name = Exclude<keyof UserSettings, "model">;
type Description = [label: string, detail: string];

const HEADINGS: Record<Name, string> = {
  reasoningEffort: "Reasoning effort",
  toolMode: "Tools",
  sandbox: "Sandbox",
  "approvals.policy": "Approvals",
  "approvals.reviewer": "Who answers",
};

const DESCRIPTIONS: { [Key in Name]: Record<UserSettings[Key], Description> } = {
  reasoningEffort: {
    default: ["Default", "The model's usual effort"],
    low: ["Low", "The quickest and cheapest"],
    medium: ["Medium", "For everyday work"],
    high: ["High", "For hard problems"],
    xhigh: ["Extra high", "Slower and dearer, where the model has it"],
    max: ["Max", "The most that the model has"],
  },
  toolMode: {
    codeMode: ["Cells and tools", "Cells, beside the everyday tools"],
    codeModeOnly: ["Cells only", "Every call goes through a cell"],
    direct: ["Tools only", "One call at a time, with no host"],
  },
  sandbox: {
    "workspace-write": ["Workspace", "Writes in the thread's folder, and asks for more"],
    "read-only": ["Read-only", "Every edit asks"],
    "danger-full-access": ["Full access", "No sandbox: any command and any file"],
  },
  "approvals.policy": {
    "on-request": ["Ask when needed", "When a rule or the sandbox calls for it"],
    untrusted: ["Always ask", "Also for every edit, and commands that no rule allows"],
    never: ["Never ask", "What would ask is denied"],
  },
  "approvals.reviewer": {
    user: ["You", "Each question waits for you"],
    guardian: ["Guardian", "A second model answers in your place"],
  },
};

export const PERMISSIONS: Name[] = ["sandbox", "approvals.policy", "approvals.reviewer"];

export function describeOption(name: Name, value: string): Description {
  return (DESCRIPTIONS[name] as Record<string, Description>)[value] ?? [value, ""];
}

/** Choosing the value of the user's setting removes the override, so that the thread follows the setting. */
function withOption(sidebar: Sidebar, name: keyof UserSettings, value: string): ThreadOptions {
  const { [name]: _replaced, ...others } = sidebar.options.value;
  return value === sidebar.editor.value.settings[name] ? others : { ...others, [name]: value };
}

/** Lets the person change one of these options for the open thread. */
export async function chooseOption(sidebar: Sidebar, title: string, names: Name[]): Promise<void> {
  const thread = sidebar.thread.value;
  const choices = names.flatMap((name) =>
    Object.entries<Description>(DESCRIPTIONS[name]).map(([value, [label, detail]], index) => ({
      name,
      value,
      label,
      detail: value === sidebar.editor.value.settings[name] ? `${detail} (your setting)` : detail,
      chosen: value === sidebar.inEffect.value[name],
      ...(index === 0 && { heading: HEADINGS[name] }),
    })),
  );
  const picked = choices[(await sidebar.link.ask("pick", { title, choices })) ?? -1];
  if (!picked || picked.chosen) return;
  if (picked.value === "danger-full-access") {
    const detail = "Its commands and edits will reach every file and the network without asking. Rules still apply.";
    const question = "Give this thread full access?";
    if (!(await sidebar.link.ask("confirm", { question, detail, button: "Give Full Access" }))) return;
  }
  if (sidebar.thread.value === thread) await sidebar.configure(withOption(sidebar, picked.name, picked.value));
}

/** The model picker changes the user's setting, so a thread that has a model of its own then gives that up. */
export async function chooseModel(sidebar: Sidebar): Promise<void> {
  const [thread, own] = [sidebar.thread.value, sidebar.options.value.model];
  if (own !== undefined) {
    const choices = [
      { label: own, detail: "Set for this thread", chosen: true },
      { label: "Choose another…", detail: "The thread will follow your setting", chosen: false },
    ];
    if ((await sidebar.link.ask("pick", { title: "This thread has a model of its own", choices })) !== 1) return;
  }
  if (!(await sidebar.link.ask("selectModel", {})) || own === undefined || sidebar.thread.value !== thread) return;
  await sidebar.configure(withOption(sidebar, "model", sidebar.editor.value.settings.model));
}
