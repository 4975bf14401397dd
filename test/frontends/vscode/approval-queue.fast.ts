import { setImmediate as settle } from "node:timers/promises";
import { expect, test } from "vitest";
import { askAboutApprovals } from "../../../src/frontends/vscode/approvals/queue.ts";
import { REMINDER } from "../../../src/frontends/vscode/approvals/wording.ts";
import { AppClient } from "../../../src/protocol/app/client.ts";

/** A queue between a scripted owner and a person whose notifications behave as VS Code's do. */
function openQueue() {
  const open = new Set<string>();
  const seen = { answers: [] as string[], stale: 0, waiting: 0 };
  const toasts = new Map<string, (choice?: any) => void>();
  const dialogs: ((decision?: any) => void)[] = [];
  const emit = (method, params) => client.receive([{ method, params: { threadId: "t", seq: 0, ...params } }]);
  const resolve = (requestId: string) =>
    open.delete(requestId) && (emit("serverRequest/resolved", { requestId }), true);
  const client = new AppClient(({ id, params: { requestId, decision } }: any) =>
    queueMicrotask(() => {
      const applied = resolve(requestId);
      if (applied) seen.answers.push(`${decision} ${requestId}`);
      client.receive([{ id, result: { applied } }]);
    }),
  );
  const review = askAboutApprovals(client, {
    notify: ({ text }) =>
      new Promise((answer) => {
        toasts.get(text)?.();
        toasts.set(text, answer);
      }),
    review: () => new Promise((answer) => dialogs.push(answer)),
    askReason: async () => "Not now.",
    showWaiting: (count) => (seen.waiting = count),
    showStale: () => seen.stale++,
    showFailure: (error) => expect.fail(String(error)),
  });
  return {
    review,
    seen,
    toasts: () => [...toasts.keys()].map((text) => /“(.*?)”/.exec(text)?.[1] ?? text),
    async request(requestId: string, command = requestId) {
      open.add(requestId);
      emit("approval/requested", {
        approval: { requestId, calls: [{ action: { kind: "command", command, cwd: "/" } }], reason: "", always: [] },
      });
      await settle();
    },
    async answerOnCard(requestId: string) {
      resolve(requestId);
      await settle();
    },
    async click(words: string, choice?: string) {
      const [text, answer] = [...toasts].find(([shown]) => shown.includes(words))!;
      toasts.delete(text);
      answer(choice);
      await settle();
    },
    async closeDialog(decision?: string) {
      dialogs.pop()!(decision);
      await settle();
    },
  };
}

test("questions are put one at a time, oldest first", async () => {
  const person = openQueue();
  for (const name of ["first", "second", "third"]) await person.request(name);
  expect([person.toasts(), person.seen.waiting]).toEqual([["first"], 3]);
  await person.click("first", "accept");
  await person.click("second", "decline");
  expect(person.toasts()).toEqual(["third"]);
  expect(person.seen).toEqual({ answers: ["accept first", "decline second"], stale: 0, waiting: 1 });
});

test("a dismissal silences what waits, loses none of it, and does not silence what comes later", async () => {
  const person = openQueue();
  await person.request("first");
  await person.request("second");
  await person.click("first");
  expect([person.toasts(), person.seen.waiting]).toEqual([[], 2]);

  person.review();
  await person.closeDialog("accept");
  await person.request("third");
  expect([person.toasts(), person.seen.answers]).toEqual([["third"], ["accept first"]]);
});

test("a leftover notification or dialog answers neither its own question nor the next", async () => {
  const person = openQueue();
  for (const name of ["first", "second", "third"]) await person.request(name);
  await person.answerOnCard("first");
  await person.click("first", "accept");
  await person.click("second", "review");
  await person.answerOnCard("second");
  await person.closeDialog("accept");
  expect(person.seen).toEqual({ answers: [], stale: 2, waiting: 1 });
  expect(person.toasts()).toEqual(["third"]);
});

test("a notification that replaces its twin is not taken for a dismissal", async () => {
  const person = openQueue();
  await person.request("first", "make");
  await person.request("second", "make");
  await person.request("third");
  await person.answerOnCard("first");
  await person.click("make", "accept");
  expect([person.seen.answers, person.toasts()]).toEqual([["accept second"], ["third"]]);
});

test("fifty questions answered on cards leave four notifications, and using one brings the full ones back", async () => {
  const person = openQueue();
  for (let n = 0; n < 50; n++) {
    await person.request(`q${n}`);
    await person.answerOnCard(`q${n}`);
  }
  await person.request("live");
  expect(person.toasts()).toEqual(["q0", "q1", "q2", REMINDER.text]);
  await person.click(REMINDER.text, "review");
  await person.closeDialog("accept");
  await person.request("next");
  expect([person.seen.answers, person.toasts().at(-1)]).toEqual([["accept live"], "next"]);
});
