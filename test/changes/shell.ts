import { execFileSync } from "node:child_process";
import { globSync, statSync, utimesSync } from "node:fs";
import { expect } from "vitest";
import { startOwner } from "../support/owner.ts";
import { openFolder } from "./support.ts";

export const exec = (cmd: string, more = {}) =>
  `text((await tools.exec_command(${JSON.stringify({ cmd, ...more })})).output)`;

const GIT = [
  "-c",
  "user.name=Test",
  "-c",
  "user.email=test@example.invalid",
  "-c",
  "gc.auto=0",
  "-c",
  "core.safecrlf=false",
];
export const git = (cwd: string, ...args: string[]) =>
  execFileSync("git", [...GIT, ...args], { cwd, encoding: "utf8" });

export function commitAll(cwd: string) {
  git(cwd, "init", "-q");
  git(cwd, "add", "-A");
  git(cwd, "commit", "-qm", "All");
}

/** A thread in a folder with these files, whose commands really run. Every question is answered with yes. */
export async function withShell(
  files: Parameters<typeof openFolder>[0],
  options: Parameters<typeof openFolder>[1] = {},
) {
  const folder = await openFolder(files, { start: startOwner, ...options });
  const { owner, thread } = folder;
  owner.client.listen((batch) => {
    for (const { method, params } of batch as any[]) {
      if (method !== "approval/requested") continue;
      const { threadId, approval } = params;
      void owner.client.request("approval/respond", { threadId, requestId: approval.requestId, decision: "accept" });
    }
  });
  const nameOf = (file: string) => file.slice(owner.cwd.length + 1);
  return {
    ...folder,
    cwd: owner.cwd,
    /** Runs a command, and gives what its card says. */
    sh: async (cmd: string, more = {}) => {
      const { error } = await thread.run(exec(cmd, more));
      if (error) throw new Error(error);
      const { changed, aggregatedOutput } = thread.items("commandExecution").at(-1);
      return {
        output: aggregatedOutput,
        files: changed?.files.map(({ path, kind }) => `${nameOf(path)} ${kind}`).sort() ?? [],
        notCovered: changed?.notCovered.map(({ path, why }) => `${nameOf(path)}: ${why}`).sort() ?? [],
      };
    },
  };
}

/** Kills an owner once it has recorded that it outlived every change so far, and returns when a new change is later. */
export async function killAfterSignOfLife(home: string, kill: () => Promise<void>) {
  const lastSignMs = () => Math.max(...globSync(`${home}/workspaces/*/owners/*`).map((each) => statSync(each).mtimeMs));
  const nowMs = Date.now() + 1;
  await expect.poll(lastSignMs, { timeout: 20_000 }).toBeGreaterThan(nowMs);
  await kill();
  const fileClockMs = () => (utimesSync(home, 1, 1), statSync(home).ctimeMs);
  await expect.poll(fileClockMs).toBeGreaterThan(lastSignMs());
}
