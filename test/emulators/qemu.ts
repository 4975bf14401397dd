import { mkdirSync, symlinkSync } from "node:fs";
import path from "node:path";
import { type Emulator, installPrograms, requireSuccess, runToEnd } from "./emulator.ts";

const LIBRARIES = "/usr/aarch64-linux-gnu/lib";
const LOADER = "ld-linux-aarch64.so.1";

/**
 * In namespaces of its own, has the kernel start arm64 programs through qemu, so that they can start each other and the
 * machine stays as it is. Their libraries are laid over /usr/lib, because qemu's own option for that also redirects `/`.
 */
const SET_UP = `set -e
mount -t overlay -o "lowerdir=$ARM_LIBRARIES:/usr/lib" none /usr/lib
mount -t binfmt_misc none /proc/sys/fs/binfmt_misc
cat /usr/lib/binfmt.d/qemu-aarch64.conf > /proc/sys/fs/binfmt_misc/register
[ -z "$HELD" ] || mount --bind "$HELD" "$HELD"
exec "$@"`;

/** Linux on arm64. */
export async function startQemu(root: string): Promise<Emulator> {
  const libraries = path.join(root, "lib");
  mkdirSync(libraries);
  symlinkSync(LIBRARIES, path.join(libraries, "aarch64-linux-gnu"));
  symlinkSync(path.join(LIBRARIES, LOADER), path.join(libraries, LOADER));
  const env = { PATH: "/usr/bin:/bin", HOME: root, OPENAI_API_KEY: "test-key", ARM_LIBRARIES: libraries, HELD: "" };
  const run = (command: string[], cwd: string) =>
    runToEnd(["unshare", "--map-root-user", "--mount", "sh", "-c", SET_UP, "sh", ...command], cwd, env, root);
  const needs = "qemu needs Linux 6.7 or later, and the packages that .ci/run installs.";
  requireSuccess(await run([path.join("/usr/lib", LOADER), "--version"], root), needs);

  const binDir = await installPrograms("linux-arm64", path.join(root, "programs"));
  return {
    disk: root,
    codeMode: (args, cwd) => run([path.join(binDir, "code-mode"), ...args], cwd),
    // Linux renames over a file that is only open, but not over one that is mounted by itself, as in a container.
    async hold(file) {
      env.HELD = file;
      return { [Symbol.asyncDispose]: async () => void (env.HELD = "") };
    },
    async [Symbol.asyncDispose]() {},
  };
}
