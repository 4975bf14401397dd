import { closeSync } from "node:fs";
import { type Confiner, FIRST_INPUT } from "../launch/parent-shell.ts";
import type { Mount } from "./mounts.ts";
import { openExactly } from "./open-exactly.ts";
import { seccompFilter } from "./seccomp.ts";

/** The other namespaces are the sandbox's, which all its commands share. */
const RESTRAINTS = ["--unshare-user", "--cap-drop", "ALL", "--new-session"];
/** /proc is read-only, because root needs no capability to write kernel settings there. */
const SYSTEM = ["--dev", "/dev", "--proc", "/proc", "--remount-ro", "/proc"];

let filter: Uint8Array | undefined;

/**
 * The arguments and inputs that confine one command, given a command that runs bubblewrap in a sandbox's namespaces.
 * Call `dispose` once that has been spawned.
 */
export function bubblewrap(
  [program = "", ...prefix]: readonly string[],
  mounts: readonly Mount[],
  cwd: string,
  env: NodeJS.ProcessEnv,
): Confiner & { dispose(): void } {
  const inputs: Confiner["inputs"] = [];
  const input = (content: Uint8Array | number): string => String(FIRST_INPUT + inputs.push(content) - 1);
  const dispose = (): void => inputs.forEach((content) => typeof content === "number" && closeSync(content));
  const flagsFor = ({ path, source, text, link, writable, locked }: Mount): string[] => {
    if (link !== undefined) return ["--symlink", link, path];
    if (source !== undefined) return [writable ? "--bind-fd" : "--ro-bind-fd", input(openExactly(source)), path];
    if (locked) return ["--perms", "0000", "--tmpfs", path];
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
    const args = [...prefix, ...RESTRAINTS, "--args", input(Buffer.from(`${flags.join("\0")}\0`))];
    return { program, args: () => args, inputs, setsUp: true, dispose };
  } catch (error) {
    dispose();
    throw error;
  }
}
