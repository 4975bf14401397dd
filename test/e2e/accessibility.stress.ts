// The sidebar's tests again, with each audit made in three themes and two widths.
import { beforeAll } from "vitest";
import { auditFullMatrix } from "./support/gallery.ts";

beforeAll(auditFullMatrix);
await import("./sidebar.test.ts");
