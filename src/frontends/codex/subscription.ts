import { CodeModeError } from "../../base/errors.ts";
import { Mutex } from "../../base/mutex.ts";
import type { ModelResolver } from "../../models/model.ts";
import type { ListEvent } from "../../protocol/app/events.ts";
import { type AppNotification, type AppRequest, isThreadEvent } from "../../protocol/app/methods.ts";
import type { Settings } from "../../protocol/app/settings.ts";
import type { OpenedThread } from "../../protocol/app/thread-methods.ts";
import { type ThreadOptions, type ThreadSettings, threadSettings } from "../../protocol/app/thread-options.ts";
import type { Snapshot } from "../../protocol/app/thread.ts";
import type { ThreadId } from "../../protocol/ids.ts";
import { describeOptions, looserOf, pick } from "../../server/thread-options.ts";
import type { Client } from "./client.ts";
import { type Overrides, toOptions, toSettings } from "./overrides.ts";
import { Transcript } from "./event-translator.ts";

export interface AttachmentPorts {
  client: Client;
  settings: () => Settings;
  resolveModel: ModelResolver;
  announce(event: ListEvent): void;
}

/** One client's place in one thread: what it is told, in which order, and what it may change. */
export class Attachment {
  readonly #ports: AttachmentPorts;
  readonly #threadId: ThreadId;
  #transcript: Transcript | undefined;
  #cwd = "";
  #options: ThreadOptions = {};
  /** What the client takes the settings to be. It may send these with every turn, however stale they are. */
  #believed: ThreadOptions = {};
  #hasTurn = false;
  readonly #arrivals = new Mutex();
  #holds = 0;
  /** `seq` is that of the event that it tells. */
  #held: { tell: () => void; seq: number }[] = [];

  constructor(ports: AttachmentPorts, threadId: ThreadId) {
    this.#ports = ports;
    this.#threadId = threadId;
  }

  get isOpen(): boolean {
    return this.#transcript !== undefined;
  }

  get hasTurn(): boolean {
    return this.#hasTurn;
  }

  get cwd(): string {
    return this.#cwd;
  }

  get settings(): ThreadSettings {
    return threadSettings(this.#ports.settings(), this.#options);
  }

  /** Keeps the thread's notifications back until the answer to this request has been sent. */
  async answering<Result>(work: () => Promise<Result>): Promise<Result> {
    this.#holds++;
    try {
      return await work();
    } finally {
      setImmediate(() => {
        if (--this.#holds === 0) for (const { tell } of this.#held.splice(0)) tell();
      });
    }
  }

  /** Takes requests one by one, however long each takes to get ready. Opens the thread if the client has not. */
  inOrder<Result>(work: () => Promise<Result>): Promise<Result> {
    return this.#arrivals.run(async () => {
      if (!this.isOpen) this.open(await this.#ports.client.call("thread/resume", { threadId: this.#threadId }));
      return work();
    });
  }

  /** Starts again from a snapshot. Call it within `answering`, since events may have come ahead of it. */
  open(opened: OpenedThread): void {
    this.close();
    const transcript = (this.#transcript = new Transcript(this.#ports.client, opened));
    this.#cwd = opened.thread.cwd;
    this.#goOnFrom(opened.snapshot, () => transcript === this.#transcript && transcript.greet(opened));
  }

  close(): void {
    this.#transcript?.close();
    this.#transcript = undefined;
  }

  /** The settings, for an answer. */
  report(): object {
    // Plan mode is not in the stable answer, so a client may not know of it.
    this.#believed = { ...this.settings, plan: false };
    if (this.settings.plan) this.later(() => this.#tellSettings());
    return toSettings(this.settings, this.#cwd);
  }

  notify(notification: AppNotification): void {
    const { method, params } = notification;
    if (method === "thread/options/changed") this.#options = params.options;
    if (method === "turn/started" || method === "turn/completed") this.#hasTurn = method === "turn/started";
    // A thread that cannot be read says why at the client's next request.
    if (method === "thread/writer/changed") return void this.answering(() => this.#catchUp()).catch(() => {});
    if (!isThreadEvent(notification)) return this.later(() => this.#ports.announce(notification));
    const tell = (): void =>
      method === "thread/options/changed" ? this.#tellSettings() : this.#transcript?.apply(notification);
    this.later(tell, notification.params.seq);
  }

  later(tell: () => void, seq = Infinity): void {
    if (this.#holds > 0) this.#held.push({ tell, seq });
    else tell();
  }

  answered(id: AppRequest["id"], answer: unknown): boolean {
    return this.#transcript?.answered(id, answer) ?? false;
  }

  /** For what the client asks for outright. */
  async change(given: Overrides): Promise<void> {
    const options = toOptions(given, this.settings);
    await this.#configure(options);
    Object.assign(this.#believed, options);
  }

  /** For what comes with a turn, where only what the client has changed since it last spoke counts. */
  async changeIfNew(given: Overrides): Promise<void> {
    const options = toOptions(given, { ...this.settings, ...pick(this.#believed, (key) => key === "model") });
    const changed = pick(options, (key) => options[key] !== this.#believed[key]);
    await this.#configure(pick(changed, (key) => changed[key] !== this.settings[key]));
    Object.assign(this.#believed, changed);
  }

  /** For what comes with a resume, which may be the client's own defaults. It takes a model only by its full id. */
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

  /** No event tells what was recorded while the thread changed hands. */
  async #catchUp(): Promise<void> {
    const transcript = this.#transcript;
    if (!transcript) return;
    const { snapshot } = await this.#ports.client.call("thread/read", { threadId: this.#threadId });
    if (transcript === this.#transcript)
      this.#goOnFrom(snapshot, () => transcript === this.#transcript && transcript.catchUp(snapshot));
  }

  /** `tell` takes the place of the held events that the snapshot includes. */
  #goOnFrom(snapshot: Snapshot, tell: () => void): void {
    this.#options = snapshot.options;
    this.#hasTurn = snapshot.turns.some(({ status }) => status === "inProgress");
    this.#held = [{ tell, seq: Infinity }, ...this.#held.filter(({ seq }) => seq > snapshot.seq)];
  }

  async #configure(wanted: ThreadOptions): Promise<void> {
    // A thread that names no model follows the user's choice.
    const options = pick(wanted, (key) => key !== "model" || wanted.model !== this.settings.model);
    if (Object.keys(options).length === 0) return;
    if (options.model) await checkModel(options.model, this.#ports.resolveModel);
    const looser = looserOf(options, this.settings);
    const threadId = this.#threadId;
    await this.#ports.client.call("thread/configure", { threadId, options: { ...this.#options, ...options } });
    if (Object.keys(looser).length > 0)
      this.#warn(`This client has loosened the thread to ${describeOptions(looser)}.`);
  }

  #warn(message: string): void {
    this.later(() => this.#ports.client.warn(this.#threadId, message));
  }

  #tellSettings(): void {
    const shown = toSettings(this.settings, this.#cwd);
    this.#ports.client.tell("thread/settings/updated", { threadId: this.#threadId, threadSettings: shown });
  }
}

async function checkModel(model: string, resolve: ModelResolver): Promise<void> {
  await resolve(model).catch((error: Error) => {
    throw new CodeModeError("no_model", `The model was not changed. ${error.message}`);
  });
}
