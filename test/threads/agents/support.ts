// A scripted model for a thread and its agents, whose requests come in any order.
import { readFileSync } from "node:fs";
import path from "node:path";
import { agentState } from "../../../src/protocol/app/agents.ts";
import type { Settings } from "../../../src/protocol/app/settings.ts";
import { textOf } from "../../../src/protocol/content.ts";
import { startMemoryOwner } from "../../support/memory-owner.ts";
import { scratchFolders, type viewThread } from "../../support/owner.ts";
import type { ScriptedModel, ScriptedRequest } from "../../support/scripted-model.ts";

export type Thread = Awaited<ReturnType<typeof viewThread>>;

export const isOfAgent = (request: ScriptedRequest) => request.instructions.includes("You are a child agent");

/** The first message that is not a notice of ours. */
export const promptOf = ({ messages }: ScriptedRequest) =>
  textOf(messages.find((message) => message.role === "user" && !message.notice)?.content as never);

/** How many replies the model has given in this conversation. */
export const stepOf = ({ messages }: ScriptedRequest) => messages.filter(({ role }) => role === "assistant").length;

export const rowsOf = (thread: Thread) =>
  thread
    .items("toolCall")
    .flatMap((item) => (item.agent ? { ...item.agent, state: agentState(item, item.agent), error: item.error } : []));

/** Has `reply` answer every request from now on. */
export function serve(
  model: ScriptedModel,
  reply: (request: ScriptedRequest, prompt: string, step: number) => unknown,
) {
  void (async () => {
    for (;;) {
      const request = await model.next();
      reply(request, promptOf(request), stepOf(request));
    }
  })();
}

export async function startFamily(settings: Partial<Settings> = {}, folders = scratchFolders()) {
  const owner = await startMemoryOwner(settings, folders);
  return {
    ...owner,
    thread: await owner.newThread(),
    read: (name: string) => readFileSync(path.join(owner.cwd, name), "utf8"),
  };
}

/** Cell source that starts an agent for each prompt, and prints each one's result or error. */
export const fanOut = (prompts: string[], more = "") =>
  `const all = await Promise.allSettled(${JSON.stringify(prompts)}.map((prompt) => tools.agent({ prompt, label: prompt, ${more} })));
  text(all.map((each) => each.reason?.message ?? each.value));`;
