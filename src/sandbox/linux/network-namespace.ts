import { spawn } from "node:child_process";
import { once } from "node:events";
import { text } from "node:stream/consumers";
import { sandboxProgram, systemProgram } from "../../os/processes/programs.ts";

export interface NetworkNamespace {
  bwrap: string;
  /** With `args` and then a command line, it runs that in the namespace. */
  nsenter: string;
  args: string[];
  /** The namespace lasts for as long as a process that has entered it does. */
  release(): void;
}

/**
 * Makes a network with nothing but loopback. It is entered from outside because Ubuntu's profile for bubblewrap takes
 * from all its descendants the right to use namespaces, which each command still needs.
 */
export async function createNetworkNamespace(): Promise<NetworkNamespace> {
  const [bwrap, nsenter] = [sandboxProgram(), systemProgram("nsenter")];
  if (!bwrap) throw new Error("bubblewrap is not installed.");
  if (!nsenter) throw new Error("nsenter, a part of util-linux, is not installed.");
  const flags = ["--unshare-user", "--unshare-net", "--die-with-parent", "--ro-bind", "/", "/"];
  const holder = spawn(bwrap, [...flags, "/bin/sh", "-c", "echo $$; read -r _"], { cwd: "/", env: {} });
  await once(holder, "spawn");
  const complaint = text(holder.stderr);
  const pid = await new Promise<number>((resolve) => {
    holder.stdout.on("data", (line) => resolve(Number(String(line)))).on("close", () => resolve(0));
  });
  const release = (): void => void holder.stdin.destroy();
  if (pid > 0) return { bwrap, nsenter, args: ["-t", String(pid), "-U", "-n", "--preserve-credentials"], release };
  release();
  throw new Error((await complaint).trim() || `${bwrap} ended at once.`);
}
