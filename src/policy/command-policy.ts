import { IS_WINDOWS } from "../os/windows.ts";
import type { Access } from "../protocol/app/access.ts";
import type { ThreadSettings } from "../protocol/app/thread-options.ts";
import { PLANNING } from "./plan-mode.ts";
import { type Loss, mayNotBeCovered } from "./rules/destructive.ts";
import type { Unstaged } from "./rules/operands.ts";
import type { Finding, Judgement, RuleBook } from "./rules/rule-book.ts";
import { allow, ask, FULL_ACCESS, refuse, UNTRUSTED_POLICY, type Verdict } from "./verdict.ts";

const COVERED = "It runs in the sandbox, and all that it deletes or overwrites is saved or can be rebuilt.";

export interface CommandFacts {
  book: RuleBook;
  settings: ThreadSettings;
  /** Whether the operating system's sandbox can run here. */
  hasSandbox: boolean;
  coverage: Coverage;
}

interface Gap {
  path: string;
  why: string;
}

/** What could be had back. Each method gives the first thing that could not. */
export interface Coverage {
  /** At or beneath these paths: what undo could not bring back and no build would, such as a `.git`. */
  whyNotCovered(paths: readonly string[]): Promise<Gap | undefined>;
  /** A staged version that is neither in the last commit nor in the work tree. */
  whyOnlyStaged(unstaged: readonly Unstaged[]): Promise<Gap | undefined>;
}

/** Undefined if nothing is lost for good. */
async function whyLost(loss: Loss, { hasSandbox, coverage }: CommandFacts): Promise<string | undefined> {
  if ("why" in loss) return loss.why;
  if (loss.paths && !hasSandbox) return mayNotBeCovered("it runs with no sandbox");
  const gap = loss.paths && (await coverage.whyNotCovered(loss.paths));
  if (gap) return `It deletes files or discards changes, and undo does not cover ${gap.path}. ${gap.why}`;
  const staged = loss.unstaged.length > 0 && (await coverage.whyOnlyStaged(loss.unstaged));
  return staged ? `It discards what is staged of ${staged.path}. ${staged.why}` : undefined;
}

/** The verdict of `forbidden` and `prompt` rules, or of a broken rules file. It overrides every sandbox mode. */
function restriction({ decision, why }: Finding, { problems: [problem] }: RuleBook): Verdict | undefined {
  if (decision === "forbidden") return refuse(why);
  if (problem) {
    const where = `${problem.file}:${problem.line}`;
    return {
      ...ask(`The rules file at ${where} is broken, so everything asks until it is mended. ${problem.message}`),
      personOnly: true,
    };
  }
  return decision === "prompt" ? ask(why) : undefined;
}

/** `escalated`: the model asked for it to run outside the sandbox. */
export async function decideCommand(judgement: Judgement, escalated: boolean, facts: CommandFacts): Promise<Verdict> {
  const { book, settings, hasSandbox } = facts;
  const restricted = restriction(judgement, book);
  // No answer could let a deletion through in plan mode, so none is asked for.
  if (settings.plan && judgement.loss && restricted?.kind !== "refuse") return PLANNING;
  if (restricted) return restricted;

  const fullAccess = settings.sandbox === "danger-full-access";
  const { proposal: prefix } = judgement;
  if (escalated && hasSandbox && !fullAccess) {
    if (judgement.unconfined) return allow(judgement.why);
    return ask("It would run outside the sandbox, with all of your rights.", prefix && { prefix, unconfined: true });
  }
  if (judgement.decision === "allow") return allow(judgement.why);

  const always = prefix && { prefix, unconfined: false };
  if (settings["approvals.policy"] === "untrusted") return ask(UNTRUSTED_POLICY, always);
  const { loss } = judgement;
  const lost = loss && (await whyLost(loss, facts));
  // "Always Allow" is not offered, since its rule could be for `rm` itself.
  if (lost) return ask(lost);
  if (loss && "paths" in loss && hasSandbox) return { ...allow(COVERED), covered: loss.paths ?? [] };
  if (fullAccess) return FULL_ACCESS;
  if (hasSandbox) return allow("No rule matches, and it runs in the sandbox.");
  if (judgement.readOnly) return allow("The starter rules allow it: it only reads inside the workspace.");
  if (judgement.readsOrIsAllowed)
    return allow("Each of its commands is allowed by a rule, or only reads inside the workspace.");
  return ask(
    `${IS_WINDOWS ? "Windows has no sandbox" : "No sandbox can run here"}, so a command has all of your rights.`,
    always,
  );
}

/** Text for the terminal of a running command, which may be a shell. */
export function decideInput(
  judgement: Judgement,
  unconfined: boolean,
  { book, settings }: Pick<CommandFacts, "book" | "settings">,
): Verdict {
  const restricted = restriction(judgement, book);
  if (restricted) return restricted;
  if (settings["approvals.policy"] === "untrusted") return ask(UNTRUSTED_POLICY);
  const { loss } = judgement;
  if (loss) return ask("why" in loss ? loss.why : mayNotBeCovered("it is typed to a running command"));
  if (settings.sandbox === "danger-full-access") return FULL_ACCESS;
  return unconfined
    ? ask("That command runs with no sandbox, and may run what is typed.")
    : allow("That command runs in the sandbox.");
}

const ACCESS_REASONS: Record<Access["type"], string> = {
  network: "The sandbox blocks the network until you allow a host.",
  registry: "No setting names the registry, so a yes covers whichever hosts come first, and they stay allowed.",
  port: "A server on this machine listens there, outside the sandbox.",
  read: "Commands read only the workspace, the system and toolchains until you allow more.",
  folder: "The command keeps files there, outside the workspace.",
  git: "The command changes the repository. Its hooks and configuration stay read-only.",
  gitSettings:
    "Git later runs what its settings and hooks name, outside the sandbox, so they open for this command alone.",
};

export function decideAccess(access: Access, book: RuleBook, fullAccess = false): Verdict {
  if (access.type === "gitSettings") return ask(ACCESS_REASONS.gitSettings);
  const unruled = fullAccess ? FULL_ACCESS : ask(ACCESS_REASONS[access.type], { access });
  if (access.type !== "network") return unruled;
  const ruling = book.judgeHost(access.host, access.protocol);
  return restriction(ruling, book) ?? (ruling.decision === "allow" ? allow(ruling.why) : unruled);
}
