// A layout as a Seatbelt profile. Of two rules that match, the later decides.
import { foldersToPin, type Rule } from "../layout.ts";

/** What ordinary programs ask of the system. The keychain, the pasteboard, Launch Services and DNS are not among them. */
const SERVICES = [
  "com.apple.system.opendirectoryd.libinfo",
  "com.apple.system.opendirectoryd.membership",
  "com.apple.system.notification_center",
  "com.apple.system.logger",
  "com.apple.logd",
  "com.apple.bsd.dirhelper",
  "com.apple.FSEvents",
  "com.apple.trustd.agent",
];
const DEVICES = ["/dev/null", "/dev/zero", "/dev/tty", "/dev/ptmx", "/dev/dtracehelper"];

const quote = (text: string): string => `"${text.replace(/["\\]/g, "\\$&")}"`;
const each = (filter: string, values: readonly string[]): string =>
  values.map((value) => `(${filter} ${quote(value)})`).join(" ");

const BASE = `(version 1)
(deny default)
(allow process-exec process-fork ipc-posix-sem ipc-posix-shm pseudo-tty)
(allow signal process-info* (target same-sandbox))
(allow sysctl-read)
(deny sysctl-read (sysctl-name-prefix "kern.procargs"))
(allow mach-lookup ${each("global-name", SERVICES)})
(allow file-read*)
(deny file-read* (regex #"^/dev/ttys"))
(allow file-write-data file-ioctl ${each("literal", DEVICES)} (subpath "/dev/fd"))
(allow file-read* file-write* file-ioctl (require-all (regex #"^/dev/ttys") (extension "com.apple.sandbox.pty")))
(allow network-bind network-inbound (local ip "localhost:*"))
(allow network-outbound (remote ip "localhost:*"))`;

function fileRules(rule: Rule): string[] {
  const path = each("subpath", [rule.path]);
  if (rule.access === "hidden") return [`(deny file-read* file-write* ${path})`];
  if (rule.access === "read") return [`(allow file-read* ${path})`, `(deny file-write* ${path})`];
  return [`(allow file-read* file-write* ${path})`];
}

/** `closedPorts` are the machine's own servers, and `terminal` is the command's, if it has one. */
export function seatbeltProfile(rules: readonly Rule[], closedPorts: readonly number[], terminal?: string): string {
  const roots = rules.filter(({ access }) => access === "write").map(({ path }) => path);
  const pinned = new Set([...roots, ...rules.flatMap((rule) => foldersToPin(rule, rules))]);
  return [
    BASE,
    ...(terminal ? [`(allow file-read* file-write-data file-ioctl ${each("literal", [terminal])})`] : []),
    "(deny file-ioctl (ioctl-command TIOCSTI))",
    ...closedPorts.map((port) => `(deny network-outbound (remote ip "localhost:${port}"))`),
    ...rules.flatMap(fileRules),
    ...[...pinned].map((path) => `(deny file-write-unlink ${each("literal", [path])})`),
  ].join("\n");
}
