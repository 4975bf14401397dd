// Installs the packages unless they already match the lockfile. This is the one script that runs on the
// machine's own Node; it brings the pinned Node that every later script uses.
import { execSync } from "node:child_process";
import { createHash } from "node:crypto";
import { existsSync, readFileSync, writeFileSync } from "node:fs";

const stamp = "node_modules/.installed";
const wanted = createHash("sha256").update(readFileSync("package-lock.json")).digest("hex");

if (!existsSync(stamp) || readFileSync(stamp, "utf8") !== wanted) {
  execSync("npm install --no-save --include=dev --include=optional --loglevel=error", { stdio: "inherit" });
  writeFileSync(stamp, wanted);
}
