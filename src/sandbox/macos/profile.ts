// A layout as a Seatbelt profile. Of two rules that match, the later decides.
import { ancestry } from "../../os/paths.ts";
import type { Link } from "../guards.ts";
import { foldersToPin, isVisible, type PathRule } from "../layout.ts";
import type { PortRules } from "./ports.ts";

/**
 * What ordinary programs ask of the system. The keychain, the pasteboard, Launch Services and DNS are not among them.
 * Nor are dirhelper and the membership service: without them, `mktemp` and `xcrun` are told of `TMPDIR` in place of
 * the person's own temporary folder, which they could not write to.
 */
const SERVICES = [
  "com.apple.system.opendirectoryd.libinfo",
  "com.apple.system.notification_center",
  "com.apple.system.logger",
  "com.apple.logd",
  "com.apple.FSEvents",
  "com.apple.PowerManagement.control",
  // Rust's HTTP clients ask it for the system's proxy, and panic if it does not answer.
  "com.apple.SystemConfiguration.configd",
];
/** Go checks certificates with this service. It is a way out, since it fetches a certificate's URLs unconfined. */
const TRUST_SERVICE = "com.apple.trustd.agent";
const DEVICES = ["/dev/null", "/dev/zero", "/dev/tty", "/dev/ptmx", "/dev/dtracehelper"];
/** By number, since older systems refuse a profile that names it. */
const TIOCSTI = 0x80017472;
/** These change a file that is open only for reading, and `deny default` does not cover them. */
const [F_MAKECOMPRESSED, F_TRANSFEREXTENTS] = [80, 110];

export interface ProfileOptions {
  shortcuts?: readonly Link[];
  ports?: PortRules;
  /** The path of the command's terminal, if it has one. */
  terminal?: string | undefined;
  checksCertificates?: boolean;
}

const quote = (text: string): string => `"${text.replace(/["\\]/g, "\\$&")}"`;
const each = (filter: string, values: readonly string[]): string =>
  values.map((value) => `(${filter} ${quote(value)})`).join(" ");

const BASE = `(version 1)
(deny default)
(allow process-exec process-fork ipc-posix-sem ipc-posix-shm pseudo-tty)
(allow signal process-info* (target same-sandbox))
(allow sysctl-read)
(deny sysctl-read (sysctl-name-prefix "kern.procargs"))
(allow sysctl-write ${each("sysctl-name", ["kern.grade_cputype", "kern.tcsm_enable"])})
(allow iokit-open (iokit-registry-entry-class "RootDomainUserClient"))
(deny system-fcntl (fcntl-command ${F_MAKECOMPRESSED} ${F_TRANSFEREXTENTS}))
(allow mach-lookup ${each("global-name", SERVICES)})
(allow file-read* (literal "/") (subpath "/dev"))
(allow file-read-metadata ${each("literal", ["/tmp", "/var"])})
(deny file-read* (regex #"^/dev/ttys"))
(allow file-write-data file-ioctl ${each("literal", DEVICES)} (subpath "/dev/fd"))
(allow file-read* file-write* file-ioctl (require-all (regex #"^/dev/ttys") (extension "com.apple.sandbox.pty")))
(allow network-bind network-inbound (local ip "localhost:*"))`;

function networkRules(ports: PortRules): string[] {
  const rule = (verb: string, port: number | "*"): string =>
    `(${verb} network-outbound (remote ip "localhost:${port}"))`;
  if ("only" in ports) return ports.only.map((port) => rule("allow", port));
  return [rule("allow", "*"), ...ports.allBut.map((port) => rule("deny", port))];
}

function fileRules(rule: PathRule): string[] {
  const path = each("subpath", [rule.path]);
  if (rule.access === "hidden") return [`(deny file-read* file-write* ${path})`];
  if (rule.access === "read") return [`(allow file-read* ${path})`, `(deny file-write* ${path})`];
  return [`(allow file-read* file-write* ${path})`];
}

export function seatbeltProfile(rules: readonly PathRule[], options: ProfileOptions = {}): string {
  const { shortcuts = [], ports = { only: [] }, terminal, checksCertificates } = options;
  const roots = rules.filter(({ access }) => access === "write").map(({ path }) => path);
  const pinned = new Set([...roots, ...rules.flatMap((rule) => foldersToPin(rule, rules))]);
  const open = rules.filter(({ access }) => access !== "hidden");
  const onTheWay = new Set([...open, ...shortcuts].flatMap(({ path }) => ancestry(path)));
  const hiddenOnTheWay = [...onTheWay].filter((path) => !isVisible(path, rules));
  return [
    BASE,
    ...(checksCertificates ? [`(allow mach-lookup ${each("global-name", [TRUST_SERVICE])})`] : []),
    ...(terminal ? [`(allow file-read* file-write-data file-ioctl ${each("literal", [terminal])})`] : []),
    `(deny file-ioctl (ioctl-command ${TIOCSTI}))`,
    ...networkRules(ports),
    ...rules.flatMap(fileRules),
    // Resolving a path looks at each folder in it.
    ...hiddenOnTheWay.map((path) => `(allow file-read-metadata ${each("literal", [path])})`),
    // Otherwise a command could rename a prepared folder to a missing parent's name, and so create a protected path.
    ...[...pinned].map((path) => `(deny file-write-unlink file-write-create ${each("literal", [path])})`),
  ].join("\n");
}
