// Saved cells and MCP servers, as the list of what was loaded and the `/` menu see them.
import { parse } from "node:path";
import { invalid } from "../base/errors.ts";
import { count } from "../base/text.ts";
import { oneLine } from "../cells/catalog/declarations/text.ts";
import type { SavedCells } from "../cells/saved/saved-cells.ts";
import type { McpServers } from "../mcp/servers.ts";
import type { Customisation } from "../protocol/app/customisations.ts";
import type { McpServerStatus } from "../protocol/app/mcp.ts";
import { savedCellCall } from "../protocol/app/saved-cells.ts";
import type { CustomisationSource } from "../tools/customisation-source.ts";

const MAX_DESCRIPTION_CHARS = 300;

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
    async commands(cwd, wanted) {
      const { cells, skipped } = await savedCells.list(cwd);
      const isWanted = ({ name }: { name: string }): boolean => name.toLowerCase() === wanted?.toLowerCase();
      const leftOut = !cells.some(isWanted) && skipped.find(isWanted);
      if (leftOut) throw invalid(`The message was not sent. ${leftOut.why}`);
      return cells.map((cell) => ({
        kind,
        name: cell.name,
        description: cell.description,
        argumentHint: cell.hint,
        // The sidebar and a terminal's conversation run it with no model. In a turn, running cells is the model's part.
        expand: async (typed) => [
          { type: "text", text: `Run this cell, and report its result:\n${savedCellCall(cell, typed)}` },
        ],
      }));
    },
  };
}

function describeServer({ name, source, state, toolCount, detail }: McpServerStatus): Customisation {
  const isLoaded = state === "ready" || state === "starting";
  return {
    kind: "mcpServer",
    name,
    source,
    state: isLoaded ? "loaded" : state === "failed" ? "failed" : "skipped",
    detail: detail ?? count(toolCount, "tool"),
  };
}

export function mcpSource(mcp: McpServers): CustomisationSource {
  const kind = "mcpPrompt";
  return {
    async customisations(cwd) {
      const servers = await mcp.of(cwd).list();
      const prompts = mcp
        .of(cwd)
        .prompts()
        .map(({ command, server, description }): Customisation => {
          const source = servers.find(({ name }) => name === server)?.source ?? "";
          return { kind, name: command, source, state: "loaded", detail: oneLine(description, MAX_DESCRIPTION_CHARS) };
        });
      return [...servers.map(describeServer), ...prompts];
    },
    async commands(cwd, wanted, signal) {
      const workspace = mcp.of(cwd);
      if (wanted === undefined) await workspace.list();
      else if (wanted.startsWith("mcp__")) await workspace.prepare(signal, wanted);
      const prompts = workspace.prompts();
      const isMissing = wanted !== undefined && !prompts.some(({ command }) => command === wanted);
      const [absence] = isMissing ? mcp.absences(cwd, wanted) : [];
      if (absence) throw invalid(`The message was not sent. ${absence}`);
      return prompts.map(({ command, description, hint }) => ({
        kind,
        name: command,
        description: oneLine(description, MAX_DESCRIPTION_CHARS),
        argumentHint: hint,
        async expand(typed, cancel) {
          const content = await workspace.getPrompt(command, typed, cancel);
          if (!content) throw invalid(`The server no longer has the prompt /${command}.`);
          return content;
        },
      }));
    },
  };
}
