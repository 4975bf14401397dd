import { getAsset, getAssetKeys, getRawAsset } from "node:sea";
import { Script } from "node:vm";
import { cacheOf, PART_FLAGS, RUNNER_FLAG, wrap } from "./parts.ts";
import type { Part } from "./parts.ts";

/** Each part is a bundle of its own, which keeps a runner small and quick to start. */
function loadPart(part: Part): unknown {
  // A host that was built on another platform has no caches.
  const cachedData = getAssetKeys().includes(cacheOf(part))
    ? new DataView(getRawAsset(cacheOf(part)) as ArrayBuffer)
    : undefined;
  const script = new Script(wrap(getAsset(part, "utf8")), { filename: part, cachedData });
  if (script.cachedDataRejected) process.emitWarning(`The ${part} starts slowly, because V8 refused its code cache.`);
  const loaded = { exports: {} };
  (script.runInThisContext() as (require: typeof load, module: object) => void)(load, loaded);
  return loaded.exports;
}

const load = (name: string): unknown => (Object.hasOwn(PART_FLAGS, name) ? loadPart(name as Part) : require(name));

// One executable is both the supervisor and its runners.
async function start(args: string[]): Promise<void> {
  const part = loadPart(args[0] === RUNNER_FLAG ? "runner" : "supervisor");
  await (part as { main(args: string[]): Promise<void> | void }).main(args);
}

start(process.argv.slice(2)).catch((error: unknown) => {
  console.error(`code-mode-host: ${error instanceof Error ? error.message : String(error)}`);
  process.exit(1);
});
