import { randomInt } from "node:crypto";
import { CodeModeError } from "../../base/errors.ts";
import { Limiter } from "../../base/limiter.ts";
import type { Mask } from "../../base/mask.ts";
import { clip } from "../../base/text.ts";
import type { EventSink } from "../../protocol/app/events.ts";
import type { CommandEffects } from "../planned-call.ts";
import type { CallOrigin } from "../tool.ts";
import { type ShellCommand, ShellSession } from "./session.ts";

const MAX_BACKGROUND = 64;
/** A quarter of what all threads share, so that one with slow commands holds up no other. */
const MAX_AWAITED = 64;
/** How many commands that ended in the background keep their last output for a `write_stdin`. */
const MAX_UNREAD = 16;
const LINGERING_MS = 750;
const MAX_NAMED_CHARS = 200;

interface ThreadNews extends EventSink {
  /** Tells both the person and the model. */
  tellBoth(text: string): void;
}

/** A thread's commands. One that outlives its call is a background process, which the person can see and stop. */
export class ShellSessions {
  readonly slots: Limiter = new Limiter(MAX_AWAITED);
  readonly #events: ThreadNews;
  readonly #mask: Mask;
  /** The sessions that still have a process. */
  readonly #alive = new Set<ShellSession>();
  /** The sessions that the person sees as background processes. */
  readonly #listed = new Set<ShellSession>();
  /** The sessions that `write_stdin` can reach: a caller has the id, and has not been told of its end yet. */
  readonly #addressable = new Map<number, ShellSession>();

  constructor(events: ThreadNews, mask: Mask) {
    this.#events = events;
    this.#mask = mask;
  }

  get hasBackground(): boolean {
    return this.#listed.size > 0;
  }

  async start(
    command: ShellCommand,
    origin: CallOrigin,
    effects: CommandEffects,
    signal: AbortSignal,
  ): Promise<ShellSession> {
    if (this.#listed.size >= MAX_BACKGROUND) {
      throw new CodeModeError(
        "limit_exceeded",
        `A thread may have ${MAX_BACKGROUND} background processes. Stop some: send "\\u0003" with write_stdin, or ask the user.`,
      );
    }
    // Random, so that an id from before a reload does not reach another process.
    const session = new ShellSession(randomInt(1000, 2 ** 31), command, origin, effects, this.#mask);
    const { gone } = await session.start(signal);
    this.#alive.add(session);
    void gone.then(() => {
      this.#alive.delete(session);
      if (this.#listed.delete(session)) this.#reportEnd(session);
    });
    return session;
  }

  /** Called when a tool call returns. If the command or its children still run, it becomes a background process. */
  release(session: ShellSession): void {
    if (!session.isRunning) {
      this.#addressable.delete(session.id);
      // With no sandbox, a child that has left its process group shows only later.
      if (session.unconfined) setTimeout(() => this.#list(session), LINGERING_MS).unref();
      return;
    }
    this.#addressable.set(session.id, session);
    const ended = [...this.#addressable.values()].filter((each) => !each.isRunning);
    for (const { id } of ended.slice(0, -MAX_UNREAD)) this.#addressable.delete(id);
    this.#list(session);
  }

  find(id: number): ShellSession {
    const session = this.#addressable.get(id);
    if (session) return session;
    const message = `There is no session ${id}: it has ended. Start the command again if you need it.`;
    throw new CodeModeError("not_found", message);
  }

  /** Ends the whole process tree of each session that `chosen` picks. Gives the background processes among them. */
  async stop(chosen: (session: ShellSession) => boolean, why: string): Promise<string[]> {
    const sessions = [...this.#alive].filter(chosen);
    const listed = sessions.filter((session) => this.#listed.has(session));
    await Promise.all(sessions.map((session) => session.stop(why)));
    return listed.map(({ command }) => this.#mask.apply(command.text));
  }

  #reportEnd({ id: sessionId, command, unnoticedEnd }: ShellSession): void {
    const named = JSON.stringify(clip(this.#mask.apply(command.text), MAX_NAMED_CHARS));
    const news = unnoticedEnd && `The background process ${named} ${unnoticedEnd}.`;
    this.#events.emit({ method: "process/ended", params: { sessionId, news } });
    if (news) this.#events.tellBoth(news);
  }

  #list(session: ShellSession): void {
    if (!this.#alive.has(session) || this.#listed.has(session)) return;
    this.#listed.add(session);
    const process = {
      sessionId: session.id,
      command: this.#mask.apply(session.command.text),
      startedAtMs: Date.now(),
      itemId: session.itemId,
    };
    this.#events.emit({ method: "process/started", params: { process } });
  }
}
