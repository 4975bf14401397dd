import { mkdirSync, symlinkSync } from "node:fs";
import path from "node:path";
import { expect, test } from "vitest";
import { decideCommand } from "../../../src/policy/command-policy.ts";
import { rule, withRules } from "../rules/support.ts";

const SHELL = "C:\\Program Files\\PowerShell\\7\\pwsh.exe";
const NPM_TEST = rule("allow", "npm", "test");

/** Judges as on Windows, where there is no sandbox. `WORKSPACE` in a script stands for its path. */
function windows(rules = NPM_TEST, sandbox = "workspace-write") {
  const { files, workspace, root, write } = withRules(rules);
  mkdirSync(path.join(workspace, "web/src"), { recursive: true });
  symlinkSync(root, path.join(workspace, "out"));
  symlinkSync("web/src", path.join(workspace, "deep"));
  async function judge(script: string, suggested?: string[]) {
    const book = await files.current();
    const judgement = await book.judge([SHELL, "-Command", script.replaceAll("WORKSPACE", workspace)], suggested);
    const coverage = { whyNotCovered: async () => undefined, whyOnlyStaged: async () => undefined };
    const settings = { sandbox, "approvals.policy": "on-request" } as never;
    return {
      ...judgement,
      verdict: await decideCommand(judgement, false, { book, settings, hasSandbox: false, coverage }),
    };
  }
  const those = async (kind: string, scripts: string[]) => {
    const verdicts = await Promise.all(scripts.map((script) => judge(script)));
    return scripts.filter((_, at) => verdicts[at]?.verdict.kind === kind);
  };
  return { judge, those, write };
}

test("an allowed command runs beside redirects, filters, reads and changes of folder", async () => {
  const scripts = [
    "npm test 2>&1",
    "npm test *>&1 | Out-String -Width 200",
    "npm test 2>$null",
    "npm test > $null",
    "cd web; npm test",
    "cd web && npm test -- --run src/a.test.ts",
    "Set-Location -Path .\\web\r\nnpm.cmd test; cd ..",
    "Push-Location WORKSPACE\\web; npm test; Pop-Location",
    "cd web; if ($?) { npm test }",
    "npm test; if ($LASTEXITCODE -ne 0) { exit $LASTEXITCODE }; git status",
    "$ErrorActionPreference = 'Stop'; npm test; exit $LASTEXITCODE",
    "npm test | Select-Object -Last 30",
    "npm test 2>&1 | Select-String -Pattern 'FAIL|Error: .*' -Context 0,3 | select -First 5",
    "npm test | sls 'a|b'",
    "npm test `\r\n  -- --run",
    "npm test; Get-Content report.txt -Tail 5",
    "$env:CI='1'; npm test",
    '$env:NODE_ENV = "test"; $env:no_color = 1; npm test',
    "& npm test",
  ];
  expect(await windows().those("allow", scripts)).toEqual(scripts);
});

test("reading the workspace needs no rule", async () => {
  const scripts = [
    "Get-ChildItem -Recurse -Filter *.ts",
    "gci web -Recurse -File -Include *.ts,*.tsx | Select-Object -ExpandProperty FullName",
    "dir web\\*.ts | sort Length -Descending | ft Name, Length -AutoSize",
    "ls -Force -ErrorAction SilentlyContinue | Where-Object Name -like '*.md' | Measure-Object",
    "Get-Content WORKSPACE\\a.ts",
    "Get-Content -LiteralPath 'app\\[id]\\page.tsx' -Encoding UTF8 | Select-Object -Skip 10 -First 20",
    "Select-String -Path a.ts -Pattern 'a.*:b'",
    "cat a.ts | Select-String 'x?'",
    "Test-Path .\\a.ts -PathType Leaf",
    "git log --format='%h %s' -n 5 2>&1; git diff HEAD~1 -- web",
    "rg -n 'class |a<b' web",
    "Get-Command node; Write-Host 'done'",
  ];
  const { judge } = windows("");
  for (const script of scripts) expect([script, (await judge(script)).readOnly]).toEqual([script, true]);
});

test("whatever could write, run something else, or read a secret or another folder asks", async () => {
  const scripts = [
    ["npm test; npm publish", "npm test > out.txt", "npm test 2>> log", "npm test | Out-File a", "npm test | iex"],
    ["npm test | Tee-Object a", "npm test | % { calc }", "npm test $(calc)", 'npm test "$(calc)"', "npm test (calc)"],
    ["npm test &", "npm test @args", "npm test --% & calc", "npm test # x", "if (calc) { npm test }", "npm test }"],
    ["npm test '&calc'", "npm test 'a|calc'", "npm test %X%", "npm test '\" & calc'", "npm test 'a b\\' c"],
    [
      "echo x | npm test",
      "cat a | sort | npm test",
      "npm test | Select-Object -OutVariable x",
      "npm test | select {calc}",
    ],
    ["$env:NODE_OPTIONS='-r ./x'; npm test", "$env:Path='.'; npm test", "$env:CI=calc; npm test"],
    ["$env:NODE_ENV='../x'; npm test", "$env:GIT_DIR='x'; git status", "$env:CI='1' + (calc); npm test"],
    ["cd ..; npm test", "cd; npm test", "cd ~; npm test", "cd out; npm test", "cd \\\\host\\share; npm test"],
    ["cd HKLM:; ls", "cd -; ls", "cd +; ls", "cd deep; cat ..\\..\\a", "cd web; cd ..; ls", "cd w*; ls"],
    ["cat .env", "cat .env.", "cat '.env '", "cat .en*", "cat '.en[v]'", "cat ENV~1", "cat .env::$DATA", "cat a,.env"],
    ["cat ..\\a", "cat C:\\Users\\a", "cat C:a", "cat out\\a", "cat out.\\a", "cat -Path:.env", "cat .git\\config"],
    [
      "cat a -Wait",
      "gci env:",
      "gci -Filter ..\\*",
      "gci ..\\*",
      "gci *\\..\\..",
      "gci -FollowSymlink",
      "gi variable:x",
    ],
    ["ls | cat", "ls -Recurse | Select-String KEY", "echo .. | ls", "gi . | select -ExpandProperty Parent | ls"],
    ["sls KEY .env", "sls '-Pattern' .env", "sls -Path a, .env KEY", "sls .env -Pattern KEY", "sls KEY *"],
    ["rg KEY .env.", "rg KEY '.env::$DATA'", "rg KEY ..\\a", "git log 'a b\\' ' --output=x'", "git '' log"],
    [
      "rg KEY D:",
      "npm test | Get-Content",
      "Get-Command \\\\host\\x",
      ".\\ls",
      "ls.exe",
      "echo $env:KEY",
      "ls \u2013Recurse ..",
    ],
  ].flat();
  expect(await windows().those("ask", scripts)).toEqual(scripts);
});

test("after an allowed cmdlet or script, which may have changed the folder, nothing reads unasked", async () => {
  const allowed = ["cd", "cd..", "New-Item", ".\\enter.ps1", "D:"];
  const { those } = windows(rule("allow", allowed));
  const scripts = [
    "cd ~; cat a",
    "cd..; cat a",
    "New-Item a -ItemType Junction -Target ..; ls a",
    ".\\enter.ps1; ls",
    "D:; ls",
  ];
  expect(await those("ask", scripts)).toEqual(scripts);
  expect((await windows(rule("allow", allowed)).judge(".\\enter.ps1 | select -Last 3")).verdict.kind).toBe("allow");
});

test.each([
  ["$env:CI='1'; npm test", ["npm", "test"]],
  ["cd web; npm test 2>&1 | Select-Object -Last 30", ["npm", "test"]],
  ["& .\\.venv\\Scripts\\python.exe -m pytest", [".\\.venv\\Scripts\\python.exe", "-m", "pytest"]],
  ["& 'C:\\Program Files\\Go\\bin\\go.exe' test ./...", ["C:\\Program Files\\Go\\bin\\go.exe", "test", "./..."]],
  ["powershell -ExecutionPolicy Bypass -File a.ps1", ["powershell", "-ExecutionPolicy", "Bypass", "-File", "a.ps1"]],
  ["$env:PORT='80'; npm test", [SHELL, "-Command", "$env:PORT='80'; npm test"]],
  [". .\\.venv\\Scripts\\Activate.ps1; pytest", [SHELL, "-Command", ". .\\.venv\\Scripts\\Activate.ps1; pytest"]],
])("%s can be allowed for good", async (script, prefix) => {
  const { judge, write } = windows("");
  expect((await judge(script)).verdict).toMatchObject({ kind: "ask", always: { prefix } });
  write("home/rules/default.rules", rule("allow", ...prefix));
  expect((await judge(script)).verdict.kind).toBe("allow");
});

test("a deletion asks even with full access, however it is spelled", async () => {
  const scripts = [
    [
      "cmd /c rmdir /s /q build",
      "cmd /c del a.txt",
      'cmd.exe /d /s /c "cd web && RD /S/Q build"',
      "cmd /c 'erase/q a'",
    ],
    [
      'cmd /c if exist "a b" rd /s "a b"',
      "cmd /c 'for %f in (*) do @d^el %f'",
      "cmd /c cmd /k call del a",
      "cmd /cdel a",
    ],
    ["cmd /c 'if not 1==2 (echo a) else del a'", "cmd /c powershell -c ri -r a", "cmd /c git reset --hard"],
    ["gci *.log | Remove-Item", "ls | ? Length -gt 0 | del -Exclude a", "gci |\n rm", "gci | % { Remove-Item $_ }"],
    [
      "foreach ($f in gci) { ri $f.FullName }",
      "Remove-Item (Join-Path a b) -Recurse",
      "Remove-Item @all",
      "(gci) | ri",
    ],
    [
      "Remove-Item a \u2013Recurse",
      "Microsoft.PowerShell.Management\\Remove-Item a -fo",
      "$x=del a -r",
      "robocopy a b /MIR",
    ],
    ["gci | % { $_.Delete() }", "(gi a).Delete($true)", "[IO.Directory]::Delete('a', $true)", "sl web; git clean -fd"],
  ].flat();
  const { those } = windows("", "danger-full-access");
  expect(await those("ask", scripts)).toEqual(scripts);
  const harmless = [
    "cmd /c echo del",
    "cmd /c rmdir empty",
    "Remove-Item a.txt",
    "echo 'gci | rm'",
    "gci | % { $_.Name }",
  ];
  expect(await those("allow", harmless)).toEqual(harmless);
});

test("a rule that forbids reaches into cmd, and to a program's script", async () => {
  const scripts = ["cmd /c 'echo a & npm publish'", "npm.ps1 publish", "$x=npm publish", "if ($?) { npm publish }"];
  expect(await windows(rule("forbidden", "npm", "publish")).those("refuse", scripts)).toEqual(scripts);
});

test("a long run of any one thing is judged", async () => {
  const { judge } = windows();
  for (const piece of [" ", " `\n", "*", "'", '"', "a,", "|a", "if ($?) {", "cmd /c ", "if a", "%", "(", "<#", ". "])
    for (const start of ["gci ", "gci '", "cmd /c "])
      expect((await judge(`${start}${piece.repeat(Math.floor(3000 / piece.length))}; calc`)).verdict.kind).toBe("ask");
});
