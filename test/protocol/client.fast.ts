import { expect, test } from "vitest";
import { AppClient } from "../../src/protocol/app/client.ts";

test("listeners hear of a batch in the order of its notifications, not in the order that they were added", () => {
  const client = new AppClient(() => {});
  const printed: string[] = [];
  for (const wanted of ["turn/plan/updated", "item/started"])
    client.listenToEach(({ method }) => method === wanted && printed.push(method));
  client.receive([{ method: "item/started" }, { method: "turn/plan/updated" }] as any);
  expect(printed).toEqual(["item/started", "turn/plan/updated"]);
});
