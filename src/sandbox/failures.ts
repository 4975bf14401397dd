// Tells the model when a command's output shows that the sandbox was in its way, and what to do about it.
import { showWord } from "../base/reveal.ts";
import { realPathFrom, withHome } from "../os/paths.ts";
import type { Access } from "../protocol/app/access.ts";
import { describeAccess } from "../protocol/app/questions.ts";
import type { Step } from "./programs.ts";

const ESCALATE =
  'If that is needed, sandbox_permissions: "require_escalated" asks to run the command outside the sandbox.';
const PLANNING = "Plan mode is on, so no command leaves the sandbox. If that is needed, put it in the plan.";
const READ_ONLY_AGENT =
  "You are a read-only agent, so no command leaves the sandbox. If that is needed, say so in your answer.";
/** Only this many characters at the end of the output are searched, since errors come last. */
export const EXPLAINED_TAIL = 16_000;
const MAX_LINE = 1000;

const DENIED = /permission denied|operation not permitted|EACCES|EPERM/i;
/** Seatbelt has one error for all that it denies. */
const READ_ONLY = process.platform === "darwin" ? /operation not permitted|EPERM/i : /read-only file system|EROFS/i;
const BUSY = /resource busy|EBUSY/i;
/** The shell's own error, as for a redirect that failed. */
const FROM_SHELL = /^(?:\/\S*\/)?(?:ba|z)?sh: ?(?:line )?\d+: /;

const NOT_FOUND =
  /no such file|ENOENT|not found|(cannot|can't|could not|failed to) (find|open|read|load)|does(n't| not) exist/i;
const MAX_PATHS = 200;

/** Why commands cannot read a path that exists: it is private, or it only lacks a grant. */
export type Obstacle = "private" | "ungranted";

export interface CommandContext {
  cwd: string;
  obstacleAt: (path: string) => Obstacle | undefined;
  /** Its programs only print files, so an error in its output may well be quoted from one. */
  onlyPrints?: boolean;
  isPlanning?: boolean;
  isReadOnlyAgent?: boolean;
}

function wayOut(context?: CommandContext): string {
  if (context?.isReadOnlyAgent) return READ_ONLY_AGENT;
  return context?.isPlanning ? PLANNING : ESCALATE;
}

/** Whatever in an error message could be a path: a word, or what stands between quotes or colons. */
function pathsIn(line: string): string[] {
  const pieces = [...line.split(/["'`‘’]|: /), ...line.split(/[\s"'`‘’()[\]<>,:;=]+/)];
  return pieces.map((piece) => piece.trim().replace(/(?<=\w)\.$/, "")).filter((piece) => /\w/.test(piece));
}

function explainUnseen(lines: readonly string[], context: CommandContext): string | undefined {
  const { cwd, obstacleAt } = context;
  const named = lines.filter((line) => NOT_FOUND.test(line) || DENIED.test(line)).flatMap(pathsIn);
  for (const name of [...new Set(named)].slice(-MAX_PATHS)) {
    const path = realPathFrom(cwd, withHome(name));
    const obstacle = obstacleAt(path);
    if (obstacle === "private")
      return `The sandbox hides credentials and other private files, such as ${path}. ${wayOut(context)}`;
    if (obstacle === "ungranted") {
      return (
        `${path} exists, but commands read only the workspace, the system and toolchains. A command that names ` +
        `another path asks the user to let it read there, so put \`ls -d ${showWord(path)} &&\` before this one.`
      );
    }
  }
  return undefined;
}

/** The first cause that fits some line wins. */
const CAUSES: [fits: (line: string) => boolean, cause: string][] = [
  [
    (line) => (READ_ONLY.test(line) || BUSY.test(line)) && /\.gitconfig|\.config\/git\/config/.test(line),
    "The sandbox keeps the user's own git configuration read-only. Without --global, `git config` asks to change this repository's.",
  ],
  [
    (line) =>
      (/could not (write|lock) config file|\.git\/(hooks|config)|\.husky\b/.test(line) &&
        (READ_ONLY.test(line) || BUSY.test(line))) ||
      /unable to write upstream branch configuration/i.test(line),
    "The sandbox blocked a write to git's hooks or configuration, so that part was not done. A command whose own text shows such a write asks the user first: `git config`, `git remote add`, `git branch -u`, `npx husky`, `pre-commit install`.",
  ],
  [
    (line) => READ_ONLY.test(line) && /\.git\//.test(line),
    "The sandbox keeps .git read-only, unless the command's own text has a git command that writes.",
  ],
  [
    (line) => READ_ONLY.test(line) && /\.cargo\/|\.m2\b|\.gradle\b|\/go\b|pnpm|yarn|corepack/.test(line),
    "The sandbox keeps package caches read-only until an install asks for one: `pnpm install`, `cargo fetch`, `go mod download` or the like, in the command's own text.",
  ],
  [
    (line) =>
      ((DENIED.test(line) || BUSY.test(line)) && /sock|unix|connect|listen|\bbus\b|\.pipe/i.test(line)) ||
      /connect ENOENT|(dial unix|on socket|through socket).*(no such file|\(2\))/i.test(line) ||
      /\/run\/.*(sock|\bbus\b|\.s\.PGSQL)|connect to the Docker|connection to your authentication agent/i.test(line),
    "The sandbox reaches no Unix sockets of programs outside it, such as Docker, ssh-agent and D-Bus.",
  ],
  [
    (line) =>
      READ_ONLY.test(line) ||
      ((BUSY.test(line) || /is a directory/i.test(line)) && /\.(git|vscode|mcp\.json|code-mode|codex)\b/.test(line)),
    "The sandbox made that path read-only. Commands can write in $TMPDIR and, unless the mode is read-only, in the workspace, but not in its git, editor, rules or MCP settings.",
  ],
  [
    (line) =>
      /network is unreachable|ENETUNREACH|EAI_AGAIN|could not resolve host|name resolution|UnknownHostException/i.test(
        line,
      ),
    "The sandbox has no direct network or DNS: only programs that use HTTP_PROXY, HTTPS_PROXY or ALL_PROXY reach other hosts. Node's fetch does with NODE_USE_ENV_PROXY=1, and ssh does not.",
  ],
  [
    (line) => line.includes("OSStatus -26276"),
    "On macOS, such a program can check a certificate only if a host was allowed for the thread before it started. If one has just been, run it again.",
  ],
  [
    (line) =>
      /could not read Username|Permission denied \(publickey|\bENEEDAUTH\b|\bE401\b|ERR_PNPM_FETCH_401|^User for \S+: |transfer.*\b401\b/.test(
        line,
      ),
    "The sandbox hides saved logins, so the server got none. If the user lets read_file read a package manager's settings file for the thread, commands get it with its logins.",
  ],
  [
    (line) => /failed to sign the data|Couldn't load public key|user\.signingkey/.test(line),
    "The sandbox hides signing keys and their agents, so git cannot sign.",
  ],
  [
    (line) => /no new privileges|No usable sandbox|(unshare|namespace).*not permitted/i.test(line),
    "The sandbox allows no sudo and no sandbox inside it.",
  ],
];

/** The exit code may be 0 after a failure: `| tail` loses it, and git goes on when it cannot save a setting. */
export function explainFailure(output: string, exitCode: number, context?: CommandContext): string | undefined {
  const lines = output
    .slice(-EXPLAINED_TAIL)
    .split("\n")
    .filter((line) => exitCode !== 0 || !/^\W*(npm )?warn/i.test(line) || !NOT_FOUND.test(line))
    .map((line) => line.slice(-MAX_LINE));
  const mayBeQuoted = exitCode === 0 && context?.onlyPrints;
  const errors = mayBeQuoted ? lines.filter((line) => FROM_SHELL.test(line)) : lines;
  const cause = CAUSES.find(([fits]) => errors.some(fits))?.[1];
  return (context && explainUnseen(lines, context)) ?? (cause && `${cause} ${wayOut(context)}`);
}

const PRINTS = /^(cd|echo|cat|head|tail|nl|less|grep|rg|sed|awk|jq|diff|sort|uniq|cut|wc|ls|find|xargs)$/;

export function onlyPrints(steps: readonly Step[]): boolean {
  return steps.every(({ program, args }) =>
    program === "git" ? args.some((arg) => /^(diff|show|log|grep|blame)$/.test(arg)) : PRINTS.test(program),
  );
}

/** `held` has the connections that waited for a question, each with whether that is still open. */
export function explainWait(held: ReadonlyMap<Access, boolean>, output: string): string | undefined {
  const targets = (isOpen: boolean): string =>
    [...held].flatMap(([access, open]) => (open === isOpen ? describeAccess(access).text : [])).join(", ");
  if (targets(true)) {
    return (
      `The command ended while the user was still being asked whether it may connect to ${targets(true)}, so that ` +
      "connection was never made. If its own timeout ran out, run it again with none, or a much longer one."
    );
  }
  if (!targets(false) || !/timed? ?out|deadline exceeded/i.test(output.slice(-EXPLAINED_TAIL))) return undefined;
  return `Its connection to ${targets(false)} waited for the user, who has allowed it. If it timed out meanwhile, run it again.`;
}
