// The worker thread that scans workspaces and stores their files. None of that may hold up the editor.
import { existsSync } from "node:fs";
import { parentPort } from "node:worker_threads";
import { failureOf } from "../../base/errors.ts";
import type { Call, Place, Reply } from "./calls.ts";
import type { Progress } from "./copying.ts";
import { isDamage } from "./database.ts";
import { WorkspaceFiles } from "./workspace-files.ts";

/** After this long with no call, a workspace gives up its watches. */
const IDLE_MS = 10 * 60_000;

interface Open {
  folder: string;
  files: WorkspaceFiles;
  timer: NodeJS.Timeout;
  calls: number;
}

const workspaces = new Map<string, Open>();
const reply = (message: Reply): void => parentPort?.postMessage(message);

async function close(key: string): Promise<void> {
  const workspace = workspaces.get(key);
  workspaces.delete(key);
  clearTimeout(workspace?.timer);
  await workspace?.files.close();
}

function open(place: Place): Open {
  const known = workspaces.get(place.key);
  if (known?.files.exists) return known;
  close(place.key).catch(() => {});
  const closeIfIdle = (): void => {
    if (workspace.calls > 0 || workspace.files.isBusy) workspace.timer.refresh();
    else close(place.key).catch(() => {});
  };
  const workspace: Open = {
    folder: place.folder,
    files: new WorkspaceFiles(place),
    timer: setTimeout(closeIfIdle, IDLE_MS),
    calls: 0,
  };
  workspaces.set(place.key, workspace);
  return workspace;
}

/** Closes a workspace for every owner in this process. */
async function closeAt(folder: string): Promise<void> {
  const keys = [...workspaces].filter(([, workspace]) => workspace.folder === folder).map(([key]) => key);
  await Promise.allSettled(keys.map(close));
}

async function answer(call: Call): Promise<unknown> {
  const { place, method } = call;
  if (method === "close") return close(place.key);
  if (method === "threadDeleted") {
    await (await import("./removal.ts")).removeUnused(place.home, place.folder, closeAt);
    if (!existsSync(place.folder)) return undefined;
  }
  try {
    return await perform(call);
  } catch (error) {
    if (!isDamage(error)) throw error;
    await closeAt(place.folder);
    await (await import("./removal.ts")).replaceDamaged(place.home, place.folder);
    return perform(call);
  }
}

async function perform({ id, place, method, input }: Call): Promise<unknown> {
  const workspace = open(place);
  workspace.files.place = place;
  workspace.calls++;
  try {
    return await workspace.files[method](input as never, (progress: Progress) => reply({ id, progress }));
  } finally {
    workspace.calls--;
    if (workspaces.get(place.key) === workspace) workspace.timer.refresh();
  }
}

parentPort?.on("message", (call: Call) => {
  answer(call).then(
    (result) => reply({ id: call.id, result }),
    (error: unknown) => reply({ id: call.id, error: failureOf(error, "journal_failed") }),
  );
});
