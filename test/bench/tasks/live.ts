// Gives the benchmark's tasks to a live model, which costs money:
// npm run bench:live -- [--model PROVIDER/NAME] [--base-url URL] [--task WORD]
import { parseArgs } from "node:util";
import { messageOf } from "../../../src/base/errors.ts";
import { PROVIDERS } from "../../../src/models/provider-list.ts";
import { runTask } from "./run.ts";
import { compare, TASKS } from "./tasks.ts";

function defaultModel() {
  const usable = PROVIDERS.filter(({ suggestedModels }) => suggestedModels.length > 0);
  const provider = usable.find(({ keyVariable }) => process.env[keyVariable]);
  if (provider) return `${provider.id}/${provider.suggestedModels[0]}`;
  throw new Error(`Set one of ${usable.map(({ keyVariable }) => keyVariable).join(", ")}, or give --model.`);
}

try {
  const text = { type: "string" } as const;
  const { values } = parseArgs({ options: { model: text, "base-url": text, task: text } });
  const endpoint = { model: values.model ?? defaultModel(), baseUrl: values["base-url"] };
  const tasks = TASKS.filter(({ name }) => name.includes(values.task ?? ""));
  if (tasks.length === 0) throw new Error(`The tasks are: ${TASKS.map(({ name }) => name).join("; ")}.`);
  console.log(`Whole tasks, by ${endpoint.model}\n`);
  const failures = await compare(tasks, (task, mode) => runTask(task, mode, endpoint));
  if (failures.length > 0) throw new Error(`\n${failures.join("\n\n")}`);
} catch (error) {
  console.error(messageOf(error));
  process.exitCode = 1;
}
