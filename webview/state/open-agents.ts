import { signal } from "@preact/signals";
import type { AgentCall } from "../../src/protocol/app/agent-calls.ts";
import type { AppClient } from "../../src/protocol/app/client.ts";
import { OpenThread } from "./open-thread.ts";

export interface OpenAgent {
  transcript: OpenThread;
  /** Its call, as its parent shows it now. */
  call(): AgentCall;
}

/** The agents' transcripts that lie over the open thread, each opened from the one before it. */
export class OpenAgents {
  readonly stack = signal<readonly OpenAgent[]>([]);
  readonly #client: AppClient;

  constructor(client: AppClient) {
    this.#client = client;
  }

  open(parent: OpenThread, call: AgentCall): void {
    const transcript = new OpenThread(this.#client, call.agent.id, parent.root);
    const opened = { transcript, call: () => parent.timeline.value.agentCall(call.cellId, call.id) ?? call };
    this.stack.value = [...this.stack.value, opened];
    transcript.fetch();
  }

  /** Leaves this many open. */
  closeDownTo(depth: number): void {
    const stack = this.stack.peek();
    if (stack.length <= depth) return;
    for (const { transcript } of stack.slice(depth)) transcript.close();
    this.stack.value = stack.slice(0, depth);
  }
}
