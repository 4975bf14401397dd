import type { Access } from "../protocol/access.ts";
import type { Action } from "../protocol/approvals.ts";
import type { Settings } from "../protocol/settings.ts";
import type { PlannedCall } from "../tools/tool.ts";
import { decideAccess, decideCommand, decideInput } from "./command-policy.ts";
import { FilePolicy } from "./file-policy.ts";
import type { Grants } from "./grants.ts";
import type { RuleFiles } from "./rules/rule-files.ts";
import type { Boundaries } from "./sandbox/boundaries.ts";
import { allow, refuse, UNTRUSTED_WORKSPACE, type Verdict } from "./verdict.ts";

export interface PolicyPorts {
  boundaries: Boundaries;
  rules: RuleFiles;
  grants: Grants;
  isTrusted: () => boolean;
  /** Whether the operating system's sandbox can run here. */
  hasSandbox: () => Promise<boolean>;
}

export type Proposal = Pick<PlannedCall<unknown>, "action" | "shell">;

export interface Ruling {
  /** As it would really happen: a command says whether it will be confined. */
  action: Action;
  verdict: Verdict;
  /** For a command: the programs in it, as far as the text shows them. */
  commands: string[][];
}

/** Only looking at a session, or interrupting it. */
// oxlint-disable-next-line no-control-regex -- Ctrl+C
const HARMLESS_INPUT = /^\x03?$/;

/** Says whether an action runs, asks or is refused, as things stand at this moment. */
export class Policy {
  readonly #ports: PolicyPorts;
  readonly #files: FilePolicy;

  constructor(ports: PolicyPorts) {
    this.#ports = ports;
    this.#files = new FilePolicy(ports.boundaries);
  }

  /** An `inspection` is Guardian's, and gets nothing of what the person or a rule allows the model. */
  async rule(proposal: Proposal, settings: Settings, inspection: boolean): Promise<Ruling> {
    const ruling = await this.#firstRuling(proposal, settings);
    const { action, verdict } = ruling;
    const reachesOut = action.kind === "access" || (action.kind === "command" && action.unconfined);
    if (inspection && reachesOut) return { ...ruling, verdict: refuse("a review may only read, inside the sandbox.") };
    if (verdict.kind !== "ask") return ruling;
    const granted = !inspection && !verdict.personOnly ? this.#ports.grants.covering(action) : undefined;
    if (granted) return { ...ruling, verdict: allow(granted) };
    if (settings["approvals.policy"] !== "never") return ruling;
    return { ...ruling, verdict: refuse(`this needs approval, and the approval policy is never. ${verdict.why}`) };
  }

  /** The folders that the sandbox should open for the next command. */
  openings(): Access[] {
    return this.#ports.grants.openings();
  }

  async #firstRuling({ action, shell }: Proposal, settings: Settings): Promise<Ruling> {
    const { rules, isTrusted, hasSandbox } = this.#ports;
    const plain = (verdict: Verdict): Ruling => ({ action, verdict, commands: [] });
    if (action.kind === "input" && HARMLESS_INPUT.test(action.text))
      return plain(allow("It only waits or interrupts."));
    if (action.kind !== "read" && !isTrusted()) return plain(UNTRUSTED_WORKSPACE);
    if (action.kind === "read" || action.kind === "write")
      return plain(this.#files.decide(action.kind, action.path, settings));

    const book = await rules.current();
    const argv = shell?.argv ?? [];
    if (action.kind === "access") return plain(decideAccess(action.access, book));
    if (action.kind === "input") {
      return plain(decideInput(await book.judgeInput(action.text, argv), action.unconfined, { book, settings }));
    }
    const [judgement, canConfine] = await Promise.all([
      book.judge(argv, shell?.suggestedPrefix, action.cwd),
      settings.sandbox !== "danger-full-access" && hasSandbox(),
    ]);
    return {
      action: { ...action, unconfined: action.unconfined || !canConfine },
      verdict: decideCommand(judgement, action.unconfined, { book, settings, hasSandbox: canConfine }),
      commands: judgement.commands,
    };
  }
}
