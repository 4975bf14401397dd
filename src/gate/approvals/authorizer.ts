import { isDeepStrictEqual } from "node:util";
import { CodeModeError } from "../../base/errors.ts";
import { grantsFor } from "../../policy/grants.ts";
import type { Policy, Proposal, Ruling } from "../../policy/policy.ts";
import { allow } from "../../policy/verdict.ts";
import type { FileChange } from "../../protocol/app/changes.ts";
import type { ThreadSettings } from "../../protocol/app/thread-options.ts";
import type { CellId } from "../../protocol/ids.ts";
import type { CallRecord } from "../call-record.ts";
import type { Approvals } from "./approvals.ts";

export interface AuthorizerPorts {
  policy: Policy;
  approvals: Approvals;
  record: CallRecord;
  cellId: CellId | null;
  settings(): ThreadSettings;
  inspection: boolean;
  /** The diffs to put in a question about an edit. */
  preview(): Promise<FileChange[] | undefined>;
  /** Told when the call starts and stops waiting for an answer. */
  asking: (open: boolean) => void;
}

function refuseIfRefused({ verdict }: Ruling): void {
  if (verdict.kind === "refuse") throw new CodeModeError("denied", `Denied: ${verdict.why}`);
}

/** Gets one call its permissions: for its action, and for each opening that its command turns out to need. */
export class Authorizer {
  readonly #ports: AuthorizerPorts;

  constructor(ports: AuthorizerPorts) {
    this.#ports = ports;
  }

  get settings(): ThreadSettings {
    return this.#ports.settings();
  }

  whileJudging<Result>(judge: () => Promise<Result>): Promise<Result> {
    return this.#ports.approvals.whileJudging(judge);
  }

  rule(proposal: Proposal): Promise<Ruling> {
    return this.whileJudging(() => this.#ports.policy.rule(proposal, this.settings, this.#ports.inspection));
  }

  /** Throws `denied` if what was allowed earlier is refused by now. */
  async confirm(proposal: Proposal): Promise<void> {
    refuseIfRefused(await this.rule(proposal));
  }

  /** Gives a ruling that allows, or throws `denied`. */
  async authorize(proposal: Proposal, signal: AbortSignal): Promise<Ruling> {
    let ruling = await this.rule(proposal);
    while (ruling.verdict.kind === "ask") {
      const asked = ruling;
      const why = await this.#ask(proposal, asked, signal);
      // An answer can take hours. The rules may forbid it by now, or it may no longer be the action that was shown.
      ruling = await this.rule(proposal);
      const unchanged = isDeepStrictEqual(grantsFor(ruling.action), grantsFor(asked.action));
      const answered = unchanged && (asked.verdict.personOnly || !ruling.verdict.personOnly);
      if (ruling.verdict.kind !== "refuse" && answered) ruling = { ...ruling, verdict: allow(why) };
    }
    signal.throwIfAborted();
    refuseIfRefused(ruling);
    return ruling;
  }

  async #ask(proposal: Proposal, ruling: Ruling, signal: AbortSignal): Promise<string> {
    const { approvals, record, cellId, asking } = this.#ports;
    const { verdict } = ruling;
    let { action } = ruling;
    if (action.kind === "write" && !approvals.coversCell(cellId, verdict)) {
      action = { ...action, changes: await this.whileJudging(() => this.#ports.preview()) };
      if (action.changes) record.changed(action.changes);
    }
    const isCovered = async (): Promise<boolean> => (await this.rule(proposal)).verdict.kind === "allow";
    asking(true);
    try {
      const request = { itemId: record.id, cellId, action, verdict, isCovered, reviewed: record.reviewed.bind(record) };
      const { approved, why } = await approvals.ask(request, signal);
      if (!approved) throw new CodeModeError("denied", `Denied: ${why}`);
      return why;
    } finally {
      asking(false);
    }
  }
}
