// A deletion that nobody was asked about must not meet something that a command beside it has just moved into its way.
import { abortable } from "../base/abortable.ts";
import { getOrInsert } from "../base/maps.ts";
import { contains, realPathFrom } from "../os/paths.ts";
import type { WorkspaceScope } from "../policy/workspace-scope.ts";
import type { Step } from "../sandbox/programs.ts";

interface PathEffects {
  /** The paths that it deletes with no question. */
  deletes: readonly string[];
  /** The paths that it moves or links, from and to. */
  moves: readonly string[];
}

const MOVES = /^(mv|ln|rename|rsync)$/;

/** A word that the shell computes may be any path. */
export function pathsMoved(steps: readonly Step[]): string[] {
  return steps
    .filter(({ program, args }) => MOVES.test(program) || (program === "git" && args.includes("mv")))
    .flatMap(({ args, cwd }) =>
      args.map((arg) => (/^$|[$`*?{[]/.test(arg) ? "/" : realPathFrom(cwd, arg.replace(/^--[\w-]+=/, "")))),
    );
}

const overlap = (some: readonly string[], others: readonly string[]): boolean =>
  some.some((one) => others.some((other) => contains(one, other) || contains(other, one)));

/** Has a workspace's commands take turns where one deletes what another moves. */
class DeletionOrder {
  readonly #calls = new Set<PathEffects & { returned: Promise<void> }>();

  /** `turn` resolves once the earlier calls in this one's way have returned. Call `leave` when this one has. */
  enter({ deletes, moves }: PathEffects, signal: AbortSignal): { turn: Promise<unknown>; leave: () => void } {
    const earlier = [...this.#calls].filter((call) => overlap(call.deletes, moves) || overlap(call.moves, deletes));
    const { promise: returned, resolve } = Promise.withResolvers<void>();
    const call = { deletes, moves, returned };
    this.#calls.add(call);
    return {
      turn: abortable(Promise.all(earlier.map((each) => each.returned)), signal),
      leave: () => {
        this.#calls.delete(call);
        resolve();
      },
    };
  }
}

const shared = new WeakMap<WorkspaceScope, DeletionOrder>();

export function deletionOrderOf(workspace: WorkspaceScope): DeletionOrder {
  return getOrInsert(shared, workspace, () => new DeletionOrder());
}
