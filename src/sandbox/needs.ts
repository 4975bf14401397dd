// Predicts what commands will write or download. A command that fails is never run again, so its grants must be asked
// for before it starts.
import { realPath } from "../os/paths.ts";
import type { Access } from "../protocol/app/access.ts";
import { gitNeeds } from "./git-needs.ts";
import { installerOf, isOffline } from "./install-needs.ts";
import { cachesWritten } from "./node-managers.ts";
import type { Step } from "./programs.ts";
import { registriesOf } from "./registries.ts";

export interface Install {
  caches: Access[];
  registries: Access[];
}

export function foreseeInstalls(steps: readonly Step[]): Install[] {
  return steps.flatMap((step) => {
    const manager = installerOf(step);
    if (!manager) return [];
    const caches = cachesWritten(manager, step).map((path): Access => ({ type: "folder", path: realPath(path) }));
    return { caches, registries: isOffline(step) ? [] : registriesOf(manager, step) };
  });
}

/** The grants that a script will need, but for reading. `outputs` are the files that it redirects to. */
export function foreseeAccess(steps: readonly Step[], outputs: readonly string[] = []): Access[] {
  const needs = [
    ...gitNeeds(steps, outputs),
    ...foreseeInstalls(steps).flatMap(({ caches, registries }) => [...registries, ...caches]),
  ];
  return [...new Map(needs.map((access) => [JSON.stringify(access), access])).values()];
}
