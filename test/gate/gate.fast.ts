import { createServer } from "node:http";
import path from "node:path";
import { describe, expect, test } from "vitest";
import { CodeModeError } from "../../src/base/errors.ts";
import type { Interceptor } from "../../src/gate/interceptors.ts";
import { fetchUrl } from "../../src/tools/web/fetch-url.ts";
import { EDITS_ASK } from "../support/memory-owner.ts";
import { serve } from "../support/servers.ts";
import { type Kind, openGate } from "./support.ts";

describe("effects", () => {
  test.for<[Kind, string[]]>([
    ["internal", []],
    ["read", []],
    ["write", ["changed", "journal"]],
    ["readThenWrite", ["write"]],
    [
      "command",
      ["callerGone", "exited", "itemId", "launch", "output", "stopping", "unconfined", "waitEnded", "whenAsking"],
    ],
    ["input", ["waitEnded"]],
    ["fetch", ["get"]],
    ["tool", ["ask", "mode", "reach", "showProgress", "waitEnded"]],
  ])("a plan of the kind %s is given %j, the call's signal, and nothing else", async ([kind, effects]) => {
    const gate = openGate();
    const { signal } = new AbortController();
    const given: object[] = [];

    await gate.call(
      gate.plan(kind, (...args) => given.push(...args)),
      { signal },
    );

    expect(given.pop()).toBe(signal);
    expect(given.flatMap(Object.keys).toSorted()).toEqual(effects);
  });

  test.for([
    [{}, false, "launched workspace-write"],
    [{ sandbox: "read-only" }, false, "launched read-only"],
    [{ sandbox: "danger-full-access" }, false, "launched with no sandbox"],
    [{ sandbox: "danger-full-access", plan: true }, false, "launched read-only"],
    [{ sandbox: "danger-full-access" }, true, "launched inspection"],
  ] as const)("with %j, and %s for being Guardian's, a command is %s", async ([options, isInspection, launched]) => {
    const gate = openGate(options);

    const { item } = await gate.call(
      gate.plan("command", ({ launch }, signal) => launch({ env: {} }, () => {}, signal)),
      { isInspection },
    );

    expect(gate.steps).toEqual([launched]);
    expect(item).toMatchObject({ unconfined: launched.endsWith("no sandbox") });
  });

  test("the edit that follows a read is ruled on by itself, and shown on the same card", async () => {
    const gate = openGate(EDITS_ASK);
    gate.state.answer = "decline";

    const { error, item } = await gate.call(gate.plan("readThenWrite", ({ write }) => write(gate.plan("write"))));

    expect([error?.code, item.status, gate.steps]).toEqual(["denied", "declined", ["asked"]]);
    expect(gate.questions[0].calls).toMatchObject([{ itemId: item.id, action: { kind: "write" } }]);
  });
});

describe("interceptors", () => {
  const noting = (steps: string[]): Interceptor => ({
    before: ({ isAllowed }) => void steps.push(isAllowed ? "before the effect" : "before the question"),
    after: () => void steps.push("after"),
  });

  test.for<Kind>(["internal", "read", "write", "command", "input", "tool"])(
    "they run around a call of the kind %s",
    async (kind) => {
      const gate = openGate();
      gate.interceptors.push(noting(gate.steps));
      await gate.call(kind);
      expect(gate.steps).toEqual(["before the effect", "ran", "after"]);
    },
  );

  test.for([
    ["accept", ["before the question", "asked", "before the effect", "ran", "after"]],
    ["decline", ["before the question", "asked"]],
  ] as const)("they run before a question, and again only if it is allowed: %s", async ([answer, steps]) => {
    const gate = openGate(EDITS_ASK);
    gate.state.answer = answer;
    gate.interceptors.push(noting(gate.steps));
    await gate.call("write");
    expect(gate.steps).toEqual(steps);
  });

  test("they do not see a call that policy refuses", async () => {
    const gate = openGate({ plan: true });
    gate.interceptors.push(noting(gate.steps));
    expect([(await gate.call("write")).error?.code, gate.steps]).toEqual(["denied", []]);
  });

  test.for([{}, EDITS_ASK])(
    "with %j, one that throws stops the call before any question, effect or later interceptor",
    async (options) => {
      const gate = openGate(options);
      const failure = { code: "denied", message: "Read the instructions first." } as const;
      gate.interceptors.push(
        { before: () => Promise.reject(new CodeModeError(failure.code, failure.message)) },
        noting(gate.steps),
      );

      const { error, item } = await gate.call("write");

      expect([error, item.status, item.allowedBecause, gate.steps]).toEqual([failure, "declined", undefined, []]);
    },
  );

  test("Guardian's inspection runs none", async () => {
    const gate = openGate();
    gate.interceptors.push(noting(gate.steps));
    await gate.call("read", { isInspection: true });
    expect(gate.steps).toEqual(["ran"]);
  });

  test("`after` runs for a call that throws", async () => {
    const gate = openGate();
    gate.interceptors.push(noting(gate.steps));

    const { error } = await gate.call(gate.plan("write", () => Promise.reject(new Error("The disk is full."))));

    expect(error).toEqual({ code: "tool_failed", message: "The disk is full." });
    expect(gate.steps).toEqual(["before the effect", "after"]);
  });

  test.for<[string, (gate: ReturnType<typeof openGate>) => unknown]>([
    ["a rule forbids it", (gate) => gate.writeRules('prefix_rule(["make"], "forbidden")')],
    ["plan mode is turned on", (gate) => (gate.state.options = { plan: true })],
    ["the workspace loses its trust", (gate) => (gate.state.isTrusted = false)],
  ])("an allowed call does not run if %s while an interceptor waits", async ([what, change]) => {
    const gate = openGate();
    gate.interceptors.push({ before: async () => void change(gate) });

    const { error } = await gate.call(what.startsWith("a rule") ? "command" : "write");

    expect([error?.code, gate.steps]).toEqual(["denied", []]);
  });

  test("a call that is stopped while an interceptor waits does not run", async () => {
    const [gate, stop] = [openGate(), new AbortController()];
    gate.interceptors.push({ before: async () => stop.abort() });

    const { error } = await gate.call("write", { signal: stop.signal });

    expect([error, gate.steps]).toEqual([{ code: "cancelled", message: expect.stringMatching(/^Not run/) }, []]);
  });

  test("one can put a question of its own to the person under the never policy, and a no does not stop the call", async () => {
    const gate = openGate({ "approvals.policy": "never" });
    gate.state.answer = "decline";
    const save = { kind: "save" as const, paths: [path.join(gate.cwd, "a")] };
    gate.interceptors.push({
      before: async (call, signal) => void gate.steps.push(`told ${await call.ask(save, "Save it?", signal)}`),
    });

    await gate.call("command");

    expect(gate.steps).toEqual(["asked", "told false", "ran"]);
    expect(gate.questions).toMatchObject([{ reason: "Save it?", calls: [{ action: save }] }]);
  });
});

describe("the record", () => {
  test.for<[Kind, RegExp]>([
    ["internal", /touches no file/],
    ["read", /inside the workspace/],
    ["write", /inside the workspace/],
    ["readThenWrite", /inside the workspace/],
    ["command", /runs in the sandbox/],
    ["input", /runs in the sandbox/],
    ["tool", /Its entry allows it/],
  ])("a call of the kind %s says why it was allowed", async ([kind, why]) => {
    expect((await openGate().call(kind)).item.allowedBecause).toMatch(why);
  });

  test("a call that was asked about names the answer", async () => {
    expect((await openGate(EDITS_ASK).call("write")).item.allowedBecause).toBe("You allowed it.");
  });

  test.for([
    [{}, "You allowed it."],
    [{ sandbox: "danger-full-access" }, "The sandbox mode is danger-full-access."],
  ] as const)("with %j, fetch_url says why its host was allowed", async ([options, why]) => {
    const gate = openGate(options);
    const port = await serve(createServer((_, response) => response.end("served")));

    const { output, item } = await gate.call(await fetchUrl.plan({ url: `http://127.0.0.1:${port}/` }, undefined!));

    expect([output, item.allowedBecause]).toMatchObject([{ text: "served" }, why]);
  });

  test.for<[Kind, string[]]>([
    ["write", []],
    ["command", []],
    ["input", []],
    ["tool", []],
    ["read", ["ran"]],
    ["internal", ["ran"]],
  ])("while the journal cannot be written, a call of the kind %s does %j", async ([kind, steps]) => {
    const gate = openGate();
    gate.state.saveError = new CodeModeError("journal_failed", "The disk is full.");
    await gate.call(kind);
    expect(gate.steps).toEqual(steps);
  });
});
