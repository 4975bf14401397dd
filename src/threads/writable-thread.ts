import type { AppScope } from "../agent/app-scope.ts";
import { threadBudgets } from "../agent/budgets.ts";
import { CellReports } from "../agent/cell-reports.ts";
import { Conversation } from "../agent/context/conversation.ts";
import { Meter } from "../agent/context/meter.ts";
import { DirectCalls } from "../agent/direct-calls.ts";
import { Instructions } from "../agent/instructions/instructions.ts";
import { Outputs, readCutOutput } from "../agent/outputs.ts";
import { Toolbox } from "../agent/toolbox.ts";
import { Turns } from "../agent/turns.ts";
import { CodeModeError } from "../base/errors.ts";
import { ThreadCatalog } from "../cells/catalog/thread-catalog.ts";
import type { Generations } from "../cells/session/generations.ts";
import type { SavedStore } from "../cells/session/saved-store.ts";
import { CellSession } from "../cells/session/session.ts";
import { ChangeSet } from "../changes/change-set.ts";
import { CommandSteps } from "../changes/command-steps.ts";
import { CommandWatch } from "../changes/command-watch.ts";
import { EditLog } from "../changes/edit-log.ts";
import { fileNamer } from "../changes/file-names.ts";
import { UnsavedEdits } from "../changes/unsaved-edits.ts";
import { Versions } from "../changes/versions.ts";
import { Approvals } from "../gate/approvals/approvals.ts";
import { Gate } from "../gate/gate.ts";
import { Guardian } from "../gate/guardian/guardian.ts";
import { PlantedNames } from "../gate/planted-names.ts";
import { secretsOf } from "../gate/secrets/secrets.ts";
import type { Recorder } from "../journal/recorder.ts";
import type { ThreadScope } from "../journal/thread-scope.ts";
import { isFolder } from "../os/workspace-folder.ts";
import { Grants } from "../policy/grants.ts";
import { Policy } from "../policy/policy.ts";
import type { WorkspaceScope } from "../policy/workspace-scope.ts";
import type { CellItem } from "../protocol/app/items.ts";
import { plainLauncher } from "../sandbox/launch/plain-launcher.ts";
import { ThreadSandbox } from "../sandbox/sandbox.ts";
import { SeenFiles } from "../tools/edits/seen.ts";
import { ShellSessions } from "../tools/shell/sessions.ts";
import { openTools, type Tool } from "../tools/tool.ts";
import { Controls } from "./controls.ts";
import { SandboxCheck } from "./sandbox-check.ts";

/** A thread that can be worked in. This is where its parts are made and connected. */
export class WritableThread {
  readonly turns: Turns;
  readonly controls: Controls;
  readonly changes: ChangeSet;
  readonly #commands: CommandWatch;
  readonly #recorder: Recorder;
  readonly #session: CellSession;
  readonly #shellSessions: ShellSessions;
  readonly #tools: ReadonlyMap<string, Tool>;
  readonly #cellReports: CellReports;
  readonly #sandbox: ThreadSandbox;
  readonly #recovered: Promise<void>;
  readonly #closing = new AbortController();

  constructor(
    app: AppScope,
    workspace: WorkspaceScope,
    thread: ThreadScope,
    store: SavedStore,
    generations: Generations,
  ) {
    const { link, buffers, binDir, log } = app;
    const { folder, otherRoots, boundaries } = workspace;
    const { recorder, contents, settings } = thread;
    const timeline = app.timelines.of(workspace);
    const secrets = secretsOf(workspace, timeline);
    const { mask } = secrets;
    const instructions = new Instructions(workspace, thread, secrets, () => sandboxCheck.canRun());
    const outputs = new Outputs(thread);
    const seen = new SeenFiles({
      files: contents.seen,
      save: (path, file) => recorder.record({ type: "seen", path, file }),
      async hasStored(cellId) {
        await store.saved();
        return contents.values.values().some((value) => value.cellId === cellId);
      },
    });

    // What edits and commands change, and its undo.
    const versions = new Versions(thread.id, timeline, contents.blobs, buffers);
    const editLog: EditLog = new EditLog(thread, timeline, versions, () => commands.catchUp());
    const namer = fileNamer(folder, secrets);
    const steps = new CommandSteps(thread, timeline, editLog, versions, seen, namer);
    const commands = new CommandWatch(thread, timeline, steps);
    const changes = new ChangeSet(thread, timeline, versions, editLog, namer);

    // The gate, which every tool call passes.
    const { home, hidden } = boundaries;
    const sandbox = new ThreadSandbox({
      threadId: thread.id,
      workspace: folder,
      home,
      hidden,
      binDir,
      log,
      roots: () => otherRoots().filter(isFolder),
      tell: (text) => recorder.tellBoth(text),
    });
    const sandboxCheck: SandboxCheck = new SandboxCheck(app, workspace, thread, sandbox);
    const grants = new Grants(
      boundaries,
      contents.grants,
      (grant) => recorder.record({ type: "grant", grant }),
      workspace.runGrants,
    );
    const guardian = new Guardian({
      async model(cellId) {
        const model = await app.resolveModel(settings()["approvals.guardianModel"].trim() || settings().model);
        return meter.wrap(model, recorder.currentTurn, { cellId });
      },
      cacheKey: `guardian-${thread.id}`,
      context: () => ({ messages: contents.history.messages, workspace: folder, settings: settings() }),
      mask,
      tools: () => toolbox.inspectionTools(),
      inspect: (call, signal) => toolbox.inspect(call, recorder.currentTurn, signal),
      tripped: () => this.controls.stopForGuardian(),
    });
    const approvals = new Approvals(recorder, mask, workspace.rules, grants, (requests, signal) =>
      settings()["approvals.reviewer"] === "guardian" ? guardian.review(requests, signal) : undefined,
    );
    const meter: Meter = new Meter(thread, threadBudgets(thread, approvals, workspace.unattended));
    const planted = new PlantedNames(buffers, this.#closing.signal);
    const gate = new Gate({
      workspace,
      settings,
      events: recorder,
      buffers,
      seen,
      sourceOf: (cellId) => session.running().find(({ item }) => item.cellId === cellId)?.item.source,
      policy: new Policy(workspace, grants, () => sandboxCheck.isAvailable(), timeline, sandboxCheck.tmp),
      approvals,
      secrets,
      sandbox,
      tmp: sandboxCheck.tmp,
      plainLauncher: plainLauncher(binDir),
      editJournal: (id, { turnId, cellId }) => changes.log.journalFor({ id, turnId, cellId }),
      changes: commands,
      interceptors: [
        planted,
        instructions.editCheck,
        ...(buffers ? [new UnsavedEdits(thread, changes.log, folder, buffers)] : []),
      ],
    });

    // The tools, and the cells that call them.
    const shellSessions = new ShellSessions(recorder, mask);
    const tools = openTools(app.tools.ours, {
      sessions: shellSessions,
      events: recorder,
      mask,
      readOutput: (id) => readCutOutput(contents, id, "whole"),
    });
    const catalog = new ThreadCatalog(app.tools, folder, tools, {
      recall: () => contents.history.told,
      remember: (told) => recorder.record({ type: "told", told }),
      note: (text) => recorder.note(text),
    });
    const session: CellSession = new CellSession({
      link,
      generations,
      store,
      catalog,
      gate,
      secrets,
      events: recorder,
      announce(text, generation, lostWork) {
        recorder.notice("warning", text, recorder.currentTurn, { generation });
        if (lostWork) recorder.note(text);
      },
      reportUnread: (cell) => cellReports.report(cell),
    });
    const cellReports: CellReports = new CellReports(recorder, session, outputs);

    // The model's turns, and what the person can do beside them.
    const directCalls = new DirectCalls(thread, gate, mask, outputs);
    const toolbox: Toolbox = new Toolbox(thread, { link, catalog, session, directCalls, outputs, instructions });
    const turns = new Turns(app, thread, {
      conversation: new Conversation(thread, instructions, meter),
      toolbox,
      session,
      shellSessions,
      cellReports,
      secrets,
      began() {
        guardian.resetBreaker();
        void sandboxCheck.expectCommand();
        commands.turnBegan();
      },
      ended: () => commands.turnEnded(),
    });
    const controlled = { turns, session, shellSessions, cellReports, approvals, guardian, grants };

    this.controls = new Controls(recorder, controlled, this.#closing.signal);
    this.turns = turns;
    this.changes = changes;
    this.#commands = commands;
    this.#recorder = recorder;
    this.#session = session;
    this.#shellSessions = shellSessions;
    this.#tools = tools;
    this.#cellReports = cellReports;
    this.#sandbox = sandbox;
    this.#recovered = planted.recover(sandbox, approvals, settings);
  }

  get runningCells(): CellItem[] {
    return this.#session.running().map((cell) => cell.item);
  }

  /** A turn or a cell is running, or a question is open. */
  get isRunning(): boolean {
    return (
      this.turns.currentId !== null || this.#session.running().length > 0 || this.#recorder.state.approvals.size > 0
    );
  }

  /** Closing it would stop something, or refuse a message. */
  get isBusy(): boolean {
    return this.isRunning || this.#shellSessions.hasBackground || this.turns.hasPendingMessage;
  }

  get hasTurnOrSession(): boolean {
    return this.turns.currentId !== null || this.#session.isOpen;
  }

  /** Settles the edits and the commands that a crash cut short. */
  async recoverChanges(): Promise<void> {
    await this.changes.log.recover();
    await this.#commands.recover();
  }

  /** Ends the turn, the cells and their commands, and records that. */
  async close(why: string): Promise<void> {
    const recorder = this.#recorder;
    const turnId = this.turns.currentId;
    const cause = new CodeModeError("cancelled", why);
    const sessionClosed = this.#session.close(why);
    this.#closing.abort(cause);
    const turnEnded = this.turns.close(cause);
    for (const { command } of recorder.state.processes.values())
      recorder.note(`${why} That ended the background process ${JSON.stringify(command)}.`);
    const disposals = Array.from(this.#tools.values(), async (tool) => tool.dispose?.(why));
    await Promise.all([sessionClosed, turnEnded, ...disposals]);
    await this.#cellReports.written();
    if (turnId) recorder.notice("warning", `${why} That stopped this turn.`, turnId, { remedy: "continueTurn" });
    await Promise.all([this.changes.idle(), this.#sandbox.close(), this.#recovered]);
    await this.#commands.idle();
  }
}
