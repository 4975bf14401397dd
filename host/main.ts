import { getAsset, getAssetKeys, getRawAsset } from "node:sea";
import { Script } from "node:vm";
import { BUNDLE_FLAGS, type BundleName, cacheOf, RUNNER_FLAG, wrap } from "./bundles.ts";

/** Runs one of the bundles embedded in the executable, and gives its exports. */
function loadBundle(bundle: BundleName): unknown {
  // A host that was built on another platform has no caches.
  const cachedData = getAssetKeys().includes(cacheOf(bundle))
    ? new DataView(getRawAsset(cacheOf(bundle)) as ArrayBuffer)
    : undefined;
  const script = new Script(wrap(getAsset(bundle, "utf8")), { filename: bundle, cachedData });
  if (script.cachedDataRejected) process.emitWarning(`The ${bundle} starts slowly, because V8 refused its code cache.`);
  const loaded = { exports: {} };
  (script.runInThisContext() as (require: typeof load, module: object) => void)(load, loaded);
  return loaded.exports;
}

const load = (name: string): unknown =>
  Object.hasOwn(BUNDLE_FLAGS, name) ? loadBundle(name as BundleName) : require(name);

// One executable is both the supervisor and its runners.
async function start(args: string[]): Promise<void> {
  const program = loadBundle(args[0] === RUNNER_FLAG ? "runner" : "supervisor");
  await (program as { main(args: string[]): Promise<void> | void }).main(args);
}

start(process.argv.slice(2)).catch((error: unknown) => {
  console.error(`code-mode-host: ${error instanceof Error ? error.message : String(error)}`);
  process.exit(1);
});
