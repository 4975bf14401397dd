// PowerShell's names for its own commands.

import { baseName } from "../command.ts";

const ALIASES: Record<string, string> = {
  "copy-item": "cp cpi copy",
  "foreach-object": "% foreach",
  "format-list": "fl",
  "format-table": "ft",
  "format-wide": "fw",
  "get-childitem": "ls dir gci",
  "get-command": "gcm",
  "get-content": "cat gc type",
  "get-item": "gi",
  "get-location": "pwd gl",
  "invoke-restmethod": "irm",
  "invoke-webrequest": "iwr curl wget",
  "measure-object": "measure",
  "move-item": "mv mi move",
  "new-item": "ni md mkdir",
  "new-psdrive": "ndr mount",
  "out-host": "oh",
  "pop-location": "popd",
  "push-location": "pushd",
  "remove-item": "rm ri del erase rd rmdir",
  "rename-item": "ren rni",
  "resolve-path": "rvpa",
  "select-object": "select",
  "select-string": "sls",
  "set-item": "si",
  "set-location": "cd sl chdir cd.. cd\\ cd~",
  "set-variable": "set sv",
  "sort-object": "sort",
  "stop-process": "kill spps",
  "where-object": "where ?",
  "write-output": "echo write",
};
const CMDLETS = new Map(
  Object.entries(ALIASES).flatMap(([cmdlet, aliases]) =>
    [cmdlet, ...aliases.split(" ")].map((name) => [name, cmdlet] as const),
  ),
);

/** A command's full name, in lower case. */
export const cmdletOf = (name: string): string => CMDLETS.get(name.toLowerCase()) ?? name.toLowerCase();

/** The other names that a rule could have for the same command. `npm.ps1` is what `npm` runs. */
export function aliasesOf(program: string): string[] {
  if (/\.ps1$/i.test(program)) return [program.slice(0, -".ps1".length)];
  const cmdlet = cmdletOf(baseName(program));
  return [...CMDLETS.keys()].filter((name) => CMDLETS.get(name) === cmdlet && name !== baseName(program).toLowerCase());
}

/** Whether it may be a cmdlet, a script or a drive's name, which can change the shell's folder or variables. */
export const mayRunInShell = (program: string): boolean =>
  CMDLETS.has(program.toLowerCase()) || /^([\w.]+\\)?[a-z]+-[a-z]+$|\.ps1$|:$/i.test(program);
