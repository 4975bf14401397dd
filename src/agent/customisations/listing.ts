// The list of what was loaded, from where, and why anything was skipped.
import type { WorkspaceScope } from "../../policy/workspace-scope.ts";
import { CUSTOMISATION_NOUNS, type Customisation } from "../../protocol/app/customisations.ts";
import type { CustomisationSource } from "../../tools/customisation-source.ts";
import { projectRoots } from "../instructions/places.ts";
import { survey } from "../instructions/survey.ts";
import { libraryOf } from "./library.ts";

const KINDS = Object.keys(CUSTOMISATION_NOUNS);

async function instructionFiles(workspace: WorkspaceScope, signal: AbortSignal): Promise<Customisation[]> {
  const request = { workspace, roots: projectRoots(workspace), trusted: workspace.isTrusted() };
  return (await survey({ ...request, touched: [], reached: [] }, signal)).report;
}

export async function listCustomisations(
  workspace: WorkspaceScope,
  sources: readonly CustomisationSource[],
  signal: AbortSignal,
): Promise<Customisation[]> {
  const lists = await Promise.all([
    instructionFiles(workspace, signal),
    libraryOf(workspace)
      .current()
      .then(({ report }) => report),
    ...sources.map((source) => source.customisations(workspace.folder, signal)),
  ]);
  return lists.flat().sort((a, b) => KINDS.indexOf(a.kind) - KINDS.indexOf(b.kind));
}
