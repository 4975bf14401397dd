import { join } from "node:path";
import * as z from "zod";
import { toolArguments } from "../arguments.ts";
import { searches } from "../limits.ts";
import type { Tool } from "../tool.ts";
import { findFiles, planScope, scopeArguments, startWalk } from "./scope.ts";

const Input = toolArguments(scopeArguments);

export function listFiles(ripgrepPath: string): Tool<z.infer<typeof Input>, string[]> {
  return {
    name: "list_files",
    description:
      "Gives sorted file paths, relative to the working folder. Skips .git, ignored files and symbolic links.",
    input: Input,
    output: z.array(z.string()),
    async plan(input, { cwd, mayReveal }) {
      const scope = planScope(input, cwd);
      return {
        kind: "read",
        action: { kind: "read", path: scope.root },
        subject: [input.glob, input.path].filter(Boolean).join(" in ") || ".",
        run: (signal) =>
          searches.run(async () => {
            const walk = await startWalk(ripgrepPath, scope, cwd);
            const files = await findFiles(walk, scope.filter, signal);
            // A private file's name may be listed, but not the contents of a private folder. So check each folder.
            const byFolder = Map.groupBy(files, (file) => file.slice(0, file.lastIndexOf("/")));
            const shown = [...byFolder].flatMap(([folder, inIt]) =>
              mayReveal(join(walk.folder, folder, "file"), scope.root) ? inIt : [],
            );
            return shown.map((file) => walk.display(file)).sort();
          }, signal),
      };
    },
    format: (paths) => paths.join("\n") || "No files. Ignored files are left out unless `path` names their folder.",
  };
}
