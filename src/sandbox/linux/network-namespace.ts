import { spawn } from "node:child_process";
import { once } from "node:events";
import { text } from "node:stream/consumers";
import { sandboxProgram, systemProgram } from "../../os/processes/programs.ts";

export interface NetworkNamespace {
  bwrap: string;
  /** `nsenter ...args COMMAND` runs a command in the namespace. */
  nsenter: string;
  args: string[];
  /** Ends the process that holds the namespace open. It then lasts as long as any process that has entered it. */
  release(): void;
}

/**
 * Creates a network namespace with only loopback. The helper enters it with nsenter and is not bubblewrap's child,
 * because Ubuntu's AppArmor profile forbids bubblewrap's descendants to use namespaces, which each command still needs.
 */
export async function createNetworkNamespace(): Promise<NetworkNamespace> {
  const [bwrap, nsenter] = [sandboxProgram(), systemProgram("nsenter")];
  if (!bwrap) throw new Error("bubblewrap is not installed.");
  if (!nsenter) throw new Error("nsenter, a part of util-linux, is not installed.");
  const flags = ["--unshare-user", "--unshare-net", "--die-with-parent", "--ro-bind", "/", "/"];
  const holder = spawn(bwrap, [...flags, "/bin/sh", "-c", "echo $$; read -r _"], { cwd: "/", env: {} });
  await once(holder, "spawn");
  const stderr = text(holder.stderr);
  const pid = await new Promise<number>((resolve) => {
    holder.stdout.on("data", (line) => resolve(Number(String(line)))).on("close", () => resolve(0));
  });
  const release = (): void => void holder.stdin.destroy();
  if (pid > 0) return { bwrap, nsenter, args: ["-t", String(pid), "-U", "-n", "--preserve-credentials"], release };
  release();
  throw new Error((await stderr).trim() || `${bwrap} ended at once.`);
}
