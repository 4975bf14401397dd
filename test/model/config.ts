import { defineConfig } from "vitest/config";

/** Tests against real model servers. They download about a gigabyte, so neither `npm test` nor `.ci/run` has them. */
export default defineConfig({
  test: { include: ["test/model/*.model.ts"], fileParallelism: false, testTimeout: 600_000, hookTimeout: 1_800_000 },
});
