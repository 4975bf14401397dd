import { readdirSync, readFileSync } from "node:fs";
import path from "node:path";
import * as z from "zod";
import { packagesIn } from "./bundle.ts";
import { HOST_BUNDLES } from "./host.ts";
import { platformPackage } from "./packages.ts";
import { platformOf } from "./platforms.ts";
import { toolPackages } from "./tools.ts";

export const NOTICES_FILE = "THIRD-PARTY-NOTICES.txt";

const Manifest = z.object({ name: z.string(), version: z.string(), license: z.string() });
const LICENCE_FILE = /^(licen[cs]e|copying|notice)/i;

/** The npm package of ripgrep holds only the licence of its wrapper, not of the program. */
const RIPGREP =
  "ripgrep\n\nBy Andrew Gallant, under the Unlicense or the MIT licence. The program is linked with PCRE2, under the BSD\n" +
  "licence, and with the Rust crates that its source lists: https://github.com/BurntSushi/ripgrep";

function licencesIn(folder: string): string {
  const files = readdirSync(folder).filter((name) => LICENCE_FILE.test(name));
  return files.map((name) => readFileSync(path.join(folder, name), "utf8").trim()).join("\n\n");
}

function noticeOf(folder: string): string {
  const { name, version, license } = Manifest.parse(JSON.parse(readFileSync(`${folder}/package.json`, "utf8")));
  const text = licencesIn(folder) || "The package has no licence file. The terms are at https://spdx.org/licenses/.";
  return `${name} ${version} (${license})\n\n${text}`;
}

/** The folder with the target's Node and its licence, unless the registry has none. */
export function nodePackage(target: string): string | undefined {
  const name = platformOf(target).host?.node;
  return name && platformPackage(name);
}

/** The notices for these bundles, and for the programs that go with them on `target`. */
export function noticesFor(bundles: string[], target: string, node = nodePackage(target)): string {
  const { host, ripgrep } = platformOf(target);
  const ofHost = host ? [...HOST_BUNDLES.flatMap(packagesIn), "node_modules/isolated-vm"] : [];
  const folders = [...bundles.flatMap((file) => packagesIn(file)), ...ofHost, ...toolPackages(target)];
  return `${[
    "Code Mode contains the following work of others.",
    ...new Set(folders.map((folder) => noticeOf(folder)).sort()),
    `The catalog of models, from https://models.dev\n\n${licencesIn("src/models/catalog")}`,
    ...(ripgrep ? [RIPGREP] : []),
    ...(node ? [`Node.js ${process.versions.node.split(".")[0]}\n\n${licencesIn(node)}`] : []),
  ].join(`\n\n${"=".repeat(80)}\n\n`)}\n`;
}
