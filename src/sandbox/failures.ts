import { credentialPaths } from "./credentials.ts";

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

const namesHidden = (line: string): boolean =>
  /\.code-mode\b|\.ssh\/|\.aws\/|\.gnupg\b/.test(line) ||
  [...credentialPaths(), process.env.CODE_MODE_HOME].some((path) => path && line.includes(path));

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
  [(line) => DENIED.test(line) && namesHidden(line), "The sandbox hides credentials and Code Mode's own data."],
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

/** What to tell the model when a confined command's output shows that the sandbox made it fail. */
export function explainFailure(output: string, exitCode: number): string | undefined {
  if (exitCode === 0) return undefined;
  const lines = output
    .slice(-EXPLAINED_TAIL)
    .split("\n")
    .map((line) => line.slice(-MAX_LINE));
  const cause = CAUSES.find(([fits]) => lines.some(fits))?.[1];
  return cause && `${cause} ${ESCALATE}`;
}
