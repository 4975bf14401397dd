import { mkdir, readFile, stat, writeFile } from "node:fs/promises";
import path from "node:path";
import { codeOf } from "../../base/errors.ts";
import { cannot } from "../../os/file-errors.ts";
import { codexHome } from "../../os/home.ts";
import { FileCache, listRuleFiles, MAX_FILE_BYTES } from "./file-cache.ts";
import { UNCONFINED_FILE, userRulesFolder } from "./locations.ts";
import { describeProblem, type Problem } from "./rule-set.ts";

export interface ImportReport {
  /** A sentence for each file. */
  lines: string[];
  problems: Problem[];
}

export const codexRulesFolder = (): string => path.join(codexHome(), "rules");

async function bytesOf(file: string): Promise<Buffer | undefined> {
  const stats = await stat(file).catch(() => undefined);
  return stats?.isFile() && stats.size <= MAX_FILE_BYTES ? readFile(file).catch(() => undefined) : undefined;
}

/** Writes under the first name that is free. An imported file never gets the name that lifts the sandbox. */
async function writeNew(folder: string, name: string, bytes: Buffer): Promise<string> {
  await mkdir(folder, { recursive: true, mode: 0o700 }).catch(cannot("create", folder));
  for (let attempt = name.toLowerCase() === UNCONFINED_FILE ? 1 : 0; ; attempt++) {
    const suffix = attempt === 1 ? "" : `-${attempt}`;
    const file = path.join(folder, attempt === 0 ? name : `${path.parse(name).name}.codex${suffix}.rules`);
    try {
      await writeFile(file, bytes, { flag: "wx", mode: 0o600 });
      return file;
    } catch (error) {
      if (codeOf(error) !== "EEXIST") cannot("write", file)(error);
    }
  }
}

/** Copies the rules files in `from` to the user's folder, and changes no file that is there. */
export async function importRules(from: string, home: string): Promise<ImportReport> {
  const folder = userRulesFolder(home);
  const sources = listRuleFiles(from);
  if (sources.length === 0) return { lines: [`There are no rules files in ${from}.`], problems: [] };
  const present = await Promise.all(listRuleFiles(folder).map(async (file) => ({ file, bytes: await bytesOf(file) })));
  const report: ImportReport = { lines: [], problems: [] };
  for (const source of sources) {
    const bytes = await bytesOf(source);
    // "Always allow" may have added to an earlier copy.
    let copy = bytes && present.find((each) => each.bytes?.subarray(0, bytes.length).equals(bytes))?.file;
    if (!bytes) report.lines.push(`Left out ${source}.`);
    else if (copy) report.lines.push(`${source} is already in ${copy}.`);
    else report.lines.push(`Copied ${source} to ${(copy = await writeNew(folder, path.basename(source), bytes))}.`);
    const { problem } = await new FileCache().read(copy ?? source);
    if (!problem) continue;
    report.problems.push(problem);
    report.lines.push(`${describeProblem(problem)}${copy ? " Until it is fixed, no command runs unasked." : ""}`);
  }
  return report;
}
