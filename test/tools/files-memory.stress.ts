import { expect, test } from "vitest";
import { readOnce, rowsOfText, TARGET } from "../bench/reads.ts";

test.runIf(process.platform === "linux")("a large read adds under six times the file to all processes", async () => {
  const text = rowsOfText(400_000);
  const { added } = await readOnce(text);
  expect(added.reduce((sum, bytes) => sum + bytes)).toBeLessThan(TARGET * text.length);
});
