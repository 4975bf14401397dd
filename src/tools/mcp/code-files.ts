import { statSync } from "node:fs";
import path from "node:path";
import { contains } from "../../gate/sandbox/boundaries.ts";
import { commandOf, type Placed } from "./variables.ts";

const SCRIPT = /\.([cm]?[jt]s|py|rb|php|sh|ps1|go|jar|dll)$/i;
const PACKAGE_RUNNER = /^(npm|npx|pnpm|yarn|bunx?)(\.cmd|\.exe)?$/i;
const PYTHON_RUNNER = /^(uv|poetry|pdm)(\.exe)?$/i;

/** Where an interpreter or a launcher would look for the code that a word names. */
function candidatesFor(word: string): string[] {
  const [npmPackage, pythonModule] = [word.replace(/(?<=.)@.*/, ""), word.replaceAll(".", "/")];
  return [
    ...(SCRIPT.test(word) ? [word] : []),
    `node_modules/.bin/${npmPackage}`,
    `node_modules/${npmPackage}/package.json`,
    ...[".py", "/__init__.py", "/__main__.py"].map((end) => pythonModule + end),
  ];
}

/** No program can set a file's ctime back. */
function versionOf(file: string): string | undefined {
  try {
    const stats = statSync(file, { throwIfNoEntry: false });
    return stats?.isFile() ? `${stats.size} ${stats.ctimeMs}` : undefined;
  } catch {
    return undefined;
  }
}

/**
 * The workspace's files that decide what an entry runs, each with its version. The agent can write them, and the server
 * runs outside the sandbox. What they import in their turn is not followed.
 */
export function codeFilesOf(placed: Placed): Record<string, string> {
  const { cwd = "", words = [] } = commandOf(placed) ?? {};
  const [program = ""] = words;
  const names = [
    program,
    ...words.flatMap(candidatesFor),
    ...(PACKAGE_RUNNER.test(path.basename(program)) ? ["package.json", ".npmrc"] : []),
    ...(PYTHON_RUNNER.test(path.basename(program)) ? ["pyproject.toml"] : []),
  ];
  const files = words.length > 0 ? names.map((name) => path.resolve(cwd, name)) : [];
  const versions = files
    .filter((file) => placed.folders.some((folder) => contains(folder, file)))
    .map((file) => [file, versionOf(file)]);
  return Object.fromEntries(versions.filter(([, version]) => version !== undefined));
}
