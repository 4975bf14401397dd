import { realPath } from "../../os/paths.ts";
import type { WorkspaceScope } from "../../policy/workspace-scope.ts";
import type { Customisation } from "../../protocol/app/customisations.ts";
import { type HookStatus, hookState, REVIEW_HOOKS } from "../../protocol/app/hooks.ts";
import type { CustomisationSource } from "../../tools/customisation-source.ts";
import { hooksOf } from "./workspace-hooks.ts";

function entryOf(hook: HookStatus, isTrusted: boolean): Customisation {
  const { name, source, choice } = hook;
  const entry = { kind: "hook", name, source } as const;
  const skipped = (why: string): Customisation => ({
    ...entry,
    state: "skipped",
    detail: `A hook of ${source} ${why}`,
  });
  if (!isTrusted) return skipped("does not run until you trust the workspace.");
  if (choice === null || choice === "off") return skipped(`is ${hookState(hook)}. To change that, ${REVIEW_HOOKS}.`);
  return { ...entry, state: "loaded", detail: `It ${hookState(hook)}.` };
}

/** Hooks, for the list of what was loaded. */
export function hookCustomisations(workspaceAt: (cwd: string) => WorkspaceScope): CustomisationSource {
  return {
    customisations(cwd) {
      const workspace = workspaceAt(realPath(cwd));
      const { hooks, skipped } = hooksOf(workspace).list();
      const unused = skipped.map(({ name, source, why, isFault }): Customisation =>
        isFault
          ? { kind: "hook", name, source, state: "failed", detail: why }
          : { kind: "hook", name, source, state: "skipped", detail: `${name} of ${source} is skipped. ${why}` },
      );
      return Promise.resolve([...hooks.map((hook) => entryOf(hook, workspace.isTrusted())), ...unused]);
    },
  };
}
