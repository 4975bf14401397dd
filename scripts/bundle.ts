import { mkdirSync, readFileSync, writeFileSync } from "node:fs";
import path from "node:path";
import { build, type BuildOptions } from "esbuild";

const PACKAGE_FOLDER = /^.*node_modules\/(@[^/]+\/)?[^/]+/;

const recordOf = (output: string): string => `dist/build/contents/${path.basename(output)}.json`;

/** Runs esbuild, and records the packages whose code is in each file that it writes. */
export async function bundle(options: BuildOptions): Promise<void> {
  const { metafile } = await build({ ...options, metafile: true });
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
