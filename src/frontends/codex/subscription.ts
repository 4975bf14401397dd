import type { AppScope } from "../../agent/app-scope.ts";
import { CodeModeError } from "../../base/errors.ts";
import { Mutex } from "../../base/mutex.ts";
import type { ModelResolver } from "../../models/model.ts";
import type { ListEvent } from "../../protocol/app/events.ts";
import { type AppNotification, type AppRequest, isThreadEvent } from "../../protocol/app/methods.ts";
import type { OpenedThread } from "../../protocol/app/thread-methods.ts";
import { type ThreadOptions, type ThreadSettings, threadSettings } from "../../protocol/app/thread-options.ts";
import type { Snapshot } from "../../protocol/app/thread.ts";
import type { ThreadId } from "../../protocol/ids.ts";
import { describeOptions, looserOf, pick } from "../../server/thread-options.ts";
import type { CodexClient } from "./client.ts";
import { EventTranslator } from "./event-translator.ts";
import { type Overrides, toOptions, toSettings } from "./overrides.ts";

/** One Codex client's subscription to one thread. It orders the notifications, and applies the client's settings. */
export class ThreadSubscription {
  cwd = "";
  hasTurn = false;
  readonly #threadId: ThreadId;
  readonly #client: CodexClient;
  readonly #app: AppScope;
  readonly #announce: (event: ListEvent) => void;
  #translator: EventTranslator | undefined;
  #options: ThreadOptions = {};
  /** The settings as the client last knew them. It may send these with every turn, however stale they are. */
  #clientSettings: ThreadOptions = {};
  readonly #requestMutex = new Mutex();
  #holds = 0;
  /** Notifications that wait for a response to be sent, each with the number of its event. */
  #held: { send: () => void; seq: number }[] = [];

  constructor(threadId: ThreadId, client: CodexClient, app: AppScope, announce: (event: ListEvent) => void) {
    this.#threadId = threadId;
    this.#client = client;
    this.#app = app;
    this.#announce = announce;
  }

  get isOpen(): boolean {
    return this.#translator !== undefined;
  }

  get settings(): ThreadSettings {
    return threadSettings(this.#app.userSettings(), this.#options);
  }

  /** Keeps the thread's notifications back until the answer to this request has been sent. */
  async holdingNotifications<Result>(work: () => Promise<Result>): Promise<Result> {
    this.#holds++;
    try {
      return await work();
    } finally {
      setImmediate(() => {
        if (--this.#holds === 0) for (const { send } of this.#held.splice(0)) send();
      });
    }
  }

  /** Runs requests in their order of arrival, however long each takes. Opens the thread if the client has not. */
  inOrder<Result>(work: () => Promise<Result>): Promise<Result> {
    return this.#requestMutex.run(async () => {
      if (!this.isOpen) this.open(await this.#client.call("thread/resume", { threadId: this.#threadId }));
      return work();
    });
  }

  /** Restarts from a snapshot. Call it within `holdingNotifications`, since events may arrive before it. */
  open(opened: OpenedThread): void {
    this.close();
    const translator = (this.#translator = new EventTranslator(this.#client, opened));
    this.cwd = opened.thread.cwd;
    this.#continueFrom(opened.snapshot, () => translator === this.#translator && translator.sendInitialState(opened));
  }

  close(): void {
    this.#translator?.close();
    this.#translator = undefined;
  }

  /** The settings for a response, which the client knows from then on. */
  reportSettings(): object {
    // Codex's stable response has no plan mode, so that goes in a notification.
    this.#clientSettings = { ...this.settings, plan: false };
    if (this.settings.plan) this.afterResponse(() => this.#sendSettings());
    return toSettings(this.settings, this.cwd);
  }

  notify(notification: AppNotification): void {
    const { method, params } = notification;
    if (method === "thread/options/changed") this.#options = params.options;
    if (method === "turn/started" || method === "turn/completed") this.hasTurn = method === "turn/started";
    // If the thread cannot be read, the client gets the error at its next request.
    if (method === "thread/writer/changed")
      return void this.holdingNotifications(() => this.#catchUp()).catch(() => {});
    if (!isThreadEvent(notification)) return this.afterResponse(() => this.#announce(notification));
    const send = (): void =>
      method === "thread/options/changed" ? this.#sendSettings() : this.#translator?.apply(notification);
    this.afterResponse(send, notification.params.seq);
  }

  afterResponse(send: () => void, seq = Infinity): void {
    if (this.#holds > 0) this.#held.push({ send, seq });
    else send();
  }

  answered(id: AppRequest["id"], answer: unknown): boolean {
    return this.#translator?.answered(id, answer) ?? false;
  }

  /** Applies settings that the client asks for explicitly. */
  async change(given: Overrides): Promise<void> {
    const options = toOptions(given, this.settings);
    await this.#configure(options);
    Object.assign(this.#clientSettings, options);
  }

  /** Applies the settings sent with a turn, but only those that the client itself has changed. */
  async changeIfNew(given: Overrides): Promise<void> {
    const options = toOptions(given, { ...this.settings, ...pick(this.#clientSettings, (key) => key === "model") });
    const changed = pick(options, (key) => options[key] !== this.#clientSettings[key]);
    await this.#configure(pick(changed, (key) => changed[key] !== this.settings[key]));
    Object.assign(this.#clientSettings, changed);
  }

  /**
   * Applies the settings sent with a resume, unless they loosen the thread: they may be only the client's defaults. A
   * model is accepted only by its full id.
   */
  async tighten(given: Overrides): Promise<void> {
    const { settings } = this;
    const wanted = toOptions(given, settings);
    const options = pick(wanted, (key) => wanted[key] !== settings[key]);
    const looser = looserOf(options, settings);
    const refused = pick(options, (key) => key in looser || (key === "model" && options.model !== given.model));
    if (Object.keys(refused).length > 0)
      this.#warn(`The thread keeps its own settings. Resuming does not change it to ${describeOptions(refused)}.`);
    await this.#configure(pick(options, (key) => !(key in refused)));
  }

  /** Sends what was recorded while another process became the thread's writer, for which no events arrive. */
  async #catchUp(): Promise<void> {
    const translator = this.#translator;
    if (!translator) return;
    const { snapshot } = await this.#client.call("thread/read", { threadId: this.#threadId });
    if (translator === this.#translator)
      this.#continueFrom(snapshot, () => translator === this.#translator && translator.catchUp(snapshot));
  }

  /** Drops the held events that the snapshot includes, and queues `send` in their place. */
  #continueFrom(snapshot: Snapshot, send: () => void): void {
    this.#options = snapshot.options;
    this.hasTurn = snapshot.turns.some(({ status }) => status === "inProgress");
    this.#held = [{ send, seq: Infinity }, ...this.#held.filter(({ seq }) => seq > snapshot.seq)];
  }

  async #configure(wanted: ThreadOptions): Promise<void> {
    // A thread that names no model follows the user's choice.
    const options = pick(wanted, (key) => key !== "model" || wanted.model !== this.settings.model);
    if (Object.keys(options).length === 0) return;
    if (options.model) await checkModel(options.model, this.#app.resolveModel);
    const looser = looserOf(options, this.settings);
    const threadId = this.#threadId;
    await this.#client.call("thread/configure", { threadId, options: { ...this.#options, ...options } });
    if (Object.keys(looser).length > 0)
      this.#warn(`This client has loosened the thread to ${describeOptions(looser)}.`);
  }

  #warn(message: string): void {
    this.afterResponse(() => this.#client.warn(this.#threadId, message));
  }

  #sendSettings(): void {
    const shown = toSettings(this.settings, this.cwd);
    this.#client.notify("thread/settings/updated", { threadId: this.#threadId, threadSettings: shown });
  }
}

async function checkModel(model: string, resolve: ModelResolver): Promise<void> {
  await resolve(model).catch((error: Error) => {
    throw new CodeModeError("no_model", `The model was not changed. ${error.message}`);
  });
}
