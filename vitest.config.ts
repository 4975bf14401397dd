// A test file's ending picks its tier. docs/contributing.md says what belongs in each.

import { availableParallelism } from "node:os";
import { defineConfig, type TestProjectInlineConfiguration } from "vitest/config";

type Options = TestProjectInlineConfiguration["test"];

const project = (name: string, include: string, options?: Options): TestProjectInlineConfiguration => ({
  extends: true,
  test: { name, include: [include], ...options },
});

const OUTSIDE_EDITOR: Options = { exclude: ["test/e2e/**"] };

/** Each file starts an editor and a browser, so they run one at a time, apart from the rest. */
const IN_EDITOR: Options = {
  fileParallelism: false,
  // The files share one worker, so that the VSIX is packaged and installed once.
  isolate: false,
  sequence: { groupOrder: 2 },
  setupFiles: ["test/e2e/support/setup.ts"],
  expect: { poll: { timeout: 60_000 } },
  testTimeout: 180_000,
  hookTimeout: 180_000,
};

export default defineConfig({
  test: {
    testTimeout: 30_000,
    hookTimeout: 30_000,
    // Vitest would leave one core idle, which is half of a small machine.
    maxWorkers: availableParallelism(),
    projects: [
      // Loading the source once for each worker, and not for each file, is most of what makes this tier quick.
      project("fast", "test/**/*.fast.ts", { isolate: false, sequence: { groupOrder: 0 } }),
      project("integration", "test/**/*.test.ts", { ...OUTSIDE_EDITOR, sequence: { groupOrder: 1 } }),
      project("editor", "test/e2e/**/*.test.ts", IN_EDITOR),
      project("stress", "test/**/*.stress.ts", { ...OUTSIDE_EDITOR, sequence: { groupOrder: 1 } }),
      project("stress-editor", "test/e2e/**/*.stress.ts", IN_EDITOR),
    ],
  },
});
