import type { Limiter } from "../base/limiter.ts";
import type { Log } from "../base/log.ts";
import type { ToolRegistry } from "../cells/catalog/tool-registry.ts";
import type { HostLink } from "../cells/hosts/link.ts";
import type { SavedCells } from "../cells/saved/saved-cells.ts";
import type { UndoStores } from "../changes/undo-store.ts";
import type { ModelResolver } from "../models/model.ts";
import type { WorkspaceScope } from "../policy/workspace-scope.ts";
import type { Settings } from "../protocol/app/settings.ts";
import type { SandboxStatus } from "../sandbox/status.ts";
import type { CustomisationSource } from "../tools/customisation-source.ts";
import type { Buffers } from "../tools/edits/buffers.ts";

/**
 * What all threads of one owner share. The other two scopes are `WorkspaceScope`, for the threads of one folder, and
 * `ThreadScope`. A part takes a scope, or names what it needs from one. Scopes are never merged.
 */
export interface AppScope {
  /** `CODE_MODE_HOME`. */
  readonly home: string;
  /** The folder with the programs that we ship. */
  readonly binDir: string;
  readonly log: Log;
  /** Without any thread's own options. A thread works under `ThreadScope.settings`. */
  readonly userSettings: () => Settings;
  readonly resolveModel: ModelResolver;
  readonly link: HostLink;
  readonly tools: ToolRegistry;
  /** What adds to the list of what was loaded, and to the slash commands, beside skills and their kind. */
  readonly customisationSources: readonly CustomisationSource[];
  readonly savedCells: SavedCells;
  readonly sandboxStatus: SandboxStatus;
  /** Bounds how many turns run at once. */
  readonly turnSlots: Limiter;
  /** The editor's unsaved files. Absent in a terminal. */
  readonly buffers: Buffers | undefined;
  /** Every root folder of the editor's window. Absent in a terminal. */
  readonly workspaceFolders: (() => readonly string[]) | undefined;
  readonly undoStores: UndoStores;
  readonly workspaceAt: (folder: string) => WorkspaceScope;
}
