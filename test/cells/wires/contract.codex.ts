// Needs a download, so it is not part of `npm test`: npm run test:codex
import { expect, test } from "vitest";
import { provideCodex } from "../../../scripts/codex.ts";
import { anyHostContract, largeCallsContract } from "./contract.ts";
import { onPort } from "./hosts.ts";

const start = onPort("grpc", { binary: provideCodex().host });

anyHostContract(start);
largeCallsContract(start);

test("it does not report its store", async () => {
  await using host = await start();
  expect(host.connection.reportsStore).toBe(false);
});
