import { execFile } from "node:child_process";
import { existsSync, readFileSync, statSync } from "node:fs";
import { promisify } from "node:util";
import { attempt, messageOf } from "../base/errors.ts";
import { sandboxProgram, systemProgram } from "../os/processes/programs.ts";
import { diagnose, type Unavailable } from "./diagnosis.ts";
import { bubblewrap } from "./linux/bubblewrap.ts";
import { Jail } from "./linux/jail.ts";
import { createNetworkNamespace } from "./linux/network-namespace.ts";
import { ProcessNamespace } from "./linux/process-namespace.ts";
import { seatbeltProfile } from "./macos/profile.ts";

const SETUID = 0o4000;
const TRIVIAL = { shell: "/bin/sh", args: ["-c", "exit 0"], cwd: "/", env: {}, tty: false };

async function tryBubblewrap(): Promise<void> {
  const network = await createNetworkNamespace();
  const inNetwork = [network.nsenter, ...network.args];
  const processes = await ProcessNamespace.create([...inNetwork, network.bwrap]).finally(() => network.release());
  try {
    const confiner = bubblewrap([network.nsenter, ...processes.enter, network.bwrap], [], TRIVIAL.cwd, {});
    const opening = Jail.open(TRIVIAL, "", confiner, processes);
    confiner.dispose();
    const jail = await opening;
    const code = await jail.run(TRIVIAL, () => {}).finally(() => jail.close());
    if (code !== 0) throw new Error(`A command in it ended with code ${code}.`);
  } finally {
    await processes.end();
  }
}

async function trySeatbelt(): Promise<void> {
  const args = ["-p", seatbeltProfile([{ path: "/", access: "read" }]), TRIVIAL.shell, ...TRIVIAL.args];
  await promisify(execFile)(sandboxProgram() ?? "/usr/bin/sandbox-exec", args, { cwd: "/" }).catch(
    (error: { stderr?: string }) => {
      throw new Error(error.stderr || messageOf(error));
    },
  );
}

/** Runs a command in a real sandbox, to learn whether this machine has one. */
export async function probeSandbox(): Promise<{ available: true } | Unavailable> {
  const { platform } = process;
  try {
    if (platform !== "linux" && platform !== "darwin")
      throw new Error("There is no sandbox for this operating system.");
    await (platform === "linux" ? tryBubblewrap() : trySeatbelt());
    return { available: true };
  } catch (error) {
    const program = sandboxProgram();
    return diagnose(messageOf(error), {
      platform,
      program,
      isSetuid: ((attempt(() => statSync(program ?? "").mode) ?? 0) & SETUID) !== 0,
      isRoot: process.getuid?.() === 0,
      has: (name) => systemProgram(name) !== undefined,
      setting: (name) => attempt(() => readFileSync(`/proc/sys/${name.replace(".", "/")}`, "utf8").trim()),
      inContainer: ["/.dockerenv", "/run/.containerenv", "/run/secrets/kubernetes.io"].some((path) => existsSync(path)),
    });
  }
}
