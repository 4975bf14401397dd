// Finds out which hooks may run, and asks the person about those that they have not seen.
import { count, listSome } from "../../base/text.ts";
import type { WorkspaceScope } from "../../policy/workspace-scope.ts";
import { REVIEW_HOOKS } from "../../protocol/app/hooks.ts";
import type { ThreadSettings } from "../../protocol/app/thread-options.ts";
import { AGENT_CAN_CHANGE } from "../../protocol/app/workspace-code.ts";
import type { Asker } from "../approvals/approvals.ts";
import { askPerson } from "../approvals/ask-person.ts";
import { describeHook, type Hook } from "./hook.ts";
import { hooksOf } from "./workspace-hooks.ts";

export interface ConsentParts {
  workspace: WorkspaceScope;
  settings: () => ThreadSettings;
  approvals: Asker;
  /** Whether the operating system's sandbox can run here. */
  hasSandbox: () => Promise<boolean>;
}

/** A hook that may run. */
export interface AllowedHook extends Hook {
  /** The person has let it out of the sandbox, or it has nothing to do with the workspace. */
  isUnconfined: boolean;
}

/** The agent already has all of the person's rights, so there is nothing to keep from their own hook. */
export function hasFullAccess({ source }: Hook, { sandbox, plan }: ThreadSettings): boolean {
  return source.owner === "own" && sandbox === "danger-full-access" && !plan;
}

function reasonFor(whyConfined: string | undefined, isUnconfined: boolean): string {
  const lasts = "You are asked again if an entry changes.";
  if (!isUnconfined) return `Each runs in the sandbox, because ${whyConfined}. ${lasts}`;
  if (!whyConfined) return `Each has all of your rights. ${lasts}`;
  return `No sandbox can run here, so each has all of your rights, and ${AGENT_CAN_CHANGE}. ${lasts}`;
}

/** Gives the hook as it may run, or why it may not, or undefined if the person has turned it off. */
async function decide(hook: Hook, parts: ConsentParts, signal: AbortSignal): Promise<AllowedHook | string | undefined> {
  const { workspace, approvals } = parts;
  const [known, settings] = [hooksOf(workspace), parts.settings()];
  const choice = known.choiceFor(hook);
  if (choice === "off") return undefined;
  if (!workspace.isTrusted()) return "the workspace is not trusted. Trust it to run hooks.";
  if (choice === "unconfined") return { ...hook, isUnconfined: true };
  const whyConfined = choice ? "you chose that" : known.whyConfined(hook);
  const isUnconfined = !whyConfined || !(await parts.hasSandbox());
  if (choice && (!isUnconfined || hasFullAccess(hook, settings))) return { ...hook, isUnconfined: false };

  const remedy = `To choose for good, ${REVIEW_HOOKS}.`;
  if (known.declined.has(hook)) return `you said no. ${remedy}`;
  if (workspace.unattended || settings["approvals.policy"] === "never")
    return `${choice ? "no sandbox can run here" : "hooks need confirming"}, and nobody can be asked. ${remedy}`;
  const action = {
    kind: "hook",
    command: describeHook(hook),
    source: hook.source.file,
    unconfined: isUnconfined,
  } as const;
  if (!(await askPerson(approvals, action, reasonFor(whyConfined, isUnconfined), signal))) {
    known.declined.add(hook);
    return `you said no. ${remedy}`;
  }
  known.save(hook, isUnconfined ? "unconfined" : "sandbox");
  return { ...hook, isUnconfined };
}

/** `notices` tell the person which hooks were left out, and why. */
export async function allowedOf(
  hooks: readonly Hook[],
  parts: ConsentParts,
  signal: AbortSignal,
): Promise<{ allowed: AllowedHook[]; notices: string[] }> {
  const decisions = await Promise.all(hooks.map((hook) => decide(hook, parts, signal)));
  const leftOut = hooks.flatMap((hook, at) => (typeof decisions[at] === "string" ? { hook, why: decisions[at] } : []));
  const notices = Array.from(
    Map.groupBy(leftOut, ({ why }) => why),
    ([why, same]) => {
      const files = listSome([...new Set(same.map(({ hook }) => hook.source.file))]);
      return `Skipped ${count(same.length, "hook")} of ${files}: ${why}`;
    },
  );
  return { allowed: decisions.filter((decision) => typeof decision === "object"), notices };
}
