// Gives the benchmark's tasks to a live model, which costs money, or to the small one of `npm run test:model`:
// npm run bench:live -- [--model PROVIDER/NAME] [--base-url URL] [--server ollama|llama.cpp] [--task WORD]
import { mkdirSync, writeFileSync } from "node:fs";
import path from "node:path";
import { parseArgs } from "node:util";
import { CACHE } from "../../../scripts/editor/programs.ts";
import { messageOf } from "../../../src/base/errors.ts";
import { PROVIDERS } from "../../../src/models/provider-list.ts";
import { ABLE_MODEL } from "../../model/downloads.ts";
import { SERVERS } from "../../model/servers.ts";
import { runTask } from "./run.ts";
import { compare, MODES, TASKS } from "./tasks.ts";

const TRANSCRIPTS = path.join(CACHE, "transcripts");

function defaultModel() {
  const usable = PROVIDERS.filter(({ suggestedModels }) => suggestedModels.length > 0);
  const provider = usable.find(({ keyVariable }) => process.env[keyVariable]);
  if (provider) return `${provider.id}/${provider.suggestedModels[0]}`;
  throw new Error(`Set one of ${usable.map(({ keyVariable }) => keyVariable).join(", ")}, or give --model.`);
}

try {
  const text = { type: "string" } as const;
  const { values } = parseArgs({ options: { model: text, "base-url": text, server: text, task: text } });
  const tasks = TASKS.filter(({ name }) => name.includes(values.task ?? ""));
  if (tasks.length === 0) throw new Error(`The tasks are: ${TASKS.map(({ name }) => name).join("; ")}.`);
  if (values.server !== undefined && !Object.hasOwn(SERVERS, values.server))
    throw new Error(`The servers are ${Object.keys(SERVERS).join(" and ")}.`);
  await using server = values.server ? await SERVERS[values.server](ABLE_MODEL) : undefined;
  const endpoint = server
    ? { model: server.model, baseUrl: `${server.origin}/v1` }
    : { model: values.model ?? defaultModel(), baseUrl: values["base-url"] };
  console.log(`Whole tasks, by ${server ? `${ABLE_MODEL} on ${values.server}` : endpoint.model}\n`);
  mkdirSync(TRANSCRIPTS, { recursive: true });
  const failures = await compare(tasks, async (task, mode) => {
    const run = await runTask(task, mode, endpoint);
    const file = path.join(TRANSCRIPTS, `${task.name.replace(/\W+/g, "-")}.${mode}.json`);
    writeFileSync(file, JSON.stringify({ model: endpoint.model, ...run }, null, 2));
    return run;
  });
  const runs = tasks.length * MODES.length;
  console.log(`${runs - failures.length} of ${runs} runs passed. The transcripts are in ${TRANSCRIPTS}.`);
  if (failures.length > 0) throw new Error(`\n${failures.join("\n\n")}`);
} catch (error) {
  console.error(messageOf(error));
  process.exitCode = 1;
}
