import { mkdirSync, readFileSync, writeFileSync } from "node:fs";
import path from "node:path";
import { build, type BuildOptions, type Plugin } from "esbuild";
import { VERSION } from "../src/base/version.ts";

const PACKAGE_FOLDER = /^.*node_modules\/(@[^/]+\/)?[^/]+/;

const recordOf = (output: string): string => `dist/build/contents/${path.basename(output)}.json`;

/** Leaves out what esbuild cannot tell is unused: all of the manifest but its version, and zod's other languages. */
const trim: Plugin = {
  name: "trim",
  setup(plugin) {
    plugin.onLoad({ filter: /zod.v4.locales.index\.js$/ }, () => ({
      contents: 'export { default as en } from "./en.js";',
    }));
    plugin.onLoad({ filter: /package\.json$/ }, ({ path: file }) =>
      file === path.resolve("package.json")
        ? { contents: JSON.stringify({ version: VERSION }), loader: "json" }
        : undefined,
    );
  },
};

/** Runs esbuild, and records the packages whose code is in each file that it writes. */
export async function bundle(options: BuildOptions): Promise<void> {
  const { metafile } = await build({ ...options, plugins: [trim, ...(options.plugins ?? [])], metafile: true });
  for (const [output, { inputs }] of Object.entries(metafile.outputs)) {
    const used = Object.entries(inputs).filter(([, { bytesInOutput }]) => bytesInOutput > 0);
    const folders = new Set(used.flatMap(([input]) => PACKAGE_FOLDER.exec(input)?.[0] ?? []));
    mkdirSync(path.dirname(recordOf(output)), { recursive: true });
    writeFileSync(recordOf(output), JSON.stringify([...folders]));
  }
}

/** The folders of the packages in a file that `bundle` wrote. */
export function packagesIn(output: string): string[] {
  return JSON.parse(readFileSync(recordOf(output), "utf8")) as string[];
}
