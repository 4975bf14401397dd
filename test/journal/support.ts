import { spawn } from "node:child_process";
import { createHash } from "node:crypto";
import { once } from "node:events";
import { readdirSync, readFileSync, statSync } from "node:fs";
import path from "node:path";
import { createInterface } from "node:readline";
import { onTestFinished } from "vitest";
import * as z from "zod";
import { parseJson } from "../../src/base/errors.ts";
import { AppClient } from "../../src/protocol/app/client.ts";
import type { AppNotification } from "../../src/protocol/app/methods.ts";
import { fromSnapshot, prepend } from "../../src/protocol/app/reducer.ts";
import type { ThreadId } from "../../src/protocol/ids.ts";
import { BIN, type scratchFolders, viewThread } from "../support/owner.ts";

/** Every file under a folder, by its path there. Locks are left unread, since reading one would free it. */
export function filesIn(folder: string) {
  const files = readdirSync(folder, { recursive: true, withFileTypes: true }).filter((entry) => entry.isFile());
  const read = (file: string) => (path.basename(file) === "lock" ? "" : readFileSync(file, "latin1"));
  const paths = files.map(({ parentPath, name }) => path.join(parentPath, name));
  return Object.fromEntries(paths.map((file) => [path.relative(folder, file), read(file)]));
}

/** A thread's state with every page in it. */
export async function readWhole(client: AppClient, threadId: ThreadId) {
  const state = fromSnapshot((await client.request("thread/read", { threadId })).snapshot);
  while (state.earlier !== null)
    prepend(state, await client.request("thread/items", { threadId, before: state.earlier }));
  return state;
}

/** The first notification from now on that is of this kind. */
export function nextNews(client: AppClient, method: AppNotification["method"]) {
  return new Promise<any>((resolve) => {
    const stop = client.listen((batch) => {
      const found = batch.find((each) => each.method === method);
      if (!found) return;
      stop();
      resolve(found.params);
    });
  });
}

/** The built `code-mode app-server`, for a test that kills, freezes or limits its owner. */
export async function spawnOwner(
  { root, home, cwd }: ReturnType<typeof scratchFolders>,
  modelUrl: string,
  { maxFileBlocks = "unlimited" } = {},
) {
  const flags = ["--model", "openai/gpt-5.5", "--base-url", modelUrl, "--sandbox", "danger-full-access"];
  const command = ["-c", `ulimit -f ${maxFileBlocks}; exec "$@"`, "sh", path.join(BIN, "code-mode"), "app-server"];
  const env = { PATH: "/usr/bin:/bin", HOME: root, CODE_MODE_HOME: home, OPENAI_API_KEY: "test-key" };
  const child = spawn("/bin/sh", [...command, ...flags], { cwd, env, stdio: ["pipe", "pipe", "ignore"] });
  const closed = once(child, "close");
  const kill = async () => {
    child.kill("SIGKILL");
    await closed;
  };
  onTestFinished(kill);
  child.stdin.on("error", () => {});
  const client = new AppClient((request) => void child.stdin.write(`${JSON.stringify(request)}\n`));
  createInterface({ input: child.stdout }).on("line", (line) => {
    // A kill can cut the last line short.
    const message = parseJson(z.any(), line);
    if (message) client.receive([message]);
  });
  await client.request("initialize", { clientInfo: { name: "test", version: "1" }, capabilities: { cells: true } });
  return {
    child,
    client,
    kill,
    newThread: async (ephemeral = false) =>
      viewThread(client, (await client.request("thread/start", { cwd, ephemeral })).thread.id),
  };
}

/** Bytes that do not compress, and are the same for the same seed. */
export const noise = (seed: unknown, length: number) =>
  createHash("shake256", { outputLength: length }).update(String(seed)).digest();

/** What the files under a folder take on the disk. */
export function diskUse(folder: string) {
  const names = readdirSync(folder, { recursive: true, encoding: "utf8" });
  const blocksOf = (name: string) => statSync(path.join(folder, name), { throwIfNoEntry: false })?.blocks ?? 0;
  return names.reduce((sum, name) => sum + blocksOf(name) * 512, 0);
}
