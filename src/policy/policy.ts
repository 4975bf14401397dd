import { contains } from "../os/paths.ts";
import type { Access } from "../protocol/app/access.ts";
import type { ToolAction } from "../protocol/app/approvals.ts";
import type { ThreadSettings } from "../protocol/app/thread-options.ts";
import type { ThreadTmp } from "../sandbox/thread-tmp.ts";
import { type Coverage, decideAccess, decideCommand, decideInput } from "./command-policy.ts";
import type { Grants } from "./grants.ts";
import { onlyReads, PLANNING, READ_ONLY_AGENT } from "./plan-mode.ts";
import { type ScriptText, withProfiles } from "./script/script.ts";
import { withOwnTmp } from "./tmp-coverage.ts";
import {
  allow,
  ask,
  refuse,
  type ServerGrant,
  strictest,
  UNTRUSTED_POLICY,
  UNTRUSTED_WORKSPACE,
  type Verdict,
} from "./verdict.ts";
import type { WorkspaceScope } from "./workspace-scope.ts";

/** What the user's configuration says of an outside tool. */
export interface ToolPermission {
  approval: "allow" | "ask" | "deny";
  /** Names the entry or setting behind `approval`, in a sentence. */
  why: string;
  /** It changes nothing, by the word of a server that the user trusts on that. */
  readOnly: boolean;
  /** Changes when another program or URL takes the server's name, which ends what was allowed for the thread. */
  identity: string;
  /** Records "always allow" in the user's configuration, where that is possible. */
  allowAlways?: () => Promise<void>;
}

/** What policy is asked to rule on. */
export interface Proposal {
  action: ToolAction;
  /** For a command, or input to one: the argv and stdin that rules judge, and the model's prefix for "always allow". */
  shell?: { argv: string[]; stdin?: string | undefined; suggestedPrefix?: string[] | undefined } | undefined;
  /** For the action `tool`. */
  permission?: ToolPermission | undefined;
  /** The host is for a GET request of `fetch_url`, not for a command. */
  fetching?: boolean;
  /** The host or port is for an MCP server in the sandbox. */
  forServer?: ServerGrant;
  /** Why a hook wants the person asked, even if the action would be allowed. */
  question?: string | undefined;
}

export interface Ruling {
  /** As it would really happen: a command says whether it will be confined. */
  action: ToolAction;
  verdict: Verdict;
  /** For a command: what its text shows. */
  text?: ScriptText;
  /** For a command or input: its text shows that it changes nothing. */
  readOnly?: boolean;
}

/** Only looking at a session, or interrupting it. */
// oxlint-disable-next-line no-control-regex -- Ctrl+C
const HARMLESS_INPUT = /^\x03?$/;

function decideTool(tool: string, { approval, why, allowAlways }: ToolPermission): Verdict {
  if (approval !== "ask") return approval === "allow" ? allow(why) : refuse(why);
  return { ...ask(why, allowAlways && { tool, allow: allowAlways }), cellScope: tool };
}

/** Only the person can answer a hook, and an answer for a cell covers only the calls that ask for the same reason. */
function withQuestion(ruling: Ruling, question: string | undefined): Ruling {
  const { action, verdict } = ruling;
  if (question === undefined || verdict.kind === "refuse") return ruling;
  const isAllowed = verdict.kind === "allow";
  const isRepeatable = isAllowed ? action.kind !== "command" && action.kind !== "input" : !!verdict.cellScope;
  const why = isAllowed ? question : `${question} ${verdict.why}`;
  const cellScope = isRepeatable ? `${action.kind} ${verdict.cellScope} ${why}` : undefined;
  return { ...ruling, verdict: { ...ask(why), personOnly: true, cellScope } };
}

/** Says whether an action runs, asks or is refused, as things stand at this moment. */
export class Policy {
  readonly #workspace: WorkspaceScope;
  readonly #grants: Grants;
  readonly #tmp: (() => ThreadTmp | undefined) | undefined;
  readonly #hasSandbox: () => Promise<boolean>;
  readonly #coverage: Coverage;

  /** `hasSandbox` says whether the operating system's sandbox can run here. */
  constructor(
    workspace: WorkspaceScope,
    grants: Grants,
    hasSandbox: () => Promise<boolean>,
    coverage: Coverage,
    tmp?: () => ThreadTmp | undefined,
  ) {
    this.#tmp = tmp;
    this.#workspace = workspace;
    this.#grants = grants;
    this.#hasSandbox = hasSandbox;
    this.#coverage = coverage;
  }

  /** An `inspection` is a call of Guardian's. It gets no grants, edits nothing and never leaves the sandbox. */
  async rule(proposal: Proposal, settings: ThreadSettings, inspection: boolean): Promise<Ruling> {
    const ruling = withQuestion(await this.#firstRuling(proposal, settings), proposal.question);
    const { action, verdict } = ruling;
    if (settings.plan && !onlyReads(ruling, proposal))
      return { ...ruling, verdict: settings.readOnly ? READ_ONLY_AGENT : PLANNING };
    const exceedsReading =
      action.kind === "write" || action.kind === "access" || (action.kind === "command" && action.unconfined);
    if (inspection && exceedsReading)
      return { ...ruling, verdict: refuse("a review may only read, inside the sandbox.") };
    if (verdict.kind !== "ask") return ruling;
    const granted = !inspection && !verdict.personOnly ? this.#covering(action) : undefined;
    if (granted) return { ...ruling, verdict: allow(granted) };
    if (settings["approvals.policy"] !== "never") return ruling;
    return { ...ruling, verdict: refuse(`this needs approval, and the approval policy is never. ${verdict.why}`) };
  }

  /** The folders that the sandbox should open for the next command. */
  grantedAccess(): Access[] {
    return this.#grants.grantedAccess();
  }

  allowLike(access: Access, like: Access): void {
    this.#grants.allowLike(access, like);
  }

  /** A grant to read a folder covers the files in it, for file tools as for commands. */
  #covering(action: ToolAction): string | undefined {
    if (action.kind !== "read") return this.#grants.covering(action);
    const { files } = this.#workspace;
    const path = this.#grants
      .readablePaths()
      .find((granted) => contains(granted, action.path) && (files.isPrivate(granted) || !files.isPrivate(action.path)));
    return path && this.#grants.covering({ kind: "read", path });
  }

  #decideRead(path: string, settings: ThreadSettings): Verdict {
    const verdict = this.#decideFile("read", path, settings);
    const mayBeGranted = verdict.kind === "ask" && !verdict.personOnly;
    return mayBeGranted ? { ...verdict, always: { access: { type: "read", path } } } : verdict;
  }

  #decideFile(kind: "read" | "write", path: string, settings: ThreadSettings): Verdict {
    if (!this.#tmp?.()?.nameOf(path)) return this.#workspace.files.decide(kind, path, settings);
    const isUntrusted = kind === "write" && settings["approvals.policy"] === "untrusted";
    return isUntrusted ? ask(UNTRUSTED_POLICY) : allow("It is in the thread's own /tmp.");
  }

  /** Each path is judged by itself, with its own grant, and the edit gets the strictest verdict. */
  #decideEdit(paths: readonly string[], settings: ThreadSettings): Verdict {
    const verdicts = paths.map((path) => {
      const verdict = this.#decideFile("write", path, settings);
      const mayBeGranted = verdict.kind === "ask" && !verdict.personOnly;
      const granted = mayBeGranted && this.#grants.covering({ kind: "write", paths: [path] });
      return granted ? allow(granted) : verdict;
    });
    return strictest(verdicts) ?? allow("It changes no file.");
  }

  async #firstRuling(proposal: Proposal, settings: ThreadSettings): Promise<Ruling> {
    const { action, shell, permission, fetching, forServer } = proposal;
    const { rules, isTrusted } = this.#workspace;
    const plain = (verdict: Verdict): Ruling => ({ action, verdict });
    if (action.kind === "input" && HARMLESS_INPUT.test(action.text))
      return { ...plain(allow("It only waits or interrupts.")), readOnly: true };
    if (action.kind !== "read" && !isTrusted()) return plain(UNTRUSTED_WORKSPACE);
    if (action.kind === "read") return plain(this.#decideRead(action.path, settings));
    if (action.kind === "write") return plain(this.#decideEdit(action.paths, settings));

    if (action.kind === "tool") {
      const verdict = permission
        ? decideTool(`${action.tool} of ${action.server}`, permission)
        : refuse("It is not configured.");
      return { ...plain(verdict), action: { ...action, identity: permission?.identity } };
    }

    const book = await rules.current();
    const argv = shell?.argv ?? [];
    if (action.kind === "access") {
      const verdict = decideAccess(action.access, book, fetching && settings.sandbox === "danger-full-access");
      return plain(forServer && verdict.always ? ask(verdict.why, { access: action.access, forServer }) : verdict);
    }
    if (action.kind === "input") {
      return plain(decideInput(await book.judgeInput(action.text, argv), action.unconfined, { book, settings }));
    }
    const [judgement, canConfine] = await Promise.all([
      book.judge(argv, shell?.suggestedPrefix, action.cwd, shell?.stdin),
      settings.sandbox !== "danger-full-access" && this.#hasSandbox(),
    ]);
    // With no sandbox, nothing would keep a command that only reads from the person's private files.
    const mayRead = canConfine || this.#workspace.files.privatePatterns().isEmpty;
    const judged = mayRead ? judgement : { ...judgement, readOnly: false, readsOrIsAllowed: false };
    const facts = { book, settings, hasSandbox: canConfine, coverage: withOwnTmp(this.#coverage, this.#tmp?.()) };
    return {
      action: { ...action, unconfined: action.unconfined || !canConfine },
      verdict: await decideCommand(judged, action.unconfined, facts),
      text: argv[1] === "-lc" ? withProfiles(judgement.text) : judgement.text,
      readOnly: judgement.readOnly && !action.unconfined,
    };
  }
}
