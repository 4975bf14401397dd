import { setTimeout as sleep } from "node:timers/promises";
import { attempt } from "../../base/errors.ts";
import { ProcessTree } from "../../os/processes/process-tree.ts";
import type { Launch, RunningProcess } from "./launcher.ts";
import { type Confiner, type OnOutput, ParentShell } from "./parent-shell.ts";

/** The parent shell ends right after the command, unless a child still holds its output. */
const SETTLE_MS = 250;

/** Runs one command under a parent shell of its own, which leads its process tree. */
export async function startPosix(
  command: Launch,
  onOutput: OnOutput,
  binDir: string,
  confiner?: Confiner,
): Promise<RunningProcess> {
  const shell = await ParentShell.open(command, binDir, confiner);
  const tree = new ProcessTree(shell.pid);
  tree.watch();
  void shell.ended.then(() => tree.leaderEnded());
  let lingers = false;
  const exited = shell.run(command, onOutput).then(async (code) => {
    void shell.relayRest(onOutput);
    const settled = new AbortController();
    await Promise.race([shell.ended, sleep(SETTLE_MS, 0, settled).catch(() => {})]);
    settled.abort();
    lingers = attempt(() => process.kill(-shell.pid, 0)) ?? false;
    return code;
  });
  if (!command.takesInput) shell.finish();
  const gone = Promise.all([exited, tree.gone]).then(() => void (lingers = false));
  return {
    exited,
    gone,
    lingers: () => lingers,
    write: (text) => shell.write(text),
    async stop() {
      await tree.end();
      await Promise.race([exited, sleep(SETTLE_MS)]);
      await Promise.all([shell.abandon(), gone]);
    },
  };
}
