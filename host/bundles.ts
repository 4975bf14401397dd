// The host's executable embeds several bundles, so that each process loads only its own code. The build
// (`scripts/host.ts`) and the entry point (`main.ts`) share these facts about them.

/** isolated-vm requires this flag. It doubles the time that Node takes to start, so the supervisor runs without it. */
const RUNNER_FLAGS = ["--no-node-snapshot"];

/** Node's flags for each bundle, beyond the executable's own. V8 takes a code cache only under the flags that made it. */
export const BUNDLE_FLAGS = {
  supervisor: [],
  runner: RUNNER_FLAGS,
  // Larger than the rest of a runner, and needed only for a cell in TypeScript. The runner requires it by this name.
  sucrase: RUNNER_FLAGS,
} satisfies Record<string, string[]>;

export type BundleName = keyof typeof BUNDLE_FLAGS;

/** The argument that makes the executable a runner. */
export const RUNNER_FLAG = "--runner";

export const RUNNER_ARGS: string[] = [`--node-options=${RUNNER_FLAGS.join(" ")}`, RUNNER_FLAG];

/** The name of the asset that holds a bundle's V8 code cache. The bundle itself is the asset of its own name. */
export const cacheOf = (bundle: BundleName): string => `${bundle}.cache`;

/** Makes a CommonJS bundle into a function of `require` and `module`. */
export const wrap = (code: string): string => `(function(require,module){${code}\n})`;
