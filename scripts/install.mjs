// Installs the packages unless they already match the lockfile. This runs on the machine's own Node; it brings the
// pinned Node that every later script uses.
import { execSync, spawnSync } from "node:child_process";
import { createHash } from "node:crypto";
import { existsSync, readFileSync, writeFileSync } from "node:fs";
import path from "node:path";

const stamp = "node_modules/.installed";
const wanted = createHash("sha256").update(readFileSync("package-lock.json")).digest("hex");

if (!existsSync(stamp) || readFileSync(stamp, "utf8") !== wanted) {
  // The flags of an `npm pack` or `npm install` that runs this script reach it as variables, and are not meant for here.
  const here = "--prefix . --global=false --no-dry-run --no-save --include=dev --include=optional --loglevel=error";
  const env = { ...process.env, npm_config_allow_scripts: undefined, _PACOTE_NO_PREPARE_: undefined };
  execSync(`npm install ${here}`, { env, stdio: ["ignore", 2, 2] });

  const node = spawnSync(`${path.join("node_modules", ".bin", "node")} --version`, { shell: true, encoding: "utf8" });
  if (node.status !== 0) {
    const remedy = node.stderr.includes("libatomic")
      ? "Install libatomic1 (Debian, Ubuntu) or libatomic (Fedora)."
      : "It runs on Linux with glibc 2.28 or later, on macOS, and on Windows. On Windows for Arm, run npm with an x64 Node.";
    console.error(`The project's Node does not start: ${node.stderr.trim()}\n${remedy}`);
    process.exit(1);
  }
  writeFileSync(stamp, wanted);
}
