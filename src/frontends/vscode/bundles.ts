import { once } from "node:events";
import { readFile } from "node:fs/promises";
import { createRequire } from "node:module";
import path from "node:path";
import { setImmediate } from "node:timers/promises";
import { Script } from "node:vm";
import { Worker } from "node:worker_threads";
import { CodeCache } from "./code-cache.ts";

const SLICE_MS = 10;

const COMPILER = `
const { parentPort, workerData } = require("node:worker_threads");
parentPort.postMessage(new (require("node:vm").Script)(workerData).createCachedData());`;

/** What `scripts/pausing.ts` makes of a CommonJS bundle. */
type PausingBundle = (
  module: { exports: object },
  require: (id: string) => unknown,
  file: string,
  folder: string,
) => Iterable<void>;

async function compileOnAnotherThread(source: string): Promise<Uint8Array> {
  const [compiled] = await once(new Worker(COMPILER, { eval: true, workerData: source }), "message");
  return compiled as Uint8Array;
}

/** Loads our bundles without holding the extension host, where `require` would take up to 130 ms in one go. */
export class Bundles {
  readonly #folder: string;
  readonly #storage: string;
  readonly #loaded = new Map<string, Promise<object>>();
  readonly #scripts = new Map<CodeCache, Script>();

  constructor(folder: string, storage: string) {
    this.#folder = folder;
    this.#storage = storage;
  }

  /** Gives its exports. */
  load(name: string): Promise<object> {
    const loaded = this.#loaded.get(name) ?? this.#run(path.join(this.#folder, name));
    this.#loaded.set(name, loaded);
    return loaded;
  }

  /** Keeps for the next window all that this one has compiled. */
  async saveCompiled(): Promise<void> {
    for (const [cache, script] of this.#scripts) await cache.write(script.createCachedData());
  }

  async #run(file: string): Promise<object> {
    const bundle = await this.#compile(file);
    const requireOther = createRequire(file);
    // A bundle names another only in an `import()`, which esbuild turns into a promise of what `require` gives.
    const promiseOf = (name: string): object => ({
      // oxlint-disable-next-line unicorn/no-thenable
      then: (...handlers: []) => this.load(name).then(...handlers),
    });
    const require = (id: string): unknown => (id.startsWith("./") ? promiseOf(id.slice(2)) : requireOther(id));
    const module = { exports: {} };
    await setImmediate();
    let began = performance.now();
    for (const _ of bundle(module, require, file, this.#folder)) {
      if (performance.now() - began < SLICE_MS) continue;
      await setImmediate();
      began = performance.now();
    }
    await setImmediate();
    return module.exports;
  }

  async #compile(file: string): Promise<PausingBundle> {
    const source = `(function (module) {${await readFile(file, "utf8")}\nreturn module.exports;})({})`;
    const cache = new CodeCache(path.join(this.#storage, "compiled", path.basename(file, ".cjs")), source);
    const cachedData = (await cache.read()) ?? (await compileOnAnotherThread(source).catch(() => undefined));
    const script = new Script(source, { filename: file, cachedData });
    this.#scripts.set(cache, script);
    return script.runInThisContext() as PausingBundle;
  }
}
