import { randomUUID } from "node:crypto";
import { NEVER_ABORTED } from "../base/abortable.ts";
import { CodeModeError, failureOf, messageOf } from "../base/errors.ts";
import { Mutex } from "../base/mutex.ts";
import { clip } from "../base/text.ts";
import type { CellSession } from "../cells/session/session.ts";
import type { TurnHooks } from "../gate/hooks/turn-hooks.ts";
import type { Secrets } from "../gate/secrets/secrets.ts";
import type { ThreadScope } from "../journal/thread-scope.ts";
import type { Model } from "../models/model.ts";
import { compileSchema } from "../models/schemas/json-schema.ts";
import { typedIn } from "../protocol/app/attachments.ts";
import type { Turn } from "../protocol/app/thread.ts";
import type { UserContent } from "../protocol/content.ts";
import type { CellId, ItemId, TurnId } from "../protocol/ids.ts";
import { acceptedImage, IMAGE_RULE } from "../tools/files/images.ts";
import type { ShellSessions } from "../tools/shell/sessions.ts";
import type { AppScope } from "./app-scope.ts";
import type { CellReports } from "./cell-reports.ts";
import type { Conversation } from "./context/conversation.ts";
import type { SlashCommands } from "./customisations/slash-commands.ts";
import { runShapedTurn } from "./shaped-turn.ts";
import { Steering } from "./steering.ts";
import type { Toolbox } from "./toolbox.ts";
import { compactNow, runTurn, type TurnContext } from "./turn.ts";
import { unfinishedWork } from "./unfinished.ts";

interface TurnParts {
  conversation: Conversation;
  toolbox: Toolbox;
  session: CellSession;
  shellSessions: ShellSessions;
  cellReports: CellReports;
  secrets: Secrets;
  commands: SlashCommands | undefined;
  hooks: TurnHooks;
  /** Called as each turn begins. */
  began(): void;
  ended(): void;
}

interface RunningTurn {
  id: TurnId;
  steering: Steering;
  stop: AbortController;
  ended: Promise<void>;
  /** False once it is ending, when a message would never be read. */
  takesMessages: boolean;
}

type Work = (context: TurnContext, signal: AbortSignal) => Promise<unknown>;

/** A thread's turns, one at a time: how each starts, is steered and ends. */
export class Turns {
  readonly #app: AppScope;
  readonly #thread: ThreadScope;
  readonly #parts: TurnParts;
  #running: RunningTurn | undefined;
  #closedBy: CodeModeError | undefined;
  /** Messages are taken in the order that they came, however long each takes to get ready. */
  readonly #arrivals = new Mutex();

  constructor(app: AppScope, thread: ThreadScope, parts: TurnParts) {
    this.#app = app;
    this.#thread = thread;
    this.#parts = parts;
  }

  get currentId(): TurnId | null {
    return this.#running?.id ?? null;
  }

  /** A message has come, and has been neither accepted nor refused yet. */
  get hasPendingMessage(): boolean {
    return !this.#arrivals.isFree;
  }

  /** During a turn, the message steers that one. */
  start(input: UserContent[], outputSchema?: object | null): Promise<Turn> {
    return this.#arrivals.run(async () => {
      const schema = outputSchema && (await compileSchema(outputSchema));
      const [content, model] = await Promise.all([this.#admit(input), this.#model()]);
      await this.#screen(content);
      if (this.#running?.takesMessages === false) await this.#running.ended;
      if (this.#running && schema)
        throw new CodeModeError("conflict", "A turn is running, and cannot be given a schema. Wait for it to end.");
      if (this.#running) return this.#queue(this.#running, content);
      const work: Work = schema ? (context, signal) => runShapedTurn(schema, context, signal) : runTurn;
      return this.#begin(model, work, ({ steering, hooks }) => steering.open(content, hooks.screensMessages));
    });
  }

  steer(turnId: TurnId, input: UserContent[]): Promise<Turn> {
    return this.#arrivals.run(async () => {
      const content = await this.#admit(input);
      await this.#screen(content);
      if (this.#running?.id === turnId && this.#running.takesMessages) return this.#queue(this.#running, content);
      throw new CodeModeError("conflict", "That turn has ended, so the message was not sent. Send it as a new turn.");
    });
  }

  compact(): Promise<Turn> {
    return this.#arrivals.run(async () => {
      const model = await this.#model();
      if (this.#running) throw new CodeModeError("conflict", "A turn is running. Wait for it to end, or stop it.");
      return this.#begin(model, compactNow);
    });
  }

  /** Takes up the last turn's work where it stopped. The model is given only the messages that it has not had. */
  retry(turnId: TurnId): Promise<Turn> {
    return this.#arrivals.run(async () => {
      const model = await this.#model();
      const { compacts, unsent } = unfinishedWork(this.#thread.recorder.state, turnId);
      return this.#begin(model, compacts ? compactNow : runTurn, ({ turnId, recorder, steering }) => {
        const id = randomUUID() as ItemId;
        const item = { type: "notice", id, level: "info", text: "Tried again.", opensTurn: true } as const;
        recorder.emit({ method: "item/completed", params: { turnId, item } });
        for (const content of unsent) steering.queue(content);
      });
    });
  }

  /** The turn, once it has ended. */
  async outcome(turnId: TurnId): Promise<Turn> {
    if (this.#running?.id === turnId) await this.#running.ended;
    return this.#turn(turnId);
  }

  handBack(turnId: TurnId): void {
    if (this.#running?.id === turnId) this.#running.steering.handBack();
  }

  resend(turnId: TurnId): void {
    if (this.#running?.id === turnId) this.#parts.conversation.silence.resend();
  }

  /** Resolves once the turn, the cells that go with it and the processes that it started have ended. */
  async interrupt(turnId: TurnId | null = this.currentId, why = "The user interrupted the turn."): Promise<void> {
    const { session, shellSessions } = this.#parts;
    const turn = this.#running;
    if (turn?.id !== turnId) return;
    const running = session.running();
    const terminates = this.#thread.settings()["interrupt.terminatesCells"];
    const spared = new Set<CellId | null>(terminates ? [] : running.map((cell) => cell.item.cellId));
    const terminations = terminates ? running.map((cell) => cell.terminate(why)) : [];
    const stopped = shellSessions.stop(({ origin }) => origin.turnId === turnId && !spared.has(origin.cellId), why);
    turn.takesMessages = false;
    turn.stop.abort(new CodeModeError("cancelled", why));
    const told = stopped.then((commands) => {
      for (const command of commands)
        this.#thread.recorder.note(
          `The interrupt stopped the background process ${JSON.stringify(clip(command, 200))}.`,
        );
    });
    await Promise.all([turn.ended, told, this.#parts.hooks.stop(), ...terminations]);
  }

  /** Ends the turn, and starts no other. */
  async close(cause: CodeModeError): Promise<void> {
    this.#closedBy = cause;
    this.#running?.stop.abort(cause);
    await this.#running?.ended;
  }

  async #model(): Promise<Model> {
    const model = await this.#app.resolveModel(this.#thread.settings().model);
    return this.#thread.agent?.limited(model) ?? model;
  }

  /** What the person typed, if anything, comes first. Other text is from the workspace, and may hold its secrets. */
  async #admit(given: UserContent[]): Promise<UserContent[]> {
    const { secrets, commands } = this.#parts;
    const input = (await commands?.expand(given, NEVER_ABORTED)) ?? given;
    if (input.every((piece) => piece.type === "text" && piece.text.trim() === ""))
      throw new CodeModeError("invalid_input", "The message is empty.");
    const accepted = input.flatMap<UserContent>((piece) =>
      piece.type === "image" ? (acceptedImage(piece) ?? []) : piece,
    );
    if (accepted.length < input.length)
      throw new CodeModeError("invalid_input", `The message was not sent: an image must be ${IMAGE_RULE}.`);
    const typed = typedIn(accepted);
    if (accepted.some((piece) => piece !== typed)) await secrets.prepare();
    return accepted.map((piece) =>
      piece !== typed && piece.type === "text" ? { ...piece, text: secrets.mask.apply(piece.text) } : piece,
    );
  }

  /** Throws if a hook blocks a message for the running turn. One that begins a turn is screened in that turn. */
  async #screen(content: UserContent[]): Promise<void> {
    const turn = this.#running;
    if (turn?.takesMessages) await this.#parts.hooks.screen(turn.id, content, turn.stop.signal);
  }

  #queue({ id, steering }: RunningTurn, content: UserContent[]): Turn {
    const { recorder } = this.#thread;
    recorder.save();
    steering.queue(content);
    recorder.save();
    return this.#turn(id);
  }

  #begin(model: Model, work: Work, open?: (context: TurnContext) => void): Turn {
    const { cellReports, conversation, toolbox, hooks } = this.#parts;
    const { recorder } = this.#thread;
    if (this.#closedBy) throw this.#closedBy;
    recorder.save();
    const turnId = randomUUID() as TurnId;
    const [steering, stop] = [new Steering(this.#thread, turnId), new AbortController()];
    const context = { turnId, model, steering, conversation, recorder, toolbox, hooks };
    const turn: Turn = {
      id: turnId,
      status: "inProgress",
      error: null,
      startedAtMs: Date.now(),
      ...(work === compactNow && { compacts: true }),
    };
    recorder.emit({ method: "turn/started", params: { turn } });
    hooks.reload();
    open?.(context);
    this.#parts.began();

    const ended = this.#run(work, context, stop.signal).then(async (outcome) => {
      running.takesMessages = false;
      await cellReports.turnEnded();
      steering.returnQueued();
      this.#running = undefined;
      recorder.emit({ method: "turn/completed", params: { turn: { ...this.#turn(turnId), ...outcome } } });
      recorder.flush();
      this.#parts.ended();
    });
    const running: RunningTurn = (this.#running = { id: turnId, steering, stop, ended, takesMessages: true });
    // If the disk is full this throws, so the message is not acknowledged, and its turn fails before any model request.
    recorder.save();
    return this.#turn(turnId);
  }

  async #run(work: Work, context: TurnContext, signal: AbortSignal): Promise<Pick<Turn, "status" | "error">> {
    const { turnSlots, log } = this.#app;
    const { recorder } = this.#thread;
    // A child works within its root's slot. If it waited for one of its own, parents could fill them all and hang.
    const isChild = this.#thread.agent !== undefined;
    const why = "Many turns are running, so this one waits for one to end.";
    if (turnSlots.isFull && !isChild) recorder.notice("info", why, context.turnId, { wait: { why } });
    const { turnId, hooks, steering } = context;
    const unscreened = steering.queued;
    const job = (): Promise<unknown> => hooks.open(turnId, unscreened, signal).then(() => work(context, signal));
    try {
      await (isChild ? job() : turnSlots.run(job, signal));
      return { status: "completed", error: null };
    } catch (error) {
      if (signal.aborted) {
        recorder.note(messageOf(signal.reason));
        return { status: "interrupted", error: null };
      }
      log.error(`A turn failed: ${messageOf(error)}`);
      return { status: "failed", error: failureOf(error) };
    }
  }

  #turn(id: TurnId): Turn {
    return this.#thread.recorder.state.turns.get(id) as Turn;
  }
}
