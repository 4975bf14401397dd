import type { AppClient } from "../protocol/app-client.ts";
import { count, counted } from "../protocol/counts.ts";
import type { ThreadId } from "../protocol/ids.ts";
import { isCall } from "../protocol/items.ts";
import type { Turn } from "../protocol/thread.ts";
import type { Usage } from "../protocol/usage.ts";
import { readInput } from "./input.ts";
import type { Job } from "./options.ts";
import { inert, say } from "./say.ts";

function describeUsage({ requests, inputTokens, cachedInputTokens, outputTokens, estimated }: Usage): string {
  const tokens = `${counted(inputTokens)} in (${counted(cachedInputTokens)} cached), ${counted(outputTokens)} out`;
  return `Tokens${estimated ? ", estimated" : ""}: ${tokens}, in ${count(requests, "request")}.`;
}

/** `code-mode exec`. Returns whether the turn completed. */
export async function execPrompt(client: AppClient, threadId: ThreadId, { operands, json }: Job): Promise<boolean> {
  const words = operands.join(" ");
  const text = words === "-" ? await readInput(words) : words;
  const ended = Promise.withResolvers<Turn>();
  let finalMessage = "";
  client.listen((notifications) => {
    if (json) process.stdout.write(notifications.map((each) => `${JSON.stringify(each)}\n`).join(""));
    for (const { method, params } of notifications) {
      if (method === "turn/completed") ended.resolve(params.turn);
      else if (method === "item/completed" && params.item.type === "agentMessage") finalMessage = params.item.text;
      // What the model said on its way to a call is not its answer.
      else if (
        method === "item/started" &&
        (params.item.type === "cell" || (isCall(params.item) && !params.item.cellId))
      )
        finalMessage = "";
    }
  });

  await client.request("turn/start", { threadId, input: [{ type: "text", text }] });
  say(`Thread ${threadId}`);
  const { status, error, usage } = await ended.promise;
  if (error) say(error.message);
  if (status === "completed" && !json && finalMessage !== "") process.stdout.write(`${inert(finalMessage)}\n`);
  if (status === "interrupted") say("The turn was stopped.");
  if (usage) say(describeUsage(usage));
  return status === "completed";
}
