import type { Mask } from "../base/mask.ts";
import type { EventSink } from "../protocol/app/events.ts";
import { agent, type AgentStarter } from "./agent.ts";
import type { ModelCaller } from "./ask-model.ts";
import { askUser } from "./ask-user.ts";
import { applyPatch } from "./edits/apply-patch.ts";
import { editFile } from "./edits/edit-file.ts";
import { writeFile } from "./edits/write-file.ts";
import { listFiles } from "./files/list-files.ts";
import { readFile } from "./files/read-file.ts";
import { ripgrepIn } from "./files/ripgrep.ts";
import { search } from "./files/search.ts";
import { viewImage } from "./files/view-image.ts";
import { readOutput } from "./read-output.ts";
import { execCommand } from "./shell/exec-command.ts";
import type { ShellSessions } from "./shell/sessions.ts";
import { writeStdin } from "./shell/write-stdin.ts";
import { searchSkills, type SkillAccess, useSkill } from "./skills.ts";
import type { ThreadTool, Tool } from "./tool.ts";
import { updatePlan } from "./update-plan.ts";
import { fetchUrl } from "./web/fetch-url.ts";

/** What the built-in tools take from their thread. */
export interface BuiltinNeeds {
  sessions: ShellSessions;
  events: EventSink;
  mask: Mask;
  skills: SkillAccess;
  agents: AgentStarter;
  modelCalls: ModelCaller;
  readOutput: (id: number) => Promise<string>;
}

export type BuiltinTool = Tool | ThreadTool<BuiltinNeeds>;

/** The tools that every thread has. `binDir` holds ripgrep. `unattended`: nobody can answer a question. */
export function builtinTools(binDir: string, unattended = false): BuiltinTool[] {
  const ripgrep = ripgrepIn(binDir);
  return [
    execCommand,
    writeStdin,
    readFile,
    readOutput,
    writeFile,
    editFile,
    applyPatch,
    listFiles(ripgrep),
    search(ripgrep),
    fetchUrl,
    viewImage,
    updatePlan,
    useSkill,
    searchSkills,
    agent,
    { ...askUser, isUndeclared: unattended },
  ];
}
