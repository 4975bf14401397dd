// The person's own skills lie in their home folder, which is otherwise closed to commands and file tools.
import { homedir } from "node:os";
import { join } from "node:path";
import { claudeHome, codexHome } from "../os/home.ts";

export const SKILL_FILE = /^skill\.md$/i;

export const homeSkillRoots = (): string[] => [
  join(homedir(), ".agents", "skills"),
  join(claudeHome(), "skills"),
  join(homedir(), ".copilot", "skills"),
  join(codexHome(), "skills"),
];
