// Installs the system packages that the tests need, or names the command that does.

import { messageOf } from "../src/base/errors.ts";
import { findProgram, installSystemPackages } from "./editor/programs.ts";

/** Each program, with the package that has it. */
const NEEDED = {
  curl: "curl",
  git: "git",
  openssl: "openssl",
  patch: "patch",
  ...(process.platform === "linux" && { bwrap: "bubblewrap", nsenter: "util-linux", ps: "procps" }),
};

const missing = Object.entries(NEEDED).flatMap(([program, name]) => (findProgram(program) ? [] : name));
try {
  if (missing.length > 0) installSystemPackages(missing);
} catch (error) {
  console.error(messageOf(error));
  process.exit(1);
}
