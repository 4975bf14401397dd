// How the executable's two parts are started, which the build has to know too.

/** Node's flags for each part, beyond the executable's own. V8 takes a code cache only under the flags that made it. */
export const PART_FLAGS = {
  supervisor: [],
  // isolated-vm requires it. It doubles the time that Node takes to start, so the supervisor does without.
  runner: ["--no-node-snapshot"],
} satisfies Record<string, string[]>;

export type Part = keyof typeof PART_FLAGS;

/** The argument that makes the executable a runner. */
export const RUNNER_FLAG = "--runner";

export const RUNNER_ARGS: string[] = [`--node-options=${PART_FLAGS.runner.join(" ")}`, RUNNER_FLAG];

/** The name of the asset that holds a part's code cache. Its bundle has the part's own name. */
export const cacheOf = (part: Part): string => `${part}.cache`;

/** Makes a CommonJS bundle into a function of `require` and `module`. */
export const wrap = (bundle: string): string => `(function(require,module){${bundle}\n})`;
