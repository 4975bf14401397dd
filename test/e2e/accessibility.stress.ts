// The tests that reach the sidebar's main states again, with each state audited in three themes and two widths.
import { beforeAll, describe } from "vitest";
import { auditFullMatrix } from "./support/gallery.ts";

beforeAll(auditFullMatrix);
describe.for(["sidebar", "approvals"])("%s", async (file) => {
  await import(`./${file}.test.ts`);
});
