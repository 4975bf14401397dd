import { createHash } from "node:crypto";
import { cpSync, existsSync, globSync, mkdirSync, readFileSync, rmSync, statSync, writeFileSync } from "node:fs";
import path from "node:path";
import { createVSIX } from "@vscode/vsce";
import manifest from "../package.json" with { type: "json" };
import { writeHost } from "./host.ts";
import { nodePackage, NOTICES_FILE, noticesFor } from "./notices.ts";
import { executableName, platformOf, THIS_TARGET } from "./platforms.ts";
import { copyTools } from "./tools.ts";

const BUNDLES = ["dist/*.cjs", "dist/bin/*.cjs", "dist/webview/*.{js,css}"];
const ASSETS = ["LICENSE", "CHANGELOG.md", "media/*", "dist/webview/*.ttf"];
const FOR_NPM = new Set(["scripts", "devDependencies", "allowScripts", "bin", "files", "private"]);

/** Puts the target's own programs into `folder`. `node` is the folder of its Node. */
function writePrograms(target: string, folder: string, node: string | undefined): void {
  if (target === THIS_TARGET) {
    cpSync("dist/bin", folder, { recursive: true, filter: (file) => path.parse(file).name !== "code-mode" });
    return;
  }
  if (platformOf(target).host && !node)
    throw new Error(`npm has no Node for ${target}. Pass --node FOLDER, with bin/node of version 26 and LICENSE.`);
  const to = { target, folder, node: path.join(node ?? "", "bin", executableName("node", target)) };
  if (target.startsWith("alpine") && !readFileSync(to.node).includes("/lib/ld-musl-"))
    throw new Error(
      `${to.node} is not built for musl, so it would not start on Alpine. Take the one of node:26-alpine.`,
    );
  copyTools(to);
  writeHost(to);
}

/** Writes exactly the files that the VSIX is to hold. */
function gather(folder: string, target: string, node: string | undefined): void {
  mkdirSync(folder, { recursive: true });
  writePrograms(target, path.join(folder, "dist/bin"), node);
  const bundles = globSync(BUNDLES);
  for (const file of [...bundles, ...globSync(ASSETS)]) cpSync(file, path.join(folder, file));
  cpSync("docs/marketplace.md", path.join(folder, "README.md"));
  const forEditor = Object.fromEntries(Object.entries(manifest).filter(([key]) => !FOR_NPM.has(key)));
  writeFileSync(path.join(folder, "package.json"), JSON.stringify(forEditor, undefined, 2));
  writeFileSync(path.join(folder, NOTICES_FILE), noticesFor(bundles, target, node));
  writeFileSync(path.join(folder, ".vscodeignore"), "");
}

function hashOf(folder: string): string {
  const hash = createHash("sha256");
  for (const name of globSync("**", { cwd: folder }).sort()) {
    const stats = statSync(path.join(folder, name));
    if (stats.isFile()) hash.update(`${name} ${stats.mode}`).update(readFileSync(path.join(folder, name)));
  }
  return hash.digest("hex");
}

/** Packages what is built in dist/, unless that is already done. Gives the file's path. */
export async function packageExtension(target = THIS_TARGET, node = nodePackage(target)): Promise<string> {
  const vsix = path.resolve(`dist/code-mode-${target}.vsix`);
  const stamp = `dist/build/${target}.vsix.built`;
  const folder = path.resolve(`dist/build/vsix-${process.pid}`);
  try {
    gather(folder, target, node);
    const wanted = hashOf(folder);
    if (existsSync(vsix) && existsSync(stamp) && readFileSync(stamp, "utf8") === wanted) return vsix;

    writeFileSync(stamp, "");
    await createVSIX({
      cwd: folder,
      packagePath: vsix,
      target: target === "universal" ? undefined : target,
      dependencies: false,
      allowMissingRepository: true,
      rewriteRelativeLinks: false,
    });
    writeFileSync(stamp, wanted);
    return vsix;
  } finally {
    rmSync(folder, { recursive: true, force: true });
  }
}
