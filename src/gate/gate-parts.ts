import type { Log } from "../base/log.ts";
import { clip } from "../base/text.ts";
import { FilePolicy } from "../policy/file-policy.ts";
import { type GrantPorts, Grants } from "../policy/grants.ts";
import { Policy } from "../policy/policy.ts";
import { RuleFiles } from "../policy/rules/rule-files.ts";
import type { AlwaysRule } from "../policy/verdict.ts";
import type { Action } from "../protocol/app/approvals.ts";
import type { EventSink } from "../protocol/app/events.ts";
import { describeAccess } from "../protocol/app/questions.ts";
import { showWord } from "../protocol/app/show-word.ts";
import type { ThreadSettings } from "../protocol/app/thread-options.ts";
import { plainLauncher } from "../sandbox/launch/plain-launcher.ts";
import { ThreadSandbox } from "../sandbox/sandbox.ts";
import { ShellSessions } from "../tools/shell/sessions.ts";
import { Approvals } from "./approvals/approvals.ts";
import { Gate, type GatePorts } from "./gate.ts";
import { Guardian, type GuardianPorts } from "./guardian/guardian.ts";
import { Secrets } from "./secrets.ts";

export interface GatePartsPorts
  extends GrantPorts, Pick<GatePorts, "roots" | "buffers" | "journalFor" | "readOutput" | "beforeCommand"> {
  binDir: string;
  /** More for the sandbox to hide, such as the editor's own data. */
  hidden: readonly string[];
  log: Log;
  events: EventSink;
  settings: () => ThreadSettings;
  isTrusted: () => boolean;
  hasSandbox: () => Promise<boolean>;
  guardian: Omit<GuardianPorts, "mask">;
}

/** A thread's gate, with the parts of it that the person can reach. */
export interface GateParts {
  gate: Gate;
  approvals: Approvals;
  guardian: Guardian;
  grants: Grants;
  sessions: ShellSessions;
  sandbox: ThreadSandbox;
}

/** Of a tool's argument, in a question. One question can hold a hundred calls. */
const MAX_SHOWN_INPUT = 20_000;

function shortened(input: string): string {
  if (input.length <= MAX_SHOWN_INPUT) return input;
  return `${clip(input, MAX_SHOWN_INPUT)} (${input.length - MAX_SHOWN_INPUT} more characters are not shown)`;
}

function describeLasting(lasting: AlwaysRule): string {
  if ("tool" in lasting) return `every call to ${lasting.tool}`;
  if ("prefix" in lasting) {
    const words = lasting.prefix.map(showWord).join(" ");
    return `commands that start with ${words}${lasting.unconfined ? ", outside the sandbox" : ""}`;
  }
  const { access } = lasting;
  return `${describeAccess(access).text}, ${access.type === "network" ? `over ${access.protocol}` : "in this workspace"}`;
}

export function assembleGate(ports: GatePartsPorts): GateParts {
  const { workspace, home, binDir, hidden, log, events, settings, isTrusted, roots } = ports;
  const boundaries = { workspace, home, hidden };
  const secrets = new Secrets(() => [workspace, ...roots()]);
  const mask = (text: string): string => secrets.mask.apply(text);
  function maskAction(action: Action): Action {
    if (action.kind === "input") return { ...action, text: mask(action.text), command: mask(action.command) };
    if (action.kind === "tool") return { ...action, input: shortened(mask(action.input)) };
    return "command" in action ? { ...action, command: mask(action.command) } : action;
  }

  const rules = new RuleFiles({ home, binDir, workspace, trusted: isTrusted });
  const grants = new Grants(ports);
  const guardian = new Guardian({ ...ports.guardian, mask: maskAction });
  const approvals = new Approvals({
    events,
    mask: maskAction,
    maskText: mask,
    review: (requests, signal) =>
      settings()["approvals.reviewer"] === "guardian" ? guardian.review(requests, signal) : undefined,
    describe: (lasting) => mask(describeLasting(lasting)),
    allowInThread: (action) => grants.allowInThread(action),
    async allowAlways(lasting) {
      if ("tool" in lasting) await lasting.allow();
      else if ("prefix" in lasting) await rules.allowPrefix(lasting.prefix, lasting);
      else if (lasting.access.type === "network") await rules.allowHost(lasting.access.host, lasting.access.protocol);
      else grants.allowInWorkspace(lasting.access);
    },
  });
  const files = new FilePolicy(boundaries, roots);
  const sessions = new ShellSessions({ events, mask });
  const sandbox = new ThreadSandbox({ ...boundaries, binDir, log, roots });
  // The sandbox takes longer to start than the machine takes to check, so it goes first.
  const hasSandbox = (): Promise<boolean> => sandbox.warmUp().then(ports.hasSandbox);
  const policy = new Policy({ files, rules, grants, isTrusted, hasSandbox });
  const plain = plainLauncher(binDir);
  const gate = new Gate({ ...ports, policy, files, approvals, secrets, sessions, sandbox, plain });
  return { gate, approvals, guardian, grants, sessions, sandbox };
}
