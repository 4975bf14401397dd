import { mkdir, writeFile } from "node:fs/promises";
import path from "node:path";
import * as vscode from "vscode";
import { messageOf } from "../../base/errors.ts";
import type { Log } from "../../base/log.ts";
import { cannot } from "../../os/file-errors.ts";
import { codeModeHome } from "../../os/home.ts";
import { listRuleFiles } from "../../policy/rules/file-cache.ts";
import { codexRulesFolder, importRules } from "../../policy/rules/import.ts";
import { DEFAULT_FILE, userRulesFolder, WORKSPACE_FOLDERS } from "../../policy/rules/locations.ts";
import { RuleFiles } from "../../policy/rules/rule-files.ts";
import type { Problem } from "../../policy/rules/rule-set.ts";
import { uriOf, watchFiles } from "./documents.ts";
import { workspaceFolders } from "./folders.ts";
import { showInfo, showWarningWithFix, withoutIcons } from "./messages.ts";
import { pickOne } from "./quick-input.ts";

const FIRST_FILE = `# Which commands run without a question, ask first, or never run. Saving takes effect at once.
#
# prefix_rule(pattern=["npm", "test"], decision="allow")
# prefix_rule(pattern=["git", "push"], decision="prompt")
# prefix_rule(pattern=["terraform", "destroy"], decision="forbidden", justification="Only the pipeline does this.")
# network_rule(host="example.com", protocol="https", decision="allow")
`;

function diagnosticOf({ line, column, message }: Problem): vscode.Diagnostic {
  const range = new vscode.Range(line - 1, column - 1, line - 1, Number.MAX_SAFE_INTEGER);
  const diagnostic = new vscode.Diagnostic(range, `${message} Until this file is fixed, no command runs unasked.`);
  diagnostic.source = "Code Mode";
  return diagnostic;
}

/** Shows each broken rules file in the Problems view, for as long as it is broken. */
export function showRuleProblems(binDir: string, log: Log): vscode.Disposable {
  const home = codeModeHome();
  const diagnostics = vscode.languages.createDiagnosticCollection("codeMode.rules");
  let readers: RuleFiles[] = [];
  let latest = 0;

  async function update(): Promise<void> {
    const round = ++latest;
    const ruleSets = await Promise.all(readers.map((reader) => reader.current()));
    if (round !== latest) return;
    diagnostics.clear();
    for (const problem of ruleSets.flatMap(({ problems }) => problems))
      diagnostics.set(uriOf(problem.file), [diagnosticOf(problem)]);
  }
  const refresh = (): void => void update().catch((error) => log.error(`Cannot check the rules: ${messageOf(error)}`));

  function findReaders(): void {
    const folders = workspaceFolders();
    const trusted = (): boolean => folders.length > 0 && vscode.workspace.isTrusted;
    readers = (folders.length > 0 ? folders : [home]).map(
      (workspace) => new RuleFiles({ home, binDir, workspace, trusted }),
    );
    refresh();
  }

  // Removing a folder is reported for the folder alone.
  const inWorkspace = WORKSPACE_FOLDERS.flatMap((folder) => [path.posix.dirname(folder), folder, `${folder}/*`]);
  findReaders();
  return vscode.Disposable.from(
    { dispose: () => latest++ },
    diagnostics,
    watchFiles(new vscode.RelativePattern(vscode.Uri.file(userRulesFolder(home)), "*"), refresh),
    watchFiles(`{${inWorkspace.map((pattern) => `**/${pattern}`).join(",")}}`, refresh),
    vscode.workspace.onDidChangeWorkspaceFolders(findReaders),
    vscode.workspace.onDidGrantWorkspaceTrust(refresh),
    // Watchers miss changes behind a link, and are slow to see a new folder.
    vscode.workspace.onDidSaveTextDocument(refresh),
    vscode.window.onDidChangeWindowState(refresh),
  );
}

export async function importCodexRules(): Promise<void> {
  const { lines, problems } = await importRules(codexRulesFolder(), codeModeHome());
  const [first] = problems;
  if (!first) return showInfo(lines.join(" "));
  const selection = new vscode.Range(first.line - 1, 0, first.line - 1, 0);
  showWarningWithFix(lines.join(" "), "Open Broken File", "vscode.open", vscode.Uri.file(first.file), { selection });
}

/** Opens the user's rules, or the file that they pick where several apply. */
export async function openRules(): Promise<void> {
  const folder = userRulesFolder(codeModeHome());
  const main = path.join(folder, DEFAULT_FILE);
  const others = workspaceFolders().flatMap((root) => WORKSPACE_FOLDERS.map((each) => path.join(root, each)));
  const existing = [folder, ...others].flatMap(listRuleFiles);
  const items = [...new Set([main, ...existing])].map((file) => ({
    label: withoutIcons(path.basename(file)),
    description: withoutIcons(path.dirname(file)),
    file,
  }));
  const picked = items.length === 1 ? items[0] : await pickOne(items, { placeHolder: "The rules file to open" });
  if (!picked) return;
  if (!existing.includes(picked.file)) {
    await mkdir(folder, { recursive: true, mode: 0o700 }).catch(cannot("create", folder));
    await writeFile(main, FIRST_FILE, { flag: "a", mode: 0o600 }).catch(cannot("create", main));
  }
  await vscode.window.showTextDocument(vscode.Uri.file(picked.file));
}
