import { setImmediate as settle } from "node:timers/promises";
import { expect, test } from "vitest";
import { askAboutApprovals } from "../../../src/frontends/vscode/approvals/queue.ts";
import { AppClient } from "../../../src/protocol/app/client.ts";

/** A queue between a scripted owner and a person. */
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
    notify: ({ text }, withdrawn) =>
      new Promise((answer) => {
        toasts.set(text, answer);
        withdrawn.addEventListener("abort", () => toasts.delete(text) && answer(undefined));
      }),
    review: () => new Promise((answer) => dialogs.push(answer)),
    askReason: async () => "Not now.",
    askAnswer: () => new Promise((answer) => dialogs.push(answer)),
    showWaiting: ({ length }) => (seen.waiting = length),
    showStale: () => seen.stale++,
    showFailure: (error) => expect.fail(String(error)),
  });
  return {
    review,
    seen,
    emit,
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

test("a leftover dialog answers neither its own question nor the next", async () => {
  const person = openQueue();
  for (const name of ["first", "second"]) await person.request(name);
  await person.click("first", "review");
  await person.answerOnCard("first");
  await person.closeDialog("accept");
  expect(person.seen).toEqual({ answers: [], stale: 1, waiting: 1 });
  expect(person.toasts()).toEqual(["second"]);
});

test("a withdrawal is not taken for a dismissal", async () => {
  const person = openQueue();
  await person.request("first", "make");
  await person.request("second", "make");
  await person.request("third");
  await person.answerOnCard("first");
  await person.click("make", "accept");
  expect([person.seen.answers, person.toasts()]).toEqual([["accept second"], ["third"]]);
});

test("questions answered on cards leave no notification, and the next can still be allowed from its own", async () => {
  const person = openQueue();
  for (let n = 0; n < 5; n++) {
    await person.request(`q${n}`);
    await person.answerOnCard(`q${n}`);
  }
  expect(person.toasts()).toEqual([]);
  await person.request("live");
  await person.click("live", "accept");
  expect(person.seen.answers).toEqual(["accept live"]);
});

test("a notification goes when its question is asked in other words, or its thread is deleted", async () => {
  const person = openQueue();
  await person.request("first", "before");
  await person.request("first", "after");
  expect([person.toasts(), person.seen.waiting]).toEqual([["after"], 1]);
  person.emit("thread/deleted", {});
  expect([person.toasts(), person.seen.waiting]).toEqual([[], 0]);
});
