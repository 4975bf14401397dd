import { applyPatch } from "./apply-patch.ts";
import { editFile } from "./edit-file.ts";
import { execCommand } from "./exec-command.ts";
import { listFiles } from "./list-files.ts";
import { readFile } from "./read-file.ts";
import { readOutput } from "./read-output.ts";
import { ripgrepIn } from "./ripgrep.ts";
import { search } from "./search.ts";
import type { Tool } from "./tool.ts";
import { updatePlan } from "./update-plan.ts";
import { viewImage } from "./view-image.ts";
import { fetchUrl } from "./web/fetch-url.ts";
import { writeFile } from "./write-file.ts";
import { writeStdin } from "./write-stdin.ts";

/** The tools that every thread has. `binDir` holds ripgrep. */
export function builtinTools(binDir: string): Tool[] {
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
  ];
}
