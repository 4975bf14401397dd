import { getAsset, getAssetKeys, getRawAsset } from "node:sea";
import { Script } from "node:vm";
import { cacheOf, RUNNER_FLAG, wrap } from "./parts.ts";
import type { Part } from "./parts.ts";

// One executable plays both parts. Each is a bundle of its own, which keeps a runner small and quick to start.
const args = process.argv.slice(2);
const part: Part = args[0] === RUNNER_FLAG ? "runner" : "supervisor";

// A host that was built on another platform has no caches.
const cachedData = getAssetKeys().includes(cacheOf(part))
  ? new DataView(getRawAsset(cacheOf(part)) as ArrayBuffer)
  : undefined;
const script = new Script(wrap(getAsset(part, "utf8")), { filename: part, cachedData });
if (script.cachedDataRejected) process.emitWarning(`The ${part} starts slowly, because V8 refused its code cache.`);

const loaded = { exports: {} as { main(args: string[]): Promise<void> | void } };
async function start(): Promise<void> {
  (script.runInThisContext() as (require: NodeJS.Require, module: object) => void)(require, loaded);
  await loaded.exports.main(args);
}

start().catch((error: unknown) => {
  console.error(`code-mode-host: ${error instanceof Error ? error.message : String(error)}`);
  process.exit(1);
});
