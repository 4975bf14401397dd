import { randomUUID } from "node:crypto";
import { rmSync, writeFileSync } from "node:fs";
import { abortable } from "../base/abortable.ts";
import { attempt } from "../base/errors.ts";
import { Mutex } from "../base/mutex.ts";
import { PendingWork } from "../base/pending-work.ts";
import { formatNumber } from "../base/text.ts";
import type { ChangeWatcher, WatchedCall, WatchedCommand } from "../gate/watched-command.ts";
import type { CommandStep, EditedFile } from "../journal/change-records.ts";
import { addUpToNothing, totalLines } from "../journal/state/file-history.ts";
import type { ThreadScope } from "../journal/thread-scope.ts";
import type { CommandChanges, NotCovered, Origin } from "../protocol/app/changes.ts";
import type { ItemId } from "../protocol/ids.ts";
import type { CommandSteps } from "./command-steps.ts";
import { makeRoom } from "./making-room.ts";
import { commandMarkerIn, mayHaveUnseenChanges } from "./marker.ts";
import { kindOf } from "./review.ts";
import { agentOf } from "./shared-steps.ts";
import type { UndoStore } from "./undo-store.ts";
import type { Command } from "./workspace/attribution.ts";
import type { Progress } from "./workspace/copying.ts";
import type { Finding } from "./workspace/findings.ts";

const MAX_ON_CARD = 50;

/** A command from its start until its last process has ended. */
interface Running extends WatchedCall {
  steps: CommandStep[];
  notCovered: NotCovered[];
}

function cardOf({ origin, steps, notCovered }: Running): CommandChanges | undefined {
  const byPath = Map.groupBy(
    steps.flatMap((step) => step.files).filter(({ by }) => by?.includes(origin.itemId) ?? true),
    ({ path }) => path,
  );
  const changed = [...byPath.values()].filter((changes) => !addUpToNothing(changes));
  const gaps = new Map([...notCovered, ...steps.flatMap((step) => step.notCovered)].map((gap) => [gap.path, gap]));
  if (changed.length + gaps.size === 0) return undefined;
  const files = changed.slice(0, MAX_ON_CARD).map((changes) => {
    const [first, last] = [changes[0], changes.at(-1)] as [EditedFile, EditedFile];
    return { path: first.path, kind: kindOf(first, last), ...totalLines(changes) };
  });
  const shared = steps.some(({ origins, unattributed }) => unattributed || origins.length > 1);
  return { files, total: changed.length, shared, notCovered: [...gaps.values()].slice(0, MAX_ON_CARD) };
}

const progressText = ({ done, total }: Progress): string =>
  `Saving the workspace's files for undo: ${formatNumber(done)} of ${formatNumber(total)}`;

/** Has the workspace scanned before and after each of a thread's commands that can write. */
export class CommandWatch implements ChangeWatcher {
  readonly #thread: ThreadScope;
  readonly #undoStore: UndoStore;
  readonly #steps: CommandSteps;
  readonly #marker: string;
  /** A call and its hooks share an item, so there can be several for one. */
  readonly #running = new Set<Running>();
  readonly #recording = new Mutex();
  readonly #scans = new PendingWork();
  /** The latest command since the last sweep. */
  #last: WatchedCall | undefined;
  #settledAtMs = 0;
  /** A scan failed, so the next one may find more. */
  #isBehind = false;

  constructor(thread: ThreadScope, undoStore: UndoStore, steps: CommandSteps) {
    this.#thread = thread;
    this.#undoStore = undoStore;
    this.#steps = steps;
    this.#marker = commandMarkerIn(thread.recorder.view.folder);
  }

  /** The turn's full scan. It runs while the model thinks, so that the first command need not wait for it. */
  turnBegan(): void {
    if (this.#undoStore.workspace.isTrusted()) this.#undoStore.call("scanAll", undefined).catch(() => {});
  }

  turnEnded(): void {
    const last = this.#last;
    this.#last = undefined;
    if (!last) return;
    const command = { ...this.#commandOf(last, "background"), untilMs: this.#settledAtMs };
    void this.#collect(this.#undoStore.call("sweep", { id: randomUUID(), command }));
  }

  async watch(call: WatchedCall, signal: AbortSignal): Promise<WatchedCommand> {
    const running: Running = { ...call, steps: [], notCovered: this.#undoStore.uncoveredRoots };
    if (this.#running.size === 0) attempt(() => writeFileSync(this.#marker, "", { mode: 0o600 }));
    this.#running.add(running);
    this.#last = call;
    const started = this.#start(running, call.origin);
    let ended: Promise<void> | undefined;
    const watched: WatchedCommand = {
      changes: () => cardOf(running),
      runsOn: () => ended ?? started.then((settle) => settle(true)),
      ended: () =>
        (ended ??= this.#scans.add(started.then((settle) => settle(false)).finally(() => this.#forget(running)))),
    };
    await abortable(started, signal).catch((error: unknown) => {
      void watched.ended();
      throw error;
    });
    return watched;
  }

  async whileAwaited<Result>(command: string, origin: Origin, job: () => Promise<Result>): Promise<Result> {
    const running = [...this.#running].findLast(
      (each) => each.command === command && agentOf(each.origin) === agentOf(origin),
    );
    if (!running) return job();
    this.#last = running;
    const settle = await this.#start(running, { ...origin, itemId: running.origin.itemId });
    return job().finally(() => settle(false));
  }

  /** Journals what earlier scans found, so that it comes before the edit that is about to be journalled. */
  async catchUp(): Promise<void> {
    if (this.#running.size > 0) await this.#collect(this.#undoStore.call("findings", this.#thread.id));
  }

  /** Finds what the commands of a process that was killed had changed. */
  async recover(): Promise<void> {
    if (!mayHaveUnseenChanges(this.#thread.recorder.view.folder)) return;
    const undoStore = this.#undoStore;
    await this.#collect(undoStore.call("scanAll", undefined).then(() => undoStore.call("findings", this.#thread.id)));
    this.#forget(undefined);
  }

  /** Resolves once no scan of this thread's is running. */
  idle(): Promise<void> {
    return this.#scans.settled();
  }

  /** Saves the files as they are. The result then records what has changed as this call's work. Neither rejects. */
  async #start(running: Running, origin: Origin): Promise<(runsOn: boolean) => Promise<void>> {
    const [undoStore, id, threadId] = [this.#undoStore, randomUUID(), this.#thread.id];
    const failed = (error: unknown): void => void running.notCovered.push(undoStore.failure(error));
    try {
      const command = this.#commandOf({ ...running, origin }, "awaited");
      await makeRoom(undoStore, this.#thread.recorder);
      await undoStore.call("startCommand", { id, command }, (progress) => running.showProgress(progressText(progress)));
    } catch (error) {
      failed(error);
    }
    const unseen = [...running.notCovered];
    return async (runsOn) => {
      this.#settledAtMs = Date.now();
      if (unseen.length > 0) this.#recordUnseen(origin, unseen.splice(0));
      await this.#collect(undoStore.call("settleCommand", { id, threadId, runsOn }), failed);
    };
  }

  /** Journals the folders that could not be scanned, so that the review names them as not covered. */
  #recordUnseen(origin: Origin, notCovered: NotCovered[]): void {
    const step = {
      id: randomUUID() as ItemId,
      origins: [origin],
      unattributed: true,
      heads: {},
      files: [],
      notCovered,
    };
    this.#thread.recorder.record({ type: "commandStep", ...step });
  }

  #commandOf({ origin, opened }: WatchedCall, state: Command["state"]): Command {
    return { state, threadId: this.#thread.id, origin, roots: this.#undoStore.roots, opened };
  }

  #collect(scan: Promise<Finding[]>, failed?: (error: unknown) => void): Promise<void> {
    const record = async (findings: Finding[]): Promise<void> => {
      const commands = new Map(this.#running.values().map(({ origin, command }) => [origin.itemId, command]));
      for (const step of await this.#steps.record(findings, commands))
        for (const { origin, steps } of this.#running)
          if (step.origins.some(({ itemId }) => itemId === origin.itemId)) steps.push(step);
      this.#isBehind = false;
    };
    const recorded = scan.then((findings) => this.#recording.run(() => record(findings)));
    return this.#scans.add(
      recorded.catch((error: unknown) => {
        this.#isBehind = true;
        failed?.(error);
      }),
    );
  }

  #forget(running: Running | undefined): void {
    if (running) this.#running.delete(running);
    const isSaved = !this.#isBehind && !this.#thread.recorder.hasUnsaved;
    if (this.#running.size === 0 && isSaved) attempt(() => rmSync(this.#marker, { force: true }));
  }
}
