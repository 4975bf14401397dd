import { mkdirSync, symlinkSync, writeFileSync } from "node:fs";
import path from "node:path";
import { onTestFinished, vi } from "vitest";
import { scratchFolders } from "../../support/owner.ts";

export type Files = Record<string, string | Buffer | { link: string }>;

export const skill = (name: string, body = `Do ${name} well.`, more = "") =>
  `---\nname: ${name}\ndescription: For ${name}.\n${more}---\n${body}\n`;

/** A workspace and a person's home folder. A path that starts with `~/` is in the latter. */
export function person(files: Files = {}) {
  const folders = scratchFolders();
  const userHome = path.join(folders.root, "user");
  const at = (name: string) => path.resolve(folders.cwd, name.replace(/^~/, userHome));
  mkdirSync(userHome);
  vi.stubEnv("HOME", userHome);
  for (const name of ["CODEX_HOME", "CLAUDE_CONFIG_DIR"]) vi.stubEnv(name, undefined);
  onTestFinished(() => void vi.unstubAllEnvs());
  function add(more: Files) {
    for (const [name, content] of Object.entries(more)) {
      mkdirSync(path.dirname(at(name)), { recursive: true });
      if (typeof content === "object" && "link" in content) symlinkSync(at(content.link), at(name));
      else writeFileSync(at(name), content);
    }
  }
  add(files);
  return { folders, at, add };
}
