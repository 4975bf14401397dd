import type { AppScope } from "../agent/app-scope.ts";
import type { Meter } from "../agent/context/meter.ts";
import { RequestLimiter } from "../agent/context/request-limiter.ts";
import { type BudgetOf, threadBudgets } from "../agent/thread-budgets.ts";
import type { Toolbox } from "../agent/toolbox.ts";
import { ChangeSet } from "../changes/change-set.ts";
import { CommandSteps } from "../changes/command-steps.ts";
import { CommandWatch } from "../changes/command-watch.ts";
import { EditLog } from "../changes/edit-log.ts";
import { type FileNamer, fileNamer } from "../changes/file-names.ts";
import type { UndoStore } from "../changes/undo-store.ts";
import { UnsavedEdits } from "../changes/unsaved-edits.ts";
import { Versions } from "../changes/versions.ts";
import { Approvals } from "../gate/approvals/approvals.ts";
import { Guardian } from "../gate/guardian/guardian.ts";
import { HookNotices } from "../gate/hooks/notices.ts";
import { PlantedNames } from "../gate/planted-names.ts";
import { type Secrets, secretsOf } from "../gate/secrets/secrets.ts";
import type { ThreadScope } from "../journal/thread-scope.ts";
import { isFolder } from "../os/workspace-folder.ts";
import { Grants } from "../policy/grants.ts";
import type { WorkspaceScope } from "../policy/workspace-scope.ts";
import { ThreadSandbox } from "../sandbox/sandbox.ts";
import { AgentQueue } from "./agents/queue.ts";
import { SavedResults } from "./agents/saved-results.ts";
import type { Controls } from "./controls.ts";

/** What Guardian uses of the root thread. These are made after the family. */
interface RootParts {
  meter: Meter;
  toolbox: Toolbox;
  controls: Controls;
}

/**
 * The parts that a person's thread, the root, shares with all its child agents. There is one of each, so a child can
 * have no grant, sandbox or budget that its parent lacks. All that they record goes in the root's journal.
 */
export class Family {
  readonly app: AppScope;
  readonly workspace: WorkspaceScope;
  readonly root: ThreadScope;
  readonly secrets: Secrets;
  readonly namer: FileNamer;

  readonly undoStore: UndoStore;
  readonly versions: Versions;
  readonly steps: CommandSteps;
  readonly commands: CommandWatch;
  readonly changes: ChangeSet;
  readonly unsavedEdits: UnsavedEdits | undefined;

  readonly sandbox: ThreadSandbox;
  readonly planted: PlantedNames;
  readonly grants: Grants;
  readonly guardian: Guardian;
  readonly approvals: Approvals;
  readonly budgetOf: BudgetOf;
  readonly requests: RequestLimiter;
  readonly stopWork: (why: string) => void;
  readonly hookNotices: HookNotices;
  readonly deniedToHooks = new Set<string>();

  readonly agents: AgentQueue;
  readonly results: SavedResults;
  readonly #recovered: Promise<void>;

  /** `closing` aborts when the root closes. */
  constructor(
    app: AppScope,
    workspace: WorkspaceScope,
    root: ThreadScope,
    closing: AbortSignal,
    parts: () => RootParts,
  ) {
    const { buffers, binDir, log } = app;
    const { folder, otherRoots, boundaries } = workspace;
    const { recorder, contents, settings } = root;
    const undoStore = (this.undoStore = app.undoStores.of(workspace));
    const { mask } = (this.secrets = secretsOf(workspace, undoStore));
    const namer = (this.namer = fileNamer(folder, this.secrets));
    this.app = app;
    this.workspace = workspace;
    this.root = root;

    // What edits and commands change, and its undo.
    const versions = (this.versions = new Versions(root.id, undoStore, contents.blobs, buffers));
    const editLog = new EditLog(root, undoStore, versions, () => this.commands.catchUp());
    this.steps = new CommandSteps(root, undoStore, editLog, namer);
    this.commands = new CommandWatch(root, undoStore, this.steps);
    this.changes = new ChangeSet(root, undoStore, versions, editLog, namer, () => this.agents.atWork());
    this.unsavedEdits = buffers && new UnsavedEdits(root, editLog, folder, buffers);

    // What calls may do, and who is asked.
    const { home, hidden } = boundaries;
    this.sandbox = new ThreadSandbox({
      threadId: root.id,
      workspace: folder,
      home,
      hidden,
      binDir,
      log,
      roots: () => otherRoots().filter(isFolder),
      tell: (text) => recorder.tellBoth(text),
    });
    this.planted = new PlantedNames(buffers, closing);
    this.grants = new Grants(
      boundaries,
      contents.grants,
      (grant) => recorder.record({ type: "grant", grant }),
      workspace.runGrants,
    );
    // It judges a child's call by the root's messages too, since only those have the person's own words.
    this.guardian = new Guardian({
      async model(cellId) {
        const model = await app.resolveModel(settings()["approvals.guardianModel"].trim() || settings().model);
        return parts().meter.wrap(model, recorder.currentTurn, { cellId });
      },
      cacheKey: `guardian-${root.id}`,
      context: () => ({ messages: contents.history.messages, workspace: folder, settings: settings() }),
      mask,
      tools: () => parts().toolbox.inspectionTools(),
      inspect: (call, signal) => parts().toolbox.inspect(call, recorder.currentTurn, signal),
      tripped: () => this.stopWork("Guardian denied too many actions, so the work was stopped."),
    });
    this.approvals = new Approvals(recorder, mask, workspace.rules, this.grants, (requests, signal) =>
      settings()["approvals.reviewer"] === "guardian" ? this.guardian.review(requests, signal) : undefined,
    );
    app.sandboxStatus.whenFound(() => void this.approvals.reconsider("A sandbox can run now."), closing);
    this.budgetOf = threadBudgets(root, this.approvals, workspace.unattended);
    this.requests = new RequestLimiter(() => settings()["agents.concurrency"]);
    this.stopWork = (why) => parts().controls.stopWork(why);
    this.hookNotices = new HookNotices(recorder);

    this.agents = new AgentQueue(root);
    this.results = new SavedResults(root, versions);
    this.#recovered = this.planted.recover(this.sandbox, this.approvals, settings);
  }

  /** Settles the edits and the commands that a crash cut short. */
  async recoverChanges(): Promise<void> {
    await this.changes.log.recover();
    await this.commands.recover();
  }

  /** Call it once the root's calls, and so its agents, have ended. */
  async close(): Promise<void> {
    await Promise.all([this.changes.idle(), this.sandbox.close(), this.#recovered]);
    await this.commands.idle();
  }
}
