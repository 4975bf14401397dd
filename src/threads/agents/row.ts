import { recordUsage } from "../../agent/context/meter.ts";
import { oneLine } from "../../cells/catalog/declarations/text.ts";
import type { ThreadScope } from "../../journal/thread-scope.ts";
import type { AgentRow } from "../../protocol/app/agents.ts";
import type { NumberedEvent } from "../../protocol/app/events.ts";
import { type CallItem, changesSomething, isCall } from "../../protocol/app/items.ts";
import { addUsage, type Usage } from "../../protocol/app/usage.ts";
import type { TurnId } from "../../protocol/ids.ts";
import type { AgentEffects } from "../../tools/planned-call.ts";

const ACTION_LENGTH = 120;

function describe(call: CallItem): string {
  return oneLine(call.type === "commandExecution" ? call.command : `${call.tool} ${call.subject}`, ACTION_LENGTH);
}

/** What holds up the agent's request, if this event tells of that. */
function delayIn({ method, params }: NumberedEvent): string | undefined {
  if (method === "model/silent") return params.sinceMs === null ? undefined : "The model has sent nothing for a while.";
  const wait = "item" in params && params.item.type === "notice" && params.item.wait;
  return wait ? oneLine(`Will try again. ${wait.why}`, ACTION_LENGTH) : undefined;
}

/** Keeps an agent's row in its parent up to date. */
export class Row {
  /** The agent has run a call that may have changed something. */
  hasEffects = false;
  readonly #parent: ThreadScope;
  readonly #turnId: TurnId | null;
  readonly #effects: AgentEffects;
  #row: AgentRow;
  #questions = 0;

  /** `turnId` is the parent's. */
  constructor(row: AgentRow, parent: ThreadScope, turnId: TurnId | null, effects: AgentEffects) {
    this.#row = row;
    this.#parent = parent;
    this.#turnId = turnId;
    this.#effects = effects;
  }

  change(change: Partial<AgentRow>): void {
    this.#effects.show((this.#row = { ...this.#row, ...change }));
  }

  readonly spent = (usage: Usage): void => {
    this.change({ usage: addUsage(this.#row.usage, usage) });
    recordUsage(this.#parent.recorder, this.#turnId, usage);
    this.#parent.agent?.spent(usage);
  };

  readonly whileAsking = async <Result>(job: () => Promise<Result>): Promise<Result> => {
    const above = this.#parent.agent;
    if (this.#questions++ === 0) this.change({ phase: "asking" });
    try {
      return await this.#effects.whileAsking(() => (above ? above.whileAsking(job) : job()));
    } finally {
      if (--this.#questions === 0) this.change({ phase: "running" });
    }
  };

  /** Takes the agent's own events, whose texts are masked already. */
  follow(events: readonly NumberedEvent[]): void {
    let { lastAction, delay } = this.#row;
    for (const event of events) {
      const { method, params } = event;
      delay = delayIn(event);
      if (!("item" in params) || !isCall(params.item)) continue;
      if (method === "item/started") lastAction = describe(params.item);
      this.hasEffects ||= changesSomething(params.item) && params.item.allowedBecause !== undefined;
    }
    if (lastAction !== this.#row.lastAction || delay !== this.#row.delay) this.change({ lastAction, delay });
  }
}
