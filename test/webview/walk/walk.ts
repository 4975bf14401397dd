// Random moves in two windows of one workspace. Each thing that is typed holds a word of its own, such as `w17`, by which
// it is followed into drafts and messages.
import * as fc from "fast-check";
import type { Browser, Locator } from "playwright-core";
import { expect, onTestFinished } from "vitest";
import { CodeModeError } from "../../../src/base/errors.ts";
import type { Item } from "../../../src/protocol/app/items.ts";
import { textOf } from "../../../src/protocol/content.ts";
import { IDLE, scratchFolders } from "../../support/owner.ts";
import { ScriptedModel, type ScriptedRequest } from "../../support/scripted-model.ts";
import { factsOf } from "./facts.ts";
import { openWindow, servePage, type Window, type Workspace } from "./window.ts";

const BUTTONS = ["Stop", "Try again", "Send Again", "Allow Once", "Deny", "Terminate", "Take Over", "Fork from Here"];
/** The requests that those make. */
const ACTIONS = /^(turn|cell|approval)\/|^thread\/(fork|takeOver)/;
const EVENTUALLY = { timeout: 15_000, interval: 20 };

const wordsIn = (text: string): string[] => text.match(/w\d+/g) ?? [];
const button = ({ page }: Window, name: string) => page.getByRole("button", { name, exact: true }).last();

/** With the mouse, so that a second click lands on whatever the first has put there. */
async function click(target: Locator, clickCount: number) {
  if (!(await target.isVisible())) return false;
  // It may have gone since, and then a person would not press it either.
  const box = await target.boundingBox({ timeout: 500 }).catch(() => null);
  if (box) await target.page().mouse.click(box.x + box.width / 2, box.y + box.height / 2, { clickCount });
  return box !== null;
}

export async function walk(browser: Browser, seed: number, steps: number) {
  const model = new ScriptedModel();
  const answered = new Set<ScriptedRequest>();
  const messages = new Map<string, Extract<Item, { type: "userMessage" }> & { threadId: string }>();
  const returned = new Set<string>();
  let hasKey = true;
  const workspace: Workspace = {
    url: await servePage(),
    // Tall enough that a thread's last message is always drawn.
    browser: await browser.newContext({ viewport: { width: 400, height: 2000 } }),
    folders: scratchFolders(),
    state: new Map(),
    resolveModel: async () => (hasKey ? model : Promise.reject(new CodeModeError("model_auth", "There is no key."))),
    listener({ params }) {
      if (!("item" in params) || params.item.type !== "userMessage") return;
      const { item, threadId } = params;
      messages.set(item.id, { ...item, threadId });
      if (item.steering === "returned") for (const word of wordsIn(textOf(item.content))) returned.add(word);
    },
  };
  onTestFinished(() => workspace.browser.close());
  const windows = [await openWindow(workspace), await openWindow(workspace)];
  /** Every word that has not been thrown away on purpose, and the window that it was typed in. */
  const typed = new Map<string, Window>();
  const pressed = new Set<string>();
  let serial = 0;

  /** A window may show another's draft. To send that as well would be the person's own doing, so they write over it. */
  async function type(window: Window, replace = false) {
    const text = await window.box.inputValue();
    const word = `w${++serial}`;
    if (replace || wordsIn(text).some((each) => typed.get(each) !== window)) {
      for (const each of wordsIn(text)) if (typed.get(each) === window && !replace) typed.delete(each);
      await window.box.selectText();
    } else {
      await window.box.press("ControlOrMeta+End");
    }
    await window.page.keyboard.insertText(` ${word}`);
    typed.set(word, window);
    return word;
  }

  async function settle() {
    for (const window of windows) window.release();
    const faults = async () => {
      await Promise.all(windows.map((window) => window.flush()));
      const sent = [...messages.values()].flatMap(({ content }) => wordsIn(textOf(content)));
      const found = [...typed].flatMap(([word, { remembered }]) => {
        const isDraft = Object.values(remembered.drafts).some(({ text }) => wordsIn(text).includes(word));
        return isDraft === sent.includes(word)
          ? `${word} ${isDraft ? "was sent, and is still a draft" : "is lost"}`
          : [];
      });
      for (const [index, window] of windows.entries()) {
        if (!window.isQuiet) found.push(`window ${index} waits for an answer`);
        const [truth, screen] = Object.values(await factsOf(window)).map((each) => JSON.stringify(each));
        if (truth !== screen) found.push(`window ${index} shows ${screen} for ${truth}`);
      }
      return found;
    };
    await expect.poll(faults, EVENTUALLY).toEqual([]);
    // A message that was returned may be sent again once in its thread, and once in each fork.
    const words = [...messages.values()]
      .filter(({ steering }) => steering !== "returned")
      .flatMap(({ content, threadId }) =>
        wordsIn(textOf(content)).map((word) => (returned.has(word) ? `${word} in ${threadId}` : word)),
      );
    expect(words, "nothing is sent twice").toEqual([...new Set(words)]);
    expect(windows.flatMap(({ errors }) => errors)).toEqual([]);
  }

  const unanswered = () => model.requests.findLast((each) => !answered.has(each) && !each.signal.aborted);

  /** A move of the provider's. Half are for a message that was just sent, and the person then presses what shows. */
  const answer =
    (how: (request: ScriptedRequest, choice: number) => void) => async (window: Window, choice: number) => {
      if (choice % 2) await send(window, choice).then(settle);
      const request = unanswered();
      if (request) how((answered.add(request), request), choice);
      if (choice % 2) await pressAny(window, choice);
    };

  async function send(window: Window, choice: number) {
    await type(window);
    const enter = () => window.box.press("Enter");
    const sendButton = window.page.getByRole("button", { name: /^(Send|Steer)$/ });
    await [enter, () => enter().then(enter), () => click(sendButton, 2)][choice % 3]();
  }

  async function pressAny(window: Window, choice: number, among = BUTTONS) {
    await settle();
    const shown = await Promise.all(among.map((name) => button(window, name).isVisible()));
    const names = among.filter((_, index) => shown[index]);
    if (names.length === 0) return;
    const name = names.find((each) => !pressed.has(each)) ?? names[choice % names.length];
    const target = button(window, name);
    pressed.add(name);
    // On a slow link nothing shows that the first press was taken, so people press again.
    const isSlow = choice % 5 < 2;
    const before = window.asked.length;
    if (isSlow) window.hold();
    if ((await click(target, isSlow ? 1 : 2)) && isSlow) await click(target, 1);
    await settle();
    const actions = window.asked.slice(before).filter((method) => ACTIONS.test(method));
    expect(actions.slice(1), `${name} acts once`).toEqual([]);
  }

  const write = () => ({ path: `${++serial}.txt`, content: "" });
  const writing = () => `await tools.write_file(${JSON.stringify(write())})`;

  const moves: Record<string, [weight: number, (window: Window, choice: number) => unknown]> = {
    type: [2, (window) => type(window)],
    send: [5, send],
    press: [4, pressAny],
    steerStopAndSendAgain: [
      2,
      async (window, choice) => {
        for (const turn of [choice, choice + 1]) await send(window, turn).then(settle);
        for (const name of ["Stop", "Send Again"]) await pressAny(window, choice, [name]);
      },
    ],
    say: [2, answer((request) => request.say("Done."))],
    fail: [2, answer((request) => request.fail(new CodeModeError("model_failed", "The provider failed.")))],
    askToEdit: [2, answer((request) => request.call("write_file", write()))],
    runCell: [3, answer((request, choice) => request.exec([IDLE, writing(), "text(1)"][choice % 3]))],
    cutReply: [
      1,
      () => {
        unanswered()?.stream("Half a");
        unanswered()?.retry("The reply was cut.", 60_000);
      },
    ],
    loseHost: [1, (window) => window.owner.host.lose()],
    sendWithNoKey: [
      1,
      async (window, choice) => {
        hasKey = false;
        await send(window, choice);
        await settle();
        hasKey = true;
      },
    ],
    typeWhileSending: [
      1,
      async (window, choice) => {
        await settle();
        window.hold();
        await send(window, choice);
        await type(window);
        await settle();
      },
    ],
    reloadWhileSending: [
      2,
      async (window, choice) => {
        await settle();
        window.hold();
        await send(window, 0);
        await window.flush();
        // A message for a new thread takes three answers, and the reload may come before any of them.
        for (let answers = choice % 3; answers > 0; answers--) await window.step();
        await expect.poll(() => window.isQuiet, EVENTUALLY).toBe(true);
        await window.reload(choice % 2 ? "view" : "window");
        await settle();
      },
    ],
    reload: [
      2,
      async (window, choice) => {
        await window.reload(choice % 2 ? "view" : "window");
        await settle();
      },
    ],
    newThread: [
      1,
      async (window) => {
        await window.tell({ type: "showThread", threadId: null });
        await settle();
      },
    ],
    openThread: [
      2,
      async (window, choice) => {
        const { data } = await window.owner.client.request("thread/list", {});
        const other = windows.find((each) => each !== window)!.remembered.threadId;
        await window.tell({
          type: "showThread",
          threadId: choice % 2 ? other : (data[choice % data.length]?.id ?? null),
        });
        await settle();
      },
    ],
    edit: [
      1,
      async (window, choice) => {
        await settle();
        if (!(await click(button(window, "Edit and Send Again"), 2))) return;
        await window.page.getByRole("group", { name: "Editing a message" }).waitFor();
        const word = await type(window, true);
        if (choice % 2) await window.box.press("Enter");
        await settle();
        // An edit that was not sent, or was refused, is given up.
        if (await click(button(window, "Cancel Editing"), 2)) typed.delete(word);
        await settle();
      },
    ],
  };

  const move = fc.oneof(...Object.entries(moves).map(([name, [weight]]) => ({ weight, arbitrary: fc.constant(name) })));
  const step = fc.noBias(fc.tuple(move, fc.nat(1), fc.nat(59)));
  const done: string[] = [];
  try {
    for (const [name, index, choice] of await fc.sample(step, { seed, numRuns: steps })) {
      done.push(`${name} ${index} ${choice}`);
      await moves[name][1](windows[index], choice);
    }
    await settle();
  } catch (cause) {
    for (const [index, { page }] of windows.entries())
      await page.screenshot({ path: `.cache/failures/walk-${seed}-${index}.png` });
    throw new Error(`Seed ${seed} failed at move ${done.length}, after: ${done.slice(-12).join(", ")}`, { cause });
  }
  return { requests: model.requests.length, neverPressed: BUTTONS.filter((name) => !pressed.has(name)) };
}
