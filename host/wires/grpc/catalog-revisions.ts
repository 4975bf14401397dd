import { isDeepStrictEqual } from "node:util";
import { CodeModeError, invalid } from "../../../src/base/errors.ts";
import {
  type ExecuteRequest,
  type ToolDefinition,
  ToolKind,
  type ToolName,
} from "../../../src/protocol/host/proto/codex_pb.ts";
import { Catalog } from "../../core/catalog.ts";
import { checkId, checkJson } from "./checks.ts";

export interface GrpcTool {
  name: string;
  description: string;
  signature: string | undefined;
  toolName: ToolName;
  kind: ToolKind;
}

function checkTool(tool: ToolDefinition): GrpcTool {
  const { name, description, signature, toolName, kind, inputSchemaJson, outputSchemaJson } = tool;
  checkId("A tool's name", name);
  if (!toolName) throw invalid(`The tool ${name} has no tool_name.`);
  checkId("A tool's tool_name", toolName.name);
  if (kind !== ToolKind.FUNCTION && kind !== ToolKind.FREEFORM) throw invalid(`The tool ${name} has no valid kind.`);
  if (inputSchemaJson) checkJson(`The input schema of ${name}`, inputSchemaJson);
  if (outputSchemaJson) checkJson(`The output schema of ${name}`, outputSchemaJson);
  return { name, description, signature, toolName, kind };
}

const conflict = (message: string): CodeModeError => new CodeModeError("conflict", message);

/** The tools that a session's cells are offered: sent with each cell, or once under a revision. */
export class CatalogRevisions {
  /** The highest revision so far. */
  #kept: { revision: bigint; definitions: ToolDefinition[]; catalog: Catalog<GrpcTool> } | undefined;

  for({ enabledTools: definitions, catalogRevision: revision }: ExecuteRequest): Catalog<GrpcTool> {
    const kept = this.#kept;
    if (kept && kept.revision === revision) {
      if (definitions.length === 0 || isDeepStrictEqual(definitions, kept.definitions)) return kept.catalog;
      throw conflict(`Catalog revision ${revision} already has other tools. Use a higher revision.`);
    }
    if (revision === 0n) throw conflict("Catalog revisions count from 1.");
    if (revision !== undefined && definitions.length === 0) {
      throw conflict(`The session has no catalog of revision ${revision}. Send its tools.`);
    }
    const catalog = new Catalog(definitions.map(checkTool));
    if (revision !== undefined && revision > (kept?.revision ?? 0n)) this.#kept = { revision, definitions, catalog };
    return catalog;
  }
}
