// Tells the model when a command's output shows that the sandbox was in its way, and what to do about it.
import { showWord } from "../base/reveal.ts";
import { realPathFrom, withHome } from "../os/paths.ts";

const ESCALATE =
  'If that is needed, sandbox_permissions: "require_escalated" asks to run the command outside the sandbox.';
/** For a command that looks for other processes. It finds none, and gets no error that would say why. */
export const HIDDEN_PROCESSES =
  'Each command sees only its own processes, and other commands of this thread still run. write_stdin with "\\u0003" stops one that gave a session_id, and the user can stop any.';
/** Only this many characters at the end of the output are searched, since errors come last. */
export const EXPLAINED_TAIL = 16_000;
const MAX_LINE = 1000;

const DENIED = /permission denied|operation not permitted|EACCES|EPERM/i;
/** Seatbelt has one error for all that it denies. */
const READ_ONLY = process.platform === "darwin" ? /operation not permitted|EPERM/i : /read-only file system|EROFS/i;
const BUSY = /resource busy|EBUSY/i;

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
}

/** Whatever in an error message could be a path: a word, or what stands between quotes or colons. */
function pathsIn(line: string): string[] {
  const pieces = [...line.split(/["'`‘’]|: /), ...line.split(/[\s"'`‘’()[\]<>,:;=]+/)];
  return pieces.map((piece) => piece.trim().replace(/(?<=\w)\.$/, "")).filter((piece) => /\w/.test(piece));
}

function explainUnseen(lines: readonly string[], { cwd, obstacleAt }: CommandContext): string | undefined {
  const named = lines.filter((line) => NOT_FOUND.test(line) || DENIED.test(line)).flatMap(pathsIn);
  for (const name of [...new Set(named)].slice(-MAX_PATHS)) {
    const path = realPathFrom(cwd, withHome(name));
    const obstacle = obstacleAt(path);
    if (obstacle === "private")
      return `The sandbox hides credentials and other private files, such as ${path}. ${ESCALATE}`;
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
    (line) =>
      /could not (write|lock) config file|\.git\/(hooks|config)/.test(line) &&
      (READ_ONLY.test(line) || BUSY.test(line)),
    "The sandbox keeps git's hooks and configuration read-only. `git -c NAME=VALUE` sets a value for one command.",
  ],
  [
    (line) => READ_ONLY.test(line) && /\.git\//.test(line),
    "The sandbox keeps .git read-only, unless the command's own text has a git command that writes.",
  ],
  [
    (line) => READ_ONLY.test(line) && /\.cargo\/|\.m2\/|pkg\/mod/.test(line),
    "The sandbox keeps package caches read-only for a build. `cargo fetch`, `go mod download` or `mvn dependency:resolve` in the same command asks for one.",
  ],
  [
    (line) => /operation not permitted|EPERM/i.test(line) && /sock|unix|connect|listen|\bbus\b|\.pipe/i.test(line),
    "The sandbox allows no Unix sockets, so Docker, ssh-agent, D-Bus and the like are out of reach.",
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
    (line) => /could not read Username|Permission denied \(publickey|\bENEEDAUTH\b|\bE401\b/.test(line),
    "The sandbox hides saved logins, so the server got none.",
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
    .map((line) => line.slice(-MAX_LINE));
  const mayBeQuoted = exitCode === 0 && context?.onlyPrints;
  const cause = mayBeQuoted ? undefined : CAUSES.find(([fits]) => lines.some(fits))?.[1];
  return (context && explainUnseen(lines, context)) ?? (cause && `${cause} ${ESCALATE}`);
}
