import { existsSync } from "node:fs";
import type { Settings } from "../protocol/settings.ts";
import {
  type Boundaries,
  contains,
  hiddenPaths,
  isHidden,
  isProtected,
  mayHoldSecrets,
  namesBelow,
} from "./sandbox/boundaries.ts";
import { allow, ask, FULL_ACCESS, UNTRUSTED_POLICY, type Verdict } from "./verdict.ts";

/** Finding the hidden paths takes dozens of system calls, and a cell may read thousands of files a second. */
const HIDDEN_FRESH_MS = 1000;

const IN_WORKSPACE = allow("It is inside the workspace.");

/** The file tools keep the sandbox's boundaries, and ask where a command would be stopped. */
export class FilePolicy {
  readonly #boundaries: Boundaries;
  #hidden = { paths: [] as string[], foundAt: -Infinity };

  constructor(boundaries: Boundaries) {
    this.#boundaries = boundaries;
  }

  /** `target` has its symbolic links resolved. A read of a folder covers all that is in it. */
  decide(kind: "read" | "write", target: string, settings: Settings): Verdict {
    const { workspace, home } = this.#boundaries;
    const names = namesBelow(workspace, target);
    const untrusted = kind === "write" && settings["approvals.policy"] === "untrusted";
    if (settings.sandbox === "danger-full-access") return untrusted ? ask(UNTRUSTED_POLICY) : FULL_ACCESS;

    if (contains(home, target))
      return { ...ask("The path holds Code Mode's own threads and rules."), personOnly: true };
    if (this.#touchesHidden(target, names !== undefined))
      return ask("The path holds credentials or other private data.");
    if (mayHoldSecrets(target, this.#boundaries)) return ask("The file may hold secrets.");
    if (!names) return ask("The path is outside the workspace.");
    if (kind === "read") return IN_WORKSPACE;
    if (isProtected(target, this.#boundaries)) return ask("Git, the editor or an agent may run what this file holds.");
    if (settings.sandbox === "read-only") return ask("The sandbox mode is read-only.");
    return untrusted ? ask(UNTRUSTED_POLICY) : IN_WORKSPACE;
  }

  #touchesHidden(target: string, inWorkspace: boolean): boolean {
    if (performance.now() - this.#hidden.foundAt > HIDDEN_FRESH_MS) {
      const paths = hiddenPaths(this.#boundaries).map(({ path }) => path);
      this.#hidden = {
        paths: paths.filter((path) => contains(this.#boundaries.workspace, path)),
        foundAt: performance.now(),
      };
    }
    const { paths } = this.#hidden;
    if (inWorkspace && paths.length === 0) return false;
    return isHidden(target, this.#boundaries) || paths.some((path) => contains(target, path) && existsSync(path));
  }
}
