// Codex's overrides as thread options, and a thread's settings as Codex reports them.

import * as z from "zod";
import { PROVIDERS } from "../../models/provider-list.ts";
import { parseModelId } from "../../models/providers.ts";
import { ApprovalPolicy, SandboxMode } from "../../protocol/app/settings.ts";
import type { ThreadOptions, ThreadSettings } from "../../protocol/app/thread-options.ts";

const SANDBOX_TYPES = {
  "read-only": "readOnly",
  "workspace-write": "workspaceWrite",
  "danger-full-access": "dangerFullAccess",
} as const;
export const PROFILES = {
  "read-only": ":read-only",
  "workspace-write": ":workspace",
  "danger-full-access": ":danger-full-access",
} as const;
/** A client needs a model's name even while there is none. */
const NO_MODEL = "none";

export const Overrides = z.object({
  model: z.string().min(1).max(1000).nullish(),
  approvalPolicy: ApprovalPolicy.nullish(),
  approvalsReviewer: z.enum(["user", "auto_review", "guardian_subagent"]).nullish(),
  sandbox: SandboxMode.nullish(),
  sandboxPolicy: z.object({ type: z.enum(SANDBOX_TYPES) }).nullish(),
  permissions: z.enum(PROFILES).nullish(),
  developerInstructions: z.string().max(100_000).nullish(),
  collaborationMode: z.object({ mode: z.enum(["default", "plan"]) }).nullish(),
});
export type Overrides = z.infer<typeof Overrides>;

export function modelName({ model }: ThreadSettings): string {
  return model || NO_MODEL;
}

export function providerName({ model }: ThreadSettings): string {
  return parseModelId(model)?.provider ?? NO_MODEL;
}

/** Codex names a model without its provider, so the thread's current provider is assumed. */
function qualified(model: string, current: ThreadSettings): string {
  if (model === modelName(current)) return current.model;
  const [given, own] = [parseModelId(model)?.provider, parseModelId(current.model)?.provider];
  return !own || given === own || PROVIDERS.some(({ id }) => id === given) ? model : `${own}/${model}`;
}

export function toOptions(given: Overrides, current: ThreadSettings): ThreadOptions {
  const { model, approvalsReviewer, sandboxPolicy, permissions, collaborationMode } = given;
  const options = {
    model: model && qualified(model, current),
    "approvals.policy": given.approvalPolicy,
    "approvals.reviewer": approvalsReviewer && (approvalsReviewer === "user" ? "user" : "guardian"),
    sandbox:
      given.sandbox ??
      SandboxMode.options.find((mode) => SANDBOX_TYPES[mode] === sandboxPolicy?.type || PROFILES[mode] === permissions),
    instructions: given.developerInstructions,
    plan: collaborationMode && collaborationMode.mode === "plan",
  };
  return Object.fromEntries(Object.entries(options).filter(([, value]) => value || value === false));
}

export function toSettings(settings: ThreadSettings, cwd: string): object {
  const [model, sandbox] = [modelName(settings), { type: SANDBOX_TYPES[settings.sandbox] }];
  return {
    cwd,
    model,
    modelProvider: providerName(settings),
    approvalPolicy: settings["approvals.policy"],
    approvalsReviewer: settings["approvals.reviewer"] === "user" ? "user" : "auto_review",
    // Codex calls this `sandbox` in a response, and `sandboxPolicy` in a notification.
    sandbox,
    sandboxPolicy: sandbox,
    activePermissionProfile: { id: PROFILES[settings.sandbox] },
    collaborationMode: { mode: settings.plan ? "plan" : "default", settings: { model } },
  };
}
