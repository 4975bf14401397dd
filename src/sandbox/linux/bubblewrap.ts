import { closeSync } from "node:fs";
import { type Confiner, FIRST_INPUT } from "../launch/parent-shell.ts";
import type { Mount } from "./mounts.ts";
import { openExactly } from "./open-exactly.ts";
import { seccompFilter } from "./seccomp.ts";

/** There is no `--unshare-net` here, because the thread's commands share one network namespace. */
const NAMESPACES = ["--unshare-user", "--unshare-pid", "--unshare-ipc", "--unshare-uts", "--as-pid-1"];
const RESTRAINTS = ["--cap-drop", "ALL", "--new-session", "--die-with-parent"];
/** /proc is read-only, because root needs no capability to write kernel settings there. */
const SYSTEM = ["--dev", "/dev", "--proc", "/proc", "--remount-ro", "/proc"];

let filter: Uint8Array | undefined;

/** The bubblewrap arguments and inputs that confine one command. Call `dispose` once bubblewrap has been spawned. */
export function bubblewrap(
  program: string,
  mounts: readonly Mount[],
  cwd: string,
  env: NodeJS.ProcessEnv,
): Confiner & { dispose(): void } {
  const inputs: Confiner["inputs"] = [];
  const input = (content: Uint8Array | number): string => String(FIRST_INPUT + inputs.push(content) - 1);
  const dispose = (): void => inputs.forEach((content) => typeof content === "number" && closeSync(content));
  const flagsFor = ({ path, source, text, link, writable }: Mount): string[] => {
    if (link !== undefined) return ["--symlink", link, path];
    if (source !== undefined) return [writable ? "--bind-fd" : "--ro-bind-fd", input(openExactly(source)), path];
    return text === undefined ? ["--tmpfs", path] : ["--ro-bind-data", input(Buffer.from(text)), path];
  };
  try {
    const root = mounts.find(({ path }) => path === "/") ?? { path: "/", source: "/" };
    const emptied = mounts.filter(
      ({ source, text, link, writable }) => !writable && (source ?? text ?? link) === undefined,
    );
    const flags = [
      ...flagsFor(root),
      ...SYSTEM,
      ...mounts.filter((mount) => mount !== root).flatMap(flagsFor),
      ...emptied.flatMap(({ path }) => ["--remount-ro", path]),
      "--seccomp",
      input((filter ??= seccompFilter())),
      "--chdir",
      cwd,
      // Passed as `--setenv`, variables such as LD_PRELOAD do not act on bubblewrap itself.
      ...Object.entries(env).flatMap(([name, value]) => (value === undefined ? [] : ["--setenv", name, value])),
    ];
    if (flags.some((flag) => flag.includes("\0"))) throw new Error("A path or a variable holds a NUL character.");
    const args = [...NAMESPACES, ...RESTRAINTS, "--args", input(Buffer.from(`${flags.join("\0")}\0`))];
    return { program, args: () => args, inputs, ownNamespace: true, dispose };
  } catch (error) {
    dispose();
    throw error;
  }
}
