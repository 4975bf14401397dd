// `git init` has to write the hooks folder and the configuration, so those of a new repository are checked afterwards.
import { randomBytes } from "node:crypto";
import { renameSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { attempt, entriesOf, entryAt, realPath, settingsIn } from "./files.ts";

const SECTION = /^\[(\w+)(?: "[^"\\]*")?\]$/;
const SETTING = /^\s*(\w+) = [^\\]*$/;
const HARMLESS = new RegExp(
  "^(core\\.(repositoryformatversion|filemode|bare|logallrefupdates|ignorecase|precomposeunicode|symlinks|autocrlf)" +
    "|remote\\.(url|fetch|tagopt|promisor|partialclonefilter)|branch\\.(remote|merge)|user\\.(name|email)" +
    "|submodule\\.(url|active)|extensions\\.(objectformat|refstorage))$",
  "i",
);

function harmlessPart(config: string): string {
  let section = "";
  const lines = config.split("\n").filter((line) => {
    if (line.trimStart().startsWith("[")) return (section = SECTION.exec(line)?.[1] ?? "") !== "";
    return line === "" || HARMLESS.test(`${section}.${SETTING.exec(line)?.[1]}`);
  });
  return lines.join("\n");
}

/** Renames whatever git would run or follow in a git folder that a command made. Gives a notice for each. */
export function disarm(folder: string): string[] {
  const notices: string[] = [];
  const setAside = (path: string): void => {
    const aside = `${path}.disabled-${randomBytes(3).toString("hex")}`;
    attempt(() => renameSync(path, aside));
    notices.push(`Commands may not set git's hooks or configuration, so ${path} was moved to ${aside}.`);
  };
  const entry = entryAt(folder);
  if (!entry || realPath(join(folder, "..")) !== join(folder, "..")) return notices;
  if (!entry.isDirectory()) {
    setAside(folder);
    return notices;
  }
  const [hooks, config] = [join(folder, "hooks"), join(folder, "config")];
  if (entryAt(hooks)?.isSymbolicLink() || entriesOf(hooks).some((name) => !name.endsWith(".sample"))) setAside(hooks);
  const text = settingsIn(config);
  if (entryAt(config) && (!entryAt(config)?.isFile() || text === "" || harmlessPart(text) !== text)) {
    setAside(config);
    attempt(() => writeFileSync(config, harmlessPart(text), { flag: "wx" }));
  }
  const redirect = join(folder, "commondir");
  if (entryAt(redirect) && (!entryAt(redirect)?.isFile() || settingsIn(redirect) !== ".\n")) setAside(redirect);
  return notices;
}
