import type { WorkspaceScope } from "../policy/workspace-scope.ts";
import type { Origin } from "../protocol/app/changes.ts";
import { sandboxModeOf, type ThreadSandbox } from "../sandbox/sandbox.ts";
import type { OutsideEffects, PlannedOutside } from "../tools/planned-call.ts";
import type { Authorizer } from "./approvals/authorizer.ts";
import type { CallRecord } from "./call-record.ts";
import { questionEffects } from "./user-questions.ts";
import type { ChangeWatcher } from "./watched-command.ts";

interface OutsideCall {
  origin: Origin;
  record: CallRecord;
  authorizer: Authorizer;
  waitEnded: AbortSignal | undefined;
}

/** Runs an allowed call to an outside tool. What its server changes in the workspace meanwhile is the call's work. */
export async function runOutsideCall<Output>(
  plan: PlannedOutside<Output>,
  { workspace, sandbox, changes }: { workspace: WorkspaceScope; sandbox: ThreadSandbox; changes: ChangeWatcher },
  { origin, record, authorizer, waitEnded }: OutsideCall,
  signal: AbortSignal,
): Promise<Output> {
  const { settings } = authorizer;
  const command = `the MCP server ${plan.action.server}`;
  const effects: OutsideEffects = {
    ...questionEffects(authorizer, workspace),
    waitEnded,
    mode: settings.sandbox,
    showProgress: (text) => record.showProgress(text),
    async reach(access, remember, withdrawn) {
      if (access.type === "port") {
        const own = await sandbox.connect(sandboxModeOf(settings), { host: "localhost", port: access.port });
        if (own) return void own.destroy();
      }
      const forServer = { name: plan.action.server, allow: remember };
      await authorizer.authorize({ action: { kind: "access", access, command }, forServer }, withdrawn);
    },
  };
  const isConfined = plan.program?.isConfined && settings.sandbox !== "danger-full-access";
  if (!plan.program || plan.permission.readOnly || (isConfined && settings.sandbox === "read-only"))
    return plan.run(effects, signal);

  const call = { origin, command, opened: isConfined ? [] : undefined, showProgress: effects.showProgress };
  const watched = await changes.watch(call, signal);
  record.showProgress(undefined);
  return plan.run(effects, signal).finally(() => watched.ended());
}
