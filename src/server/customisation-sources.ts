// Saved cells and MCP servers, as the list of what was loaded and the `/` menu see them.
import { parse } from "node:path";
import type { SavedCells } from "../cells/saved/saved-cells.ts";
import type { Customisation } from "../protocol/app/customisations.ts";
import { savedCellCall } from "../protocol/app/saved-cells.ts";
import type { CustomisationSource } from "../tools/customisation-source.ts";

export function savedCellSource(savedCells: SavedCells): CustomisationSource {
  const kind = "savedCell";
  return {
    async customisations(cwd) {
      const { cells, skipped } = await savedCells.list(cwd);
      return [
        ...cells.map(({ name, file, description }): Customisation => ({
          kind,
          name,
          source: file,
          state: "loaded",
          detail: description,
        })),
        ...skipped.map(({ file, why, isBroken }): Customisation => ({
          kind,
          name: parse(file).name,
          source: file,
          state: isBroken ? "failed" : "skipped",
          detail: why,
        })),
      ];
    },
    commands: async (cwd) =>
      (await savedCells.list(cwd)).cells.map((cell) => ({
        kind,
        name: cell.name,
        description: cell.description,
        argumentHint: cell.hint,
        // The sidebar runs it with no model. In a turn, running cells is the model's part.
        expand: async (typed) => [
          { type: "text", text: `Run this cell, and report its result:\n${savedCellCall(cell, typed)}` },
        ],
      })),
  };
}
