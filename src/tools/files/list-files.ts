import { join } from "node:path";
import * as z from "zod";
import { toolArguments } from "../arguments.ts";
import { searches } from "../limits.ts";
import type { Tool } from "../tool.ts";
import { filesAround, findFolders, parentOf } from "./folders.ts";
import { rowBudget } from "./ripgrep.ts";
import { planScope, scopeArguments, startWalk, type Walk, walkFiles } from "./scope.ts";

const Input = toolArguments({
  ...scopeArguments,
  folders: z.boolean().optional().describe("Also give folders, which end in /. The glob ./* gives one level."),
});

const NONE = "No files. Folders are left out without `folders`, and ignored files unless `path` names their folder.";

/** The paths that a walk takes, by their folder. A folder with none that it takes has an empty list. */
class Listing {
  readonly byFolder = new Map<string, string[]>();
  readonly #walk: Walk;
  readonly #spend = rowBudget();

  constructor(walk: Walk) {
    this.#walk = walk;
  }

  readonly add = (printed: string): void => {
    const folder = parentOf(printed);
    let paths = this.byFolder.get(folder);
    if (!paths) this.byFolder.set(folder, (paths = []));
    if (!this.#walk.takes(printed)) return;
    this.#spend(printed);
    paths.push(this.#walk.display(printed));
  };
}

export function listFiles(ripgrepPath: string): Tool<z.infer<typeof Input>, string[]> {
  return {
    name: "list_files",
    description: "Gives sorted relative paths. Skips .git, ignored files and symbolic links.",
    input: Input,
    output: z.array(z.string()),
    async plan(input, context) {
      const scope = planScope(input, context);
      const { root, filter } = scope;
      return {
        kind: "read",
        action: { kind: "read", path: root },
        subject: [input.glob, input.path].filter(Boolean).join(" in ") || ".",
        run: (signal) =>
          searches.run(async () => {
            const walk = await startWalk(ripgrepPath, scope, context);
            const { byFolder, add } = new Listing(walk);
            if (input.folders && walk.folder === root) {
              await walkFiles(
                await startWalk(ripgrepPath, { root, filter: filesAround(filter) }, context),
                add,
                signal,
              );
              (await findFolders(root, byFolder.keys(), filter, signal)).forEach(add);
            } else await walkFiles(walk, add, signal);
            // A private file's name may be listed, but not the contents of a private folder. So check each folder.
            const shown = [...byFolder.keys()].filter((each) =>
              context.mayReveal(join(walk.folder, each, "file"), root),
            );
            // Sorting each folder first leaves the last sort little to do, which is several times faster.
            return shown
              .sort()
              .flatMap((folder) => byFolder.get(folder)?.sort() ?? [])
              .sort();
          }, signal),
      };
    },
    format: (paths) => paths.join("\n") || NONE,
  };
}
