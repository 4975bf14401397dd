// What the model is told of where it works. Each fact is found out, and none is assumed.

import { escapePromptTags, oneLine } from "../../cells/catalog/declarations/text.ts";
import { branchOf, findCheckout } from "../../changes/checkout.ts";
import { hasUncommittedChanges } from "../../changes/uncommitted.ts";
import { modelsSetUp } from "../../models/choice.ts";
import type { WorkspaceScope } from "../../policy/workspace-scope.ts";
import type { ThreadSettings } from "../../protocol/app/thread-options.ts";
import { describeShell } from "../../tools/shell/version.ts";
import type { Section } from "./sections.ts";
import { APPROVALS, QUESTIONS, SANDBOX } from "./wording.ts";

/** Whether the operating system's sandbox can run here. */
export type HasSandbox = () => Promise<boolean>;

async function sandboxState(trusted: boolean, { sandbox }: ThreadSettings, hasSandbox: HasSandbox): Promise<string> {
  if (!trusted) return SANDBOX.untrusted;
  if (sandbox === "danger-full-access") return SANDBOX.off;
  return (await hasSandbox()) ? SANDBOX[sandbox] : SANDBOX.missing;
}

function whoAnswers(unattended: boolean, settings: ThreadSettings): string {
  const isDenied =
    settings["approvals.policy"] === "never" || (unattended && settings["approvals.reviewer"] === "user");
  return `${isDenied ? APPROVALS.denied : APPROVALS.asked} ${unattended ? QUESTIONS.unattended : QUESTIONS.attended}`;
}

function gitState(folder: string): string {
  const checkout = findCheckout(folder);
  if (!checkout) return "There is no git repository.";
  const branch = branchOf(checkout);
  if (branch === undefined) return "This is a git repository.";
  return branch
    ? `Git is on branch ${JSON.stringify(escapePromptTags(oneLine(branch, 200)))}.`
    : "Git's HEAD is detached.";
}

/** In the person's time zone. */
function today(): string {
  const now = new Date();
  return new Date(now.getTime() - now.getTimezoneOffset() * 60_000).toISOString().slice(0, 10);
}

/** The facts that can change within a thread. They are found again for each request. */
export async function changingFacts(
  workspace: WorkspaceScope,
  settings: ThreadSettings,
  hasSandbox: HasSandbox,
): Promise<Section[]> {
  const models = modelsSetUp(settings);
  const facts = {
    "the sandbox": await sandboxState(workspace.isTrusted(), settings, hasSandbox),
    "who answers": whoAnswers(workspace.unattended, settings),
    "the date": `Today is ${today()}.`,
    "the branch": gitState(workspace.folder),
    ...(models.length > 1 && {
      "the models": `Models for agent and ask_model, the default first: ${models.join(", ")}.`,
    }),
  };
  return Object.entries(facts).map(([key, text]) => ({ key, text, isFact: true }));
}

/** Whether the tree is dirty is said once, as the model's own edits soon change it. It is left out if it is not known. */
export async function startingState(folder: string): Promise<string> {
  const isDirty = await hasUncommittedChanges(folder);
  if (isDirty === undefined) return "";
  return `When you began, the tree ${isDirty ? "had uncommitted changes" : "was clean"}.`;
}

export async function describePlace(folder: string): Promise<string> {
  const shell = await describeShell();
  const system = `${process.platform}${shell && ` with ${shell}`}`;
  return `The workspace is ${JSON.stringify(folder)}, on ${system}. Relative paths start there.`;
}
