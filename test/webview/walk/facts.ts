// What a window shows and what its owner knows, in the same terms, so that the two can be compared.
import type { CellItem } from "../../../src/protocol/app/items.ts";
import { activeTurn, EMPTY_SNAPSHOT, fromSnapshot } from "../../../src/protocol/app/reducer.ts";
import { textOf } from "../../../src/protocol/content.ts";
import type { Window } from "./window.ts";

/** Earlier ones may have scrolled out of the page. */
const LAST_MESSAGES = 2;
const CELL_WORDS = {
  inProgress: "Running",
  completed: "Completed",
  failed: "Failed",
  terminated: "Terminated",
  lost: "Lost",
};

/** Runs in the page, so that all is read at one moment. */
function readPage() {
  const { document } = globalThis as any;
  const texts = (selector: string): string[] => [...document.querySelectorAll(selector)].map((one) => one.textContent);
  const has = (name: string) => document.querySelector(`[aria-label="${name}"]`) || texts("button").includes(name);
  return {
    draft: document.querySelector(".composer textarea").value,
    strip: /(Following|Host \w+).*(Generation \d+)/.exec(texts(".strip .facts").join())?.slice(1),
    buttons: ["Stop", "Allow Once", "Take Over", "Try again"].filter(has),
    working:
      texts("main")
        .join()
        .match(/Working…|Trying again( in|…)/g)?.length ?? 0,
    asks: texts(".approval").length > 0,
    messages: texts("article.user"),
    cells: texts("article.card:not(.draft) .card-head").flatMap((head) => {
      const [, id, state] = /^Cell (\S+) (Needs approval|[A-Z][a-z]+)/.exec(head) ?? [];
      return id ? [[id, state]] : [];
    }),
  };
}

async function readOwner({ owner: { client }, remembered: { threadId } }: Window) {
  if (!threadId) return { state: fromSnapshot(EMPTY_SNAPSHOT), follows: false };
  const { opened }: any = await client.request("thread/sync", { threadId });
  await client.request("thread/unsubscribe", { threadId });
  return { state: fromSnapshot(opened.snapshot), follows: opened.readOnly !== null };
}

export async function factsOf(window: Window) {
  const { threadId, drafts } = window.remembered;
  const { state, follows } = await readOwner(window);
  const page = await window.page.evaluate(readPage);
  const items = [...state.entries.values()].map(({ item }) => item);
  const questions = [...state.approvals.values(), ...state.askedElsewhere.values()];
  const isWorking = activeTurn(state) !== undefined;
  const wordsFor = ({ cellId, status }: CellItem) =>
    status === "inProgress" && questions.some((each) => each.cellId === cellId) ? "Needs approval" : CELL_WORDS[status];
  const cells = new Map(items.flatMap((item) => (item.type === "cell" ? [[String(item.cellId), wordsFor(item)]] : [])));
  const buttons = {
    // A question has a Stop of its own, and may outlive its turn.
    Stop: (isWorking && !follows) || state.approvals.size > 0,
    "Allow Once": state.approvals.size > 0,
    "Take Over": follows,
    "Try again": [...state.turns.values()].at(-1)?.status === "failed",
  };
  const { host, generation } = state.session;
  const truth = {
    draft: (drafts[`edit ${threadId}`] ?? drafts[threadId ?? "new"])?.text ?? "",
    strip: threadId ? [follows ? "Following" : `Host ${host.state}`, `Generation ${generation}`] : undefined,
    buttons: Object.keys(buttons).filter((name) => buttons[name]),
    working: isWorking && questions.length === 0 ? 1 : 0,
    asks: questions.length > 0,
    messages: items.flatMap((item) => (item.type === "userMessage" ? textOf(item.content) : [])).slice(-LAST_MESSAGES),
    cells: page.cells.map(([id]) => [id, cells.get(id)]),
  };
  return { truth, screen: { ...page, messages: page.messages.slice(-LAST_MESSAGES) } };
}
