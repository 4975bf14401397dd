import { createHash } from "node:crypto";
import { existsSync, readFileSync, statSync, writeFileSync } from "node:fs";
import path from "node:path";
import { createVSIX, listFiles, PackageManager } from "@vscode/vsce";

const TARGET = `${process.platform}-${process.arch}`;

/** Packages what is built in dist/, unless that is already done. Gives the file's path. */
export async function packageExtension(): Promise<string> {
  const vsix = path.resolve(`dist/code-mode-${TARGET}.vsix`);
  const stamp = "dist/build/vsix.built";
  const inputs = createHash("sha256");
  for (const file of (await listFiles({ packageManager: PackageManager.None })).sort()) {
    inputs.update(`${file} ${statSync(file).mode}`).update(readFileSync(file));
  }
  const wanted = inputs.digest("hex");
  if (existsSync(vsix) && existsSync(stamp) && readFileSync(stamp, "utf8") === wanted) return vsix;

  writeFileSync(stamp, "");
  await createVSIX({
    packagePath: vsix,
    target: TARGET,
    dependencies: false,
    allowMissingRepository: true,
    rewriteRelativeLinks: false,
  });
  writeFileSync(stamp, wanted);
  return vsix;
}
