import { defineConfig } from "vitest/config";

/** Tests against programs that `.ci/run` installs and `npm test` does not. */
export default defineConfig({ test: { include: ["test/**/*.outside.ts"], fileParallelism: false } });
