import type { AppScope } from "../agent/app-scope.ts";
import type { Generations } from "../cells/session/generations.ts";
import { type FileNamer, fileNamer } from "../changes/file-names.ts";
import { mayHaveUnseenChanges } from "../changes/marker.ts";
import { secretsOf } from "../gate/secrets/secrets.ts";
import { Recorder } from "../journal/recorder.ts";
import type { ThreadScope } from "../journal/thread-scope.ts";
import type { JournalWriter } from "../journal/writer.ts";
import { type ThreadSettings, threadSettings } from "../protocol/app/thread-options.ts";
import { abandonedLeases } from "../sandbox/planted/lease.ts";
import { OpenThread, type ThreadListener } from "./open-thread.ts";
import { type RecoveryCause, closeOpenWork, reportDamage } from "./recovery.ts";
import { ThreadStore } from "./thread-store.ts";
import { WritableThread } from "./writable-thread.ts";

/**
 * A thread whose lock this process holds. It can be shown, renamed and recovered after a crash without reading all of
 * its journal. Anything more needs the `WritableThread` that `load` gives.
 */
export class LockedThread extends OpenThread {
  readonly isWriter = true;
  readonly #app: AppScope;
  readonly #writer: JournalWriter;
  readonly #recorder: Recorder;
  readonly #store: ThreadStore;
  readonly #generations: Generations;
  readonly #stopShowingHost: () => void;
  #loading: Promise<WritableThread> | undefined;
  /** Outlives a failed load, since a thread's parts must be made only once, and closed. */
  #made: WritableThread | undefined;
  #writable: WritableThread | undefined;

  constructor(app: AppScope, writer: JournalWriter, listener: ThreadListener, isEphemeral: boolean) {
    super(writer.view, listener, isEphemeral);
    this.#app = app;
    this.#writer = writer;
    this.#recorder = new Recorder(writer, (events) => this.publish(events));
    this.#store = new ThreadStore(this.#recorder);
    this.#generations = this.#store.generations(this.#settings);
    this.#generations.showHost(app.link.status);
    this.#stopShowingHost = app.link.onChange(() => this.#generations.showHost(app.link.status));
  }

  /** Undefined until `load` has finished. Nothing can be running in the thread before that. */
  get writable(): WritableThread | undefined {
    return this.#writable;
  }

  get isDisplaced(): boolean {
    return this.#writer.isDisplaced;
  }

  get isIdle(): boolean {
    return !this.#writable?.isBusy && (!this.#recorder.hasUnsaved || this.isDisplaced);
  }

  get isSavedWithNoSession(): boolean {
    return !this.#writable?.hasTurnOrSession && !this.view.isEmpty && !this.isEphemeral;
  }

  protected get isRunning(): boolean {
    return this.#writable?.isRunning ?? false;
  }

  protected get isAsking(): boolean {
    return this.view.state.approvals.size > 0;
  }

  flush(): void {
    this.#recorder.flush();
  }

  /** Throws `journal_failed` if records are waiting that cannot be written. */
  save(): void {
    if (!this.view.isEmpty) this.#recorder.save();
    this.flush();
  }

  get fileNamer(): FileNamer {
    const workspace = this.#app.workspaceAt(this.view.listing.cwd);
    return fileNamer(workspace.folder, secretsOf(workspace, this.#app.undoStores.of(workspace)));
  }

  /** Reads the rest of the journal, once, and settles any edit that a crash cut short. A failure is not remembered. */
  load(): Promise<WritableThread> {
    return (this.#loading ??= this.#load().finally(() => {
      if (!this.#writable) this.#loading = undefined;
    }));
  }

  /** Picks up where the process that last wrote this thread left off. Nothing is run again. */
  async recover(cause: RecoveryCause): Promise<void> {
    const { state, recovery } = this.view;
    const recorder = this.#recorder;
    reportDamage(recorder);
    // Loading can raise a new question.
    const questions = [...state.approvals.values()];
    if (recovery.openEdits.length > 0 || mayHaveUnseenChanges(this.view.folder)) await this.load();
    const losesCells = state.entries.values().some(({ done, item }) => !done && item.type === "cell");
    closeOpenWork(recorder, cause, questions);
    // Loading sets aside what the killed commands planted.
    const { boundaries } = this.#app.workspaceAt(this.view.listing.cwd);
    if (abandonedLeases(boundaries.home, boundaries.workspace).length > 0) await this.load();
    // If no cell ran in this generation, it can be used again.
    if (recovery.usedGeneration < state.session.generation) return;

    // The session of its last cells ended with the process that held it.
    const { text: consequences, brief, lostValues } = this.#generations.advance(cause.storeWriters);
    const lostWork = losesCells || lostValues;
    const text = `${cause.newGenerationReason}. ${lostWork ? consequences : brief}`.trimEnd();
    recorder.notice("info", text, null, { generation: state.session.generation });
    if (lostWork) recorder.note(text);
    await this.#store.saved();
  }

  /** Throws `journal_failed` if the change cannot be saved. A thread that is still empty keeps it for later. */
  relabel(change: { type: "named"; name: string } | { type: "archived"; archived: boolean }): void {
    this.#recorder.record(change);
    this.save();
  }

  /** Ends whatever runs, records that, and frees the thread for another process. */
  async close(why: string): Promise<void> {
    this.#stopShowingHost();
    try {
      await this.#loading?.catch(() => {});
      await this.#made?.close(why);
      await this.#store.saved();
    } finally {
      this.#recorder.close();
      await this.#writer.close();
    }
  }

  readonly #settings = (): ThreadSettings => threadSettings(this.#app.userSettings(), this.view.state.options);

  async #load(): Promise<WritableThread> {
    const contents = await this.view.contents();
    const scope: ThreadScope = { id: this.id, recorder: this.#recorder, contents, settings: this.#settings };
    const workspace = this.#app.workspaceAt(this.view.listing.cwd);
    const writable = (this.#made ??= new WritableThread(this.#app, workspace, scope, this.#store, this.#generations));
    await writable.family.recoverChanges();
    reportDamage(this.#recorder);
    return (this.#writable = writable);
  }
}
