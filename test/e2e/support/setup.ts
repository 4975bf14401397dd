import { afterEach } from "vitest";
import { saveAllEvidence } from "./editor.ts";

afterEach(async ({ task }) => {
  if (task.result?.state === "fail") await saveAllEvidence(task.name);
});
