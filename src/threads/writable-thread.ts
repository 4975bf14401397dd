import type { AppScope } from "../agent/app-scope.ts";
import { CellReports } from "../agent/cell-reports.ts";
import { Conversation } from "../agent/context/conversation.ts";
import { Meter } from "../agent/context/meter.ts";
import { SlashCommands } from "../agent/customisations/slash-commands.ts";
import { ThreadSkills } from "../agent/customisations/thread-skills.ts";
import { DirectCalls } from "../agent/direct-calls.ts";
import { Instructions } from "../agent/instructions/instructions.ts";
import { Outputs, readCutOutput } from "../agent/outputs.ts";
import { Toolbox } from "../agent/toolbox.ts";
import { Turns } from "../agent/turns.ts";
import { CodeModeError } from "../base/errors.ts";
import { ThreadCatalog } from "../cells/catalog/thread-catalog.ts";
import type { Cell } from "../cells/session/cell.ts";
import type { Generations } from "../cells/session/generations.ts";
import type { SavedStore } from "../cells/session/saved-store.ts";
import { CellSession } from "../cells/session/session.ts";
import type { ChangeSet } from "../changes/change-set.ts";
import { Gate } from "../gate/gate.ts";
import { CallHooks } from "../gate/hooks/call-hooks.ts";
import { GENERAL_AGENT } from "../gate/hooks/hook.ts";
import { Hooks } from "../gate/hooks/hooks.ts";
import { TurnHooks } from "../gate/hooks/turn-hooks.ts";
import type { Recorder } from "../journal/recorder.ts";
import type { ThreadScope } from "../journal/thread-scope.ts";
import { Policy } from "../policy/policy.ts";
import type { WorkspaceScope } from "../policy/workspace-scope.ts";
import type { CellId } from "../protocol/ids.ts";
import { plainLauncher } from "../sandbox/launch/plain-launcher.ts";
import { SeenFiles } from "../tools/edits/seen.ts";
import { ShellSessions } from "../tools/shell/sessions.ts";
import { openTools, type Tool } from "../tools/tool.ts";
import { Children, type Inherited } from "./agents/children.ts";
import { Reuse } from "./agents/reuse.ts";
import { ClientCells } from "./client-cells.ts";
import { Controls } from "./controls.ts";
import { Family } from "./family.ts";
import { Membership } from "./membership.ts";
import { ModelCalls } from "./model-calls.ts";
import { SandboxCheck } from "./sandbox-check.ts";

/** A thread that can be worked in, the person's or a child agent's. This is where its parts are made and connected. */
export class WritableThread {
  readonly turns: Turns;
  readonly controls: Controls;
  readonly clientCells: ClientCells;
  readonly family: Family;
  readonly #membership: Membership;
  readonly #hooks: Hooks;
  readonly #isChild: boolean;
  readonly #recorder: Recorder;
  readonly #session: CellSession;
  readonly #shellSessions: ShellSessions;
  readonly #tools: ReadonlyMap<string, Tool>;
  readonly #cellReports: CellReports;
  readonly #closing = new AbortController();

  constructor(
    app: AppScope,
    workspace: WorkspaceScope,
    thread: ThreadScope,
    store: SavedStore,
    generations: Generations,
    inherited?: Inherited,
  ) {
    const { link, buffers, binDir } = app;
    const { folder } = workspace;
    const { recorder, contents, settings } = thread;
    const family =
      inherited?.family ??
      new Family(app, workspace, thread, this.#closing.signal, () => ({ meter, toolbox, controls: this.controls }));
    const { undoStore, secrets, sandbox, grants, approvals, guardian } = family;
    const { mask } = secrets;
    const registry = inherited?.tools ?? app.tools;
    const skills = new ThreadSkills(workspace, thread, secrets, registry.ours);
    const instructions = new Instructions(workspace, thread, secrets, () => sandboxCheck.canRun(), skills);
    const outputs = new Outputs(thread);
    const seen = new SeenFiles({
      files: contents.seen,
      save: (path, file) => recorder.record({ type: "seen", path, file }),
      async hasStored(cellId) {
        await store.saved();
        return contents.values.values().some((value) => value.cellId === cellId);
      },
      isSiblingsWork: (path) => membership.isSiblingsWork(path),
    });
    const membership: Membership = new Membership(family, thread, seen);

    // The gate, which every tool call passes.
    const sandboxCheck: SandboxCheck = new SandboxCheck(app, workspace, thread, sandbox, this.#closing.signal);
    const meter: Meter = new Meter(thread, membership.budgetOf, family.requests);
    const policy = new Policy(workspace, grants, () => sandboxCheck.isAvailable(), undoStore, sandboxCheck.tmp);
    const launcher = plainLauncher(binDir);
    const hooks = new Hooks({
      workspace,
      thread,
      settings,
      session: {
        id: family.root.id,
        agent: thread.agent && { id: thread.id, type: thread.agent.name ?? GENERAL_AGENT },
      },
      policy,
      approvals: membership.asker,
      secrets,
      sandbox,
      hasSandbox: () => sandboxCheck.canRun(),
      plainLauncher: launcher,
      changes: membership.changeWatcher,
      notices: family.hookNotices,
      denied: family.deniedToHooks,
      stopWork: family.stopWork,
    });
    const turnHooks = new TurnHooks(hooks);
    const gate = new Gate({
      workspace,
      settings,
      events: recorder,
      buffers,
      seen,
      sourceOf: (cellId) => cellOf(cellId)?.item.source,
      policy,
      approvals: membership.asker,
      secrets,
      sandbox,
      tmp: sandboxCheck.tmp,
      plainLauncher: launcher,
      editJournal: membership.editJournal,
      changes: membership.changeWatcher,
      interceptors: [family.planted, instructions.editCheck, ...membership.interceptors],
      hooks: new CallHooks(hooks, buffers, sandboxCheck.tmp),
    });

    // The tools, and the cells that call them.
    const shellSessions = new ShellSessions(recorder, mask);
    const cellOf = (cellId: CellId | null): Cell | undefined =>
      session.running().find(({ item }) => item.cellId === cellId);
    const results = new Reuse(thread, family.results, cellOf);
    const agents = new Children(
      thread,
      { family, tools: registry },
      results,
      (...child) => new WritableThread(app, workspace, ...child),
    );
    const tools = openTools(registry.ours, {
      agents,
      modelCalls: new ModelCalls(thread, family, meter, results),
      skills,
      sessions: shellSessions,
      events: recorder,
      mask,
      readOutput: (id) => readCutOutput(contents, id, "whole"),
    });
    const catalog = new ThreadCatalog(registry, folder, tools, {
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
        recorder.notice(lostWork ? "warning" : "info", text, recorder.currentTurn, { generation });
        if (lostWork) recorder.note(text);
      },
      reportUnread: (cell) => cellReports.report(cell),
    });
    const cellReports: CellReports = new CellReports(recorder, session, outputs);

    // The model's turns, and what the person can do beside them.
    const directCalls = new DirectCalls(thread, gate, mask, outputs);
    const toolbox: Toolbox = new Toolbox(thread, { link, catalog, session, directCalls, outputs, instructions });
    const turns = new Turns(app, thread, {
      conversation: new Conversation(thread, instructions, meter, turnHooks),
      hooks: turnHooks,
      toolbox,
      session,
      shellSessions,
      cellReports,
      secrets,
      // A child's prompt is a model's, which may not call what is only for the person.
      commands: thread.agent ? undefined : new SlashCommands(workspace, app.customisationSources),
      began() {
        if (thread.agent) return;
        guardian.resetBreaker();
        void sandboxCheck.expectCommand();
        family.commands.turnBegan();
      },
      ended: () => (thread.agent ? undefined : family.commands.turnEnded()),
    });
    const controlled = { turns, session, shellSessions, cellReports, approvals, guardian, grants };

    this.controls = new Controls(recorder, controlled, this.#closing.signal);
    this.clientCells = new ClientCells(session, outputs, this.controls);
    this.turns = turns;
    this.family = family;
    this.#membership = membership;
    this.#hooks = hooks;
    this.#isChild = thread.agent !== undefined;
    this.#recorder = recorder;
    this.#session = session;
    this.#shellSessions = shellSessions;
    this.#tools = tools;
    this.#cellReports = cellReports;
  }

  get changes(): ChangeSet {
    return this.family.changes;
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
    await this.#hooks.stop();
    await this.#cellReports.written();
    const remedy = this.#isChild ? undefined : "continueTurn";
    if (turnId) recorder.notice("warning", `${why} That stopped this turn.`, turnId, { remedy });
    await this.#membership.leave();
  }
}
