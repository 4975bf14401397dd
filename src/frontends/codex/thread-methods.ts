import path from "node:path";
import * as z from "zod";
import type { AppScope } from "../../agent/app-scope.ts";
import { invalid } from "../../base/errors.ts";
import { VERSION } from "../../base/version.ts";
import { type OpenedThread, THREAD_METHODS } from "../../protocol/app/thread-methods.ts";
import { type ThreadOptions, type ThreadSettings, threadSettings } from "../../protocol/app/thread-options.ts";
import type { Page, ThreadSummary } from "../../protocol/app/thread.ts";
import { ThreadId as threadId, TurnId } from "../../protocol/ids.ts";
import type { CodexClient } from "./client.ts";
import { toTurns } from "./items.ts";
import { method, type Methods, type WithThread } from "./method.ts";
import { Overrides, providerName } from "./overrides.ts";

const flag = z.boolean().nullish();
const Start = Overrides.extend({ cwd: z.string().nullish(), ephemeral: flag });
const Resume = Overrides.extend({ threadId, excludeTurns: flag });
const Fork = Resume.extend({ lastTurnId: TurnId.nullish(), beforeTurnId: TurnId.nullish(), ephemeral: flag });
const List = THREAD_METHODS["thread/list"].params.extend({
  cwd: z.union([z.string(), z.tuple([z.string()]).transform(([only]) => only)]).nullish(),
  limit: z.int().min(0).nullish(),
  sourceKinds: z.array(z.string()).nullish(),
  sectionId: z.string().nullish(),
  parentThreadId: z.string().nullish(),
  ancestorThreadId: z.string().nullish(),
});
const MAX_PAGE = 1000;

export function toThread(summary: ThreadSummary, settings: ThreadSettings, more: object = {}): object {
  const { id, preview, name = null, cwd, status } = summary;
  const times = { createdAt: Math.floor(summary.createdAt), updatedAt: Math.floor(summary.updatedAt) };
  const origin = { modelProvider: providerName(settings), cliVersion: VERSION, source: "vscode", projectId: null };
  return { id, sessionId: id, preview, name, cwd, status, ...times, ...origin, ephemeral: false, turns: [], ...more };
}

/** The requests that open and find threads. */
export function threadMethods(client: CodexClient, app: AppScope, withThread: WithThread): Methods {
  const { workspaceFolders } = app;
  const settings = (options: ThreadOptions = {}): ThreadSettings => threadSettings(app.userSettings(), options);
  function folder(given: string | null | undefined): string {
    if (given && path.isAbsolute(given)) return given;
    const base = workspaceFolders ? workspaceFolders()[0] : process.cwd();
    if (!base) throw invalid("The window has no folder. Open one, or give an absolute cwd.");
    return path.resolve(base, given ?? ".");
  }

  async function turnsOf({ thread, snapshot }: Omit<OpenedThread, "readOnly">): Promise<object[]> {
    const pages: Page[] = [snapshot];
    for (let before = snapshot.earlier; before !== null; before = (pages.at(-1) as Page).earlier)
      pages.push(await client.call("thread/items", { threadId: thread.id, before }));
    return toTurns(pages.reverse());
  }

  /** No event can arrive before the subscription exists, since nothing happens in a thread until its id is known. */
  function respondWithNewThread(
    opened: OpenedThread,
    given: Overrides & { ephemeral?: unknown; excludeTurns?: unknown },
  ): unknown {
    return withThread(opened.thread.id, async (subscription) => {
      subscription.open(opened);
      await subscription.change(given).catch(async (error: unknown) => {
        subscription.close();
        await client.call("thread/delete", { threadId: opened.thread.id });
        throw error;
      });
      const thread = toThread(opened.thread, subscription.settings, { ephemeral: Boolean(given.ephemeral) });
      subscription.afterResponse(() => client.notify("thread/started", { thread }));
      return {
        thread: { ...thread, turns: given.excludeTurns ? [] : await turnsOf(opened) },
        ...subscription.reportSettings(),
      };
    });
  }

  return {
    "thread/start": method(Start, async (given) => {
      const params = { cwd: folder(given.cwd), ephemeral: given.ephemeral ?? false };
      return respondWithNewThread(await client.call("thread/start", params), given);
    }),

    "thread/fork": method(Fork, async (given) => {
      if (given.beforeTurnId) throw invalid("A fork ends with a turn: give lastTurnId.");
      return respondWithNewThread(await client.call("thread/fork", given), given);
    }),

    "thread/resume": method(Resume, (given) =>
      withThread(given.threadId, async (subscription) => {
        const opened = await client.call("thread/resume", given);
        subscription.open(opened);
        await subscription.tighten(given);
        const turns = given.excludeTurns ? [] : await turnsOf(opened);
        return { thread: toThread(opened.thread, subscription.settings, { turns }), ...subscription.reportSettings() };
      }),
    ),

    "thread/unsubscribe": method(z.object({ threadId }), (given) =>
      withThread(given.threadId, async (subscription) => {
        const status = subscription.isOpen ? "unsubscribed" : "notSubscribed";
        subscription.close();
        await client.call("thread/unsubscribe", given);
        return { status };
      }),
    ),

    "thread/settings/update": method(Overrides.extend({ threadId }), (given) =>
      withThread(given.threadId, (subscription) =>
        subscription.inOrder(() => subscription.change(given)).then(() => ({})),
      ),
    ),

    "thread/read": method(z.object({ threadId, includeTurns: flag }), async (given) => {
      const read = await client.call("thread/read", given);
      const turns = given.includeTurns ? await turnsOf(read) : [];
      return { thread: toThread(read.thread, settings(read.snapshot.options), { turns }) };
    }),

    "thread/list": method(List, async (given) => {
      // We have no sections or sub-agents, and the client would mistake ordinary threads for them.
      const ofSubAgents = given.sourceKinds?.length && given.sourceKinds.every((kind) => kind.startsWith("subAgent"));
      if (ofSubAgents || given.sectionId || given.parentThreadId || given.ancestorThreadId)
        return { data: [], nextCursor: null };
      const limit = given.limit ? Math.min(given.limit, MAX_PAGE) : null;
      const { data, nextCursor } = await client.call("thread/list", {
        ...given,
        cwd: given.cwd && folder(given.cwd),
        limit,
      });
      return { data: data.map((thread) => toThread(thread, settings())), nextCursor };
    }),

    "thread/unarchive": method(z.object({ threadId }), async (given) => {
      const { thread } = await client.call("thread/unarchive", given);
      client.notify("thread/unarchived", given);
      return { thread: toThread(thread, settings()) };
    }),
  };
}
