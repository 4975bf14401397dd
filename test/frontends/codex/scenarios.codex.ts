// Needs a download and network namespaces, so it is not part of `npm test`: npm run test:codex
import assert from "node:assert/strict";
import { expect, test } from "vitest";
import { plainClientScenarios } from "./scenarios.ts";
import { codexSchemas } from "./schemas.ts";

const faultsOf = codexSchemas();

plainClientScenarios(({ got, methods }) => assert.deepEqual(faultsOf(got, methods), []));

test("the schemas refuse a message of our own shape, an unknown one and a wrong answer", () => {
  const ours = { method: "turn/started", params: { threadId: "t", turn: { id: "1", status: "inProgress" } } };
  const messages = [ours, { method: "cell/draft", params: {} }, { id: 1, result: { data: [{}] } }];
  expect(faultsOf(messages, new Map([[1, "thread/list"]]))).toHaveLength(3);
});
