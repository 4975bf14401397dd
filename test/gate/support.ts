// A gate on its own, with real policy and approvals. Its launchers start nothing, and its events go to a list.
import { mkdirSync, writeFileSync } from "node:fs";
import path from "node:path";
import { setImmediate } from "node:timers/promises";
import { Approvals } from "../../src/gate/approvals/approvals.ts";
import { Gate } from "../../src/gate/gate.ts";
import type { Interceptor } from "../../src/gate/interceptors.ts";
import { secretsOf } from "../../src/gate/secrets/secrets.ts";
import { Grants } from "../../src/policy/grants.ts";
import { Policy } from "../../src/policy/policy.ts";
import { WorkspaceScope } from "../../src/policy/workspace-scope.ts";
import type { Approval, Decision } from "../../src/protocol/app/approvals.ts";
import type { EventSink } from "../../src/protocol/app/events.ts";
import { Settings } from "../../src/protocol/app/settings.ts";
import { type ThreadOptions, threadSettings } from "../../src/protocol/app/thread-options.ts";
import type { Launcher } from "../../src/sandbox/launch/launcher.ts";
import type { ThreadSandbox } from "../../src/sandbox/sandbox.ts";
import type { EditJournal } from "../../src/tools/edits/commit.ts";
import { SeenFiles } from "../../src/tools/edits/seen.ts";
import type { PlannedCall } from "../../src/tools/planned-call.ts";
import { PARSER_BIN, toolWithPlan } from "../support/memory-owner.ts";
import { scratchFolders } from "../support/owner.ts";

export type Kind = PlannedCall["kind"];
type Run = (...args: any[]) => unknown;

/** A plan of each kind that the usual settings allow with no question. */
function planOf(kind: Kind, cwd: string, run: Run) {
  const file = path.join(cwd, "a");
  const shell = { argv: ["/bin/bash", "-c", "make"] };
  const ofKind = {
    internal: {},
    read: { action: { kind: "read", path: file } },
    write: { action: { kind: "write", paths: [file] }, preview: async () => [] },
    readThenWrite: { action: { kind: "read", path: file } },
    command: { action: { kind: "command", command: "make", cwd, unconfined: false }, shell },
    input: { action: { kind: "input", text: "y\n", command: "make", unconfined: false }, shell },
    fetch: {},
    tool: {
      action: { kind: "tool", server: "tracker", tool: "label", input: "{}" },
      permission: { approval: "allow", why: "Its entry allows it.", readOnly: false, identity: "first" },
    },
  } satisfies Record<Kind, object>;
  // A real call takes time, and the gate must wait for it.
  const runLater = (...args: unknown[]) => setImmediate().then(() => run(...args));
  return { kind, subject: kind, ...ofKind[kind], run: runLater } as PlannedCall;
}

export function openGate(options: ThreadOptions = {}) {
  const { home, cwd } = scratchFolders();
  const state = {
    options,
    isTrusted: true,
    /** The person's answer to every question. */
    answer: "accept" as Decision,
    /** Set to make the journal fail. */
    saveError: undefined as Error | undefined,
  };
  /** What has happened, in order. Tests add their own steps. */
  const steps: string[] = [];
  const questions: Approval[] = [];
  const interceptors: Interceptor[] = [];

  const events: EventSink = {
    emit(event) {
      if (event.method !== "approval/requested") return;
      steps.push("asked");
      questions.push(event.params.approval);
      void approvals.answer(event.params.approval.requestId, state.answer);
    },
    save() {
      if (state.saveError) throw state.saveError;
    },
  };
  const launcher = (where: string): Launcher => ({
    async launch() {
      steps.push(`launched ${where}`);
      return { exited: Promise.resolve(0), gone: Promise.resolve(), lingers: () => false, write() {}, async stop() {} };
    },
  });

  const workspace = new WorkspaceScope(cwd, { home, binDir: PARSER_BIN, hidden: [], isTrusted: () => state.isTrusted });
  const secrets = secretsOf(workspace, {
    isStarted: false,
    roots: [],
    findFiles: async () => ({ files: [], unindexed: [cwd] }),
  });
  const grants = new Grants(workspace.boundaries, new Map(), () => {});
  const approvals = new Approvals(events, secrets.mask, workspace.rules, grants, () => undefined);
  const gate = new Gate({
    workspace,
    settings: () => threadSettings(Settings.parse({}), state.options),
    events,
    buffers: undefined,
    seen: new SeenFiles({ files: new Map(), save() {}, hasStored: async () => false }),
    sourceOf: () => undefined,
    policy: new Policy(workspace, grants, async () => true, {
      whyNotCovered: async () => undefined,
      whyOnlyStaged: async () => undefined,
    }),
    approvals,
    secrets,
    sandbox: { launcher, tmp() {}, async connect() {} } as unknown as ThreadSandbox,
    plainLauncher: launcher("with no sandbox"),
    editJournal: () => ({}) as EditJournal,
    changes: {
      watch: async () => ({ runsOn: async () => {}, ended: async () => {}, changes: () => undefined }),
      whileAwaited: (_command, _origin, job) => job(),
    },
    interceptors,
  });
  const plan = (kind: Kind, run: Run = () => steps.push("ran")) => planOf(kind, cwd, run);

  return {
    cwd,
    state,
    steps,
    questions,
    interceptors,
    plan,
    writeRules(text: string) {
      mkdirSync(path.join(home, "rules"), { recursive: true });
      writeFileSync(path.join(home, "rules/default.rules"), text);
    },
    /** Takes a call through the gate. Gives its result and its final item. */
    async call(planned: Kind | PlannedCall, { isInspection = false, signal = new AbortController().signal } = {}) {
      const tool = toolWithPlan("probe", () => (typeof planned === "string" ? plan(planned) : planned));
      const [origin, observer] = [
        { turnId: null, cellId: null },
        { asking() {}, printed() {} },
      ];
      const { record, ...result } = await gate.call({ tool, inputJson: "{}", origin, observer, isInspection }, signal);
      return { output: undefined, error: undefined, ...result, item: record.item };
    },
  };
}
