import { setImmediate } from "node:timers/promises";
import { CellReports } from "../agent/cell-reports.ts";
import { Conversation } from "../agent/context/conversation.ts";
import { metered } from "../agent/context/meter.ts";
import { Instructions } from "../agent/instructions/instructions.ts";
import { Outputs } from "../agent/outputs.ts";
import { Toolbox } from "../agent/toolbox.ts";
import type { Limiter } from "../base/limiter.ts";
import type { Log } from "../base/log.ts";
import type { ToolRegistry } from "../cells/catalog/tool-registry.ts";
import type { HostLink } from "../cells/hosts/link.ts";
import { CellSession } from "../cells/session/session.ts";
import { ChangeSet } from "../changes/change-set.ts";
import { UnsavedEdits } from "../changes/unsaved-edits.ts";
import { assembleGate, type GateParts } from "../gate/gate-parts.ts";
import { Blobs } from "../journal/blobs.ts";
import type { Recorder } from "../journal/recorder.ts";
import type { Listing } from "../journal/state/listing.ts";
import type { ModelResolver } from "../models/model.ts";
import { otherRoots } from "../policy/roots.ts";
import { loadParser } from "../policy/script/syntax.ts";
import type { Settings } from "../protocol/app/settings.ts";
import type { ThreadSettings } from "../protocol/app/thread-options.ts";
import type { TurnId } from "../protocol/ids.ts";
import type { SandboxStatus } from "../sandbox/status.ts";
import type { Buffers } from "../tools/edits/buffers.ts";
import { ThreadStore } from "./thread-store.ts";

/** What all threads of an owner share. */
export interface SharedPorts {
  link: HostLink;
  catalogs: ToolRegistry;
  sandboxStatus: SandboxStatus;
  turnSlots: Limiter;
  binDir: string;
  /** More for the sandbox to hide, such as the editor's own data. */
  hidden: readonly string[];
  /** Absent in a terminal. */
  buffers?: Buffers | undefined;
  /** Every root folder of the editor's workspace. */
  workspaceFolders?: (() => readonly string[]) | undefined;
  settings: () => Settings;
  isTrusted: () => boolean;
  resolveModel: ModelResolver;
  log: Log;
}

interface OwnPorts {
  summary: Pick<Listing, "id" | "cwd">;
  /** `CODE_MODE_HOME`, with symbolic links resolved. */
  home: string;
  folder: string;
  recorder: Recorder;
  currentTurn: () => TurnId | null;
  guardianTripped: () => void;
}

export interface ThreadParts extends GateParts {
  changes: ChangeSet;
  store: ThreadStore;
  session: CellSession;
  toolbox: Toolbox;
  outputs: Outputs;
  cellReports: CellReports;
  conversation: Conversation;
  settings(): ThreadSettings;
  /** A turn has begun, so a command is likely soon. */
  expectCommand(): Promise<void>;
}

/** Connects one thread's store, gate, session and tools to its recorder. */
export function assembleThread(shared: SharedPorts, own: OwnPorts): ThreadParts {
  const { link } = shared;
  const { summary, recorder, currentTurn } = own;
  const { data } = recorder;
  const workspace = summary.cwd;
  const note = (text: string): void => recorder.note(text);
  const settings = (): ThreadSettings => ({ ...shared.settings(), ...data.state.options });
  const catalog = shared.catalogs.forThread(workspace, note, {
    recall: () => data.history.told,
    remember: (told) => recorder.record({ type: "told", told }),
  });
  const announce = (text: string, generation?: number): void => {
    recorder.notice("warning", text, currentTurn(), { generation });
    note(text);
  };

  let toldOfNoSandbox = false;
  async function hasSandbox(): Promise<boolean> {
    const status = await shared.sandboxStatus.current();
    if (status.available || toldOfNoSandbox) return status.available;
    toldOfNoSandbox = true;
    const text = `No sandbox can run here. ${status.why} Until then, commands ask first, unless a rule allows them or they only read.`;
    recorder.notice("warning", text, currentTurn(), status.fix && { remedy: "setUpSandbox" });
    return false;
  }

  const changes = new ChangeSet({ recorder, folder: own.folder, cwd: workspace, buffers: shared.buffers });
  const unsaved = new UnsavedEdits(recorder, workspace, shared.buffers);
  const outputs = new Outputs({ recorder, blobs: new Blobs(own.folder), settings });
  const gateParts = assembleGate({
    ...shared,
    settings,
    workspace,
    home: own.home,
    events: recorder,
    hasSandbox,
    readOutput: (id) => outputs.read(id, "whole"),
    roots: otherRoots(workspace, shared.workspaceFolders),
    journalFor: (edit) => changes.log.journalFor(edit),
    beforeCommand: (asking, signal) => unsaved.beforeCommand(asking, signal),
    ofThread: data.grants,
    record: (grant) => recorder.record({ type: "grant", grant }),
    guardian: {
      async model() {
        const model = await shared.resolveModel(settings()["approvals.guardianModel"].trim() || settings().model);
        return metered(model, recorder, currentTurn());
      },
      cacheKey: `guardian-${summary.id}`,
      context: () => ({ messages: data.history.messages, workspace, settings: settings() }),
      tools: () => toolbox.inspectionTools(),
      inspect: (call, signal) => toolbox.inspect(call, currentTurn(), signal),
      tripped: own.guardianTripped,
    },
  });
  const { gate } = gateParts;
  const store = new ThreadStore(recorder, own.folder, announce);
  const restoresStore = (): boolean => settings()["store.restore"];
  const session = new CellSession(data.state.session, {
    link,
    catalog,
    gate,
    events: recorder,
    store,
    restoresStore,
    announce,
    reportUnread: (cell) => cellReports.report(cell),
  });
  const cellReports: CellReports = new CellReports({ recorder, session, outputs });
  const instructions = new Instructions({
    ...shared,
    settings,
    cwd: workspace,
    home: own.home,
    recorder,
    learnSecrets: () => gate.learnSecrets(),
    mask: (text) => gate.mask(text),
  });
  const toolbox: Toolbox = new Toolbox({ catalog, link, session, gate, recorder, outputs, instructions, settings });
  const conversation = new Conversation({
    threadId: summary.id,
    recorder,
    settings,
    instructions: (hasCells, signal) => instructions.current(hasCells, signal),
  });

  /** The process's first command takes ten times as long as the rest, unless its needs are met while the model thinks. */
  async function expectCommand(): Promise<void> {
    await setImmediate();
    if (shared.sandboxStatus.wasAsked || !shared.isTrusted() || settings().sandbox === "danger-full-access") return;
    if ((await shared.sandboxStatus.current()).available) await gateParts.sandbox.warmUp();
    // If it fails, the command tries again, and says why.
    await loadParser(shared.binDir).catch(() => {});
  }
  return {
    ...gateParts,
    expectCommand,
    changes,
    store,
    session,
    toolbox,
    outputs,
    cellReports,
    conversation,
    settings,
  };
}
