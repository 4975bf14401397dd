// How the executable's parts are started, which the build has to know too.

/** isolated-vm requires it. It doubles the time that Node takes to start, so the supervisor does without. */
const RUNNER_FLAGS = ["--no-node-snapshot"];

/** Node's flags for each part, beyond the executable's own. V8 takes a code cache only under the flags that made it. */
export const PART_FLAGS = {
  supervisor: [],
  runner: RUNNER_FLAGS,
  // Most of a runner's code, and only a cell in TypeScript needs it. The runner requires it by this name.
  sucrase: RUNNER_FLAGS,
} satisfies Record<string, string[]>;

export type Part = keyof typeof PART_FLAGS;

/** The argument that makes the executable a runner. */
export const RUNNER_FLAG = "--runner";

export const RUNNER_ARGS: string[] = [`--node-options=${RUNNER_FLAGS.join(" ")}`, RUNNER_FLAG];

/** The name of the asset that holds a part's code cache. Its bundle has the part's own name. */
export const cacheOf = (part: Part): string => `${part}.cache`;

/** Makes a CommonJS bundle into a function of `require` and `module`. */
export const wrap = (bundle: string): string => `(function(require,module){${bundle}\n})`;
