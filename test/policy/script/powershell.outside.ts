// Real PowerShell says what a script holds, and what it runs. `mark` only notes its arguments in a scratch folder.
import { execFileSync, spawnSync } from "node:child_process";
import { chmodSync, existsSync, readFileSync } from "node:fs";
import path from "node:path";
import * as fc from "fast-check";
import { beforeAll, expect, test } from "vitest";
import { SIGNATURES } from "../../../src/policy/rules/cmdlets.ts";
import { readLiteralScript } from "../../../src/policy/script/powershell/literal.ts";
import { aliasesOf } from "../../../src/policy/script/powershell/names.ts";
import { shellCommand } from "../../../src/tools/shell/shells.ts";
import { rule, withRules } from "../rules/support.ts";

const RUNS = Number(process.env.PROPERTY_RUNS ?? 20_000);
const seed = Number(process.env.PROPERTY_SEED ?? 4);
const VERSION = "7.6.6";
const PREFIX = path.resolve(import.meta.dirname, `../../../.cache/powershell-${VERSION}`);
const PWSH = path.join(PREFIX, "bin/pwsh");
const QUIET = { POWERSHELL_TELEMETRY_OPTOUT: "1", POWERSHELL_UPDATECHECK: "Off", DOTNET_CLI_TELEMETRY_OPTOUT: "1" };

beforeAll(() => {
  if (existsSync(PWSH)) return;
  execFileSync("micromamba", [
    "create",
    "-qy",
    "-p",
    PREFIX,
    "--override-channels",
    "-c",
    "conda-forge",
    `powershell=${VERSION}`,
  ]);
}, 600_000);

function pwsh(args: string[], input = "", options = {}) {
  const { root } = withRules();
  const env = { PATH: `${root}/bin:/usr/bin:/bin`, HOME: root, ...QUIET };
  return execFileSync(PWSH, ["-NoProfile", "-NonInteractive", ...args], {
    input,
    env,
    cwd: root,
    encoding: "utf8",
    maxBuffer: 1 << 28,
    ...options,
  });
}

interface Reading {
  parses: boolean;
  kinds: string[];
  commands: { words: string[]; isPiped: boolean }[];
  outputs: string[];
  assigned: string[];
}
const parse = (scripts: string[]): Reading[] =>
  JSON.parse(pwsh(["-File", path.join(import.meta.dirname, "powershell-reading.ps1")], JSON.stringify(scripts)));

/** No other kind of node may be in a script that we understand. None of these calls anything but a command. */
const INERT = new Set(
  `ScriptBlock NamedBlock StatementBlock Pipeline PipelineChain Command CommandParameter CommandExpression ArrayLiteral
   StringConstantExpression ConstantExpression VariableExpression UnaryExpression BinaryExpression MergingRedirection
   FileRedirection AssignmentStatement IfStatement ExitStatement`
    .split(/\s+/)
    .map((kind) => `${kind}Ast`),
);
const COMMANDS = [
  ["mark it", "mark it 2>&1", "mark *>$null it", "mark it >out", "mark 2>> 'a b' it", "& mark it", "& 'mark' \"it\""],
  [". mark it", "mark 'it''s' --a='b c' --d=\"e\"", "mark -- -a -b:c --c.d 1kb 0x10 1.50 -1 +2 1..3", "mark `\n it"],
  ["mark @types/node a@1 HEAD~1 HEAD^ a#b a[0] !a =b %h *.ts ? é", ".\\a\\b.exe C:\\c ..\\d ./...", ".venv\\a", "7z x"],
  ["select Name, 'Length' -First 3", "gci a,b -Include *.a,*.b", "sls a -Context 0,3", "$env:CI='1'", "$env:A = 2"],
  ["exit $LASTEXITCODE", "exit 1", "$ErrorActionPreference = 'Stop'", "mark it # note", "cd ..", "cd..", "D:"],
].flat();
/** `@` is the inner script. */
const UNDERSTOOD = [
  ["@", " @ ", "a; @", "a\r\n@", "a\r@", "a && @", "a ||\n@", "a | @", "@ | b", "@;b", "# c\n@", "if ($?) { @ }"],
  ["if (-not $?) {a} else {@}", "if ($LASTEXITCODE -ne 0) {\n@\n}\nb"],
].flat();
const OTHERS = [
  ["(@)", "$(@)", "a $(@)", 'a "b $(@)"', "a (@)", "& { @ }", ". {@}", "$x = @", "$x=@", "$x += @", "[void](@)"],
  [
    "if (@) {}",
    "1 | % { @ }",
    "foreach ($x in @) {}",
    "try { @ } catch {}",
    "return @",
    "<# c #> @",
    "@ &",
    "a\u00a0;@",
  ],
  [
    "switch (1) { 1 { @ } }",
    "function f { @ }; f",
    "a \u2018b\u2019; @",
    "$null = @",
    "do { @ } until (1)",
    "a @'\n'\n'@\n@",
  ],
].flat();
const fill = (template: string, inner: string) => template.replace(/@(?!')(?<!'@)/, () => inner);

/** The parser gives `-name:value` as two words, which a program gets as one. */
const joinOptions = (words: string[]) =>
  words.reduce<string[]>(
    (all, word) => (/^-[^ :]+:$/.test(all.at(-1) ?? "") ? all.with(-1, all.at(-1) + word) : [...all, word]),
    [],
  );

/** The scripts that we understand, and read otherwise than PowerShell does. One that it cannot parse runs nothing. */
function misread(scripts: string[]) {
  const understood = [...new Set(scripts)].filter((script) => readLiteralScript(script));
  const readings = parse(understood);
  const wrong = understood.flatMap((script, at) => {
    const { commands, outputs = [], assigned = [] } = readLiteralScript(script)!;
    const real = readings[at]!;
    const ours = [
      commands.map(({ words, isPiped }) => [words.map(({ text }) => text), isPiped]),
      outputs.toSorted(),
      assigned,
      [],
    ];
    const theirs = [
      real.commands.map(({ words, isPiped }) => [joinOptions(words), isPiped]),
      real.outputs.toSorted(),
      real.assigned
        .filter((name) => !/^\$\w+Preference$/i.test(name))
        .map((name) => name.replace(/^\$env:/i, "").toUpperCase()),
      real.kinds.filter((kind) => !INERT.has(kind)),
    ];
    const [left, right] = [JSON.stringify(ours), JSON.stringify(theirs)];
    return real.parses && left !== right ? [{ script, ours: left, theirs: right }] : [];
  });
  return { wrong, compared: readings.filter(({ parses }) => parses).length };
}

test("everyday scripts are understood, with the commands and words that PowerShell finds", () => {
  const scripts = [...COMMANDS, ...UNDERSTOOD.map((template) => fill(template, "mark it 2>&1"))];
  expect(misread(scripts)).toEqual({ wrong: [], compared: new Set(scripts).size });
}, 120_000);

test("no script, however garbled, is understood otherwise than PowerShell reads it", async () => {
  const noise = fc.constantFrom(
    ..."\\\n \t\r'\"`#;$(){}[]!=&|<>,.:-+*?%@~/^019ae_\u2013\u2019\u00a0\u2028\v\0".split(""),
    "--",
    "2>",
    "`\n",
    "--%",
  );
  const garbled = fc
    .tuple(
      fc.constantFrom(...COMMANDS),
      fc.array(fc.constantFrom(...UNDERSTOOD, ...UNDERSTOOD, ...UNDERSTOOD, ...OTHERS), { maxLength: 2 }),
      fc.array(fc.tuple(fc.nat(997), noise, fc.nat(1)), { maxLength: 4 }),
    )
    .map(([core, around, edits]) => {
      let script = around.reduce((inner, template) => fill(template, inner), core);
      for (const [place, text, dropped] of edits) {
        const at = place % (script.length + 1);
        script = script.slice(0, at) + text + script.slice(at + dropped);
      }
      return script;
    });
  const { wrong, compared } = misread(await fc.sample(garbled, { seed, numRuns: RUNS }));
  expect(wrong.slice(0, 20)).toEqual([]);
  expect(compared).toBeGreaterThan(RUNS / 20);
}, 600_000);

test("a forbidden command is forbidden in every place in which PowerShell finds it", async () => {
  const book = await withRules(rule("forbidden", "mark", "it")).files.current();
  const scripts = [...UNDERSTOOD, ...OTHERS].map((template) => fill(template, "mark it"));
  const results = [];
  for (const [at, { commands }] of parse(scripts).entries()) {
    const { decision } = await book.judge(["pwsh", "-Command", scripts[at]!]);
    results.push({
      script: scripts[at],
      decision,
      isFound: commands.some(({ words }) => words.join(" ") === "mark it"),
    });
  }
  expect(results.filter(({ decision, isFound }) => !isFound || decision !== "forbidden")).toEqual([]);
}, 120_000);

test("the starter rules know each cmdlet's aliases, and which of its parameters take a value", () => {
  const script = `$all = @{}
    foreach ($name in '${[...SIGNATURES.keys()].join("','")}') {
      $switches = @{}
      foreach ($each in (Get-Command $name).Parameters.Values) {
        foreach ($spelling in @($each.Name) + $each.Aliases) { $switches[$spelling.ToLower()] = $each.SwitchParameter }
      }
      $all[$name] = @{ switches = $switches; aliases = @((Get-Alias -Definition $name -ErrorAction Ignore).Name) }
    }
    $all | ConvertTo-Json -Depth 4`;
  const real = JSON.parse(pwsh(["-Command", script]));
  for (const [name, { switches, values, takesPaths }] of SIGNATURES) {
    const listed = (names: string | undefined, isSwitch: boolean) =>
      (names?.split(" ") ?? []).map((each) => [each, isSwitch]);
    const ours = Object.fromEntries([...listed(switches, true), ...listed(values, false)]);
    expect([name, real[name].switches]).toMatchObject([name, ours]);
    expect([name, "literalpath" in real[name].switches]).toEqual([name, takesPaths === true]);
    expect([name, ...aliasesOf(name)]).toEqual(expect.arrayContaining(real[name].aliases.filter(Boolean)));
  }
}, 120_000);

test.each([
  ["mark 'a b' --c='d e' -- 1.50 @types/node HEAD~1 'it''s'", 0, "a b|--c=d e|--|1.50|@types/node|HEAD~1|it's|"],
  ["$env:CI='1'; cd bin; if ($?) { & ./mark é 2>&1 | Select-Object -Last 30 }", 0, "é|"],
  ["mark fail 2>&1 | Select-Object -Last 30", 7, "fail|"],
  ["sh -c 'mark $(cat)'", 0, "input|"],
  ["mark fail # note", 7, "fail|"],
  ["mark; Get-Content missing", 1, "|"],
])(
  "%s, started as a command is, passes on its words and its exit code",
  (script, code, words) => {
    const { workspace, root, write } = withRules();
    chmodSync(
      write("workspace/bin/mark", `#!/bin/sh\nprintf '%s|' "$@" >'${root}/words'\n[ "$1" != fail ] || exit 7\n`),
      0o755,
    );
    const options = {
      shell: PWSH,
      cwd: workspace,
      login: false,
      tty: false,
      stdin: undefined,
      splitsStreams: false,
      passed: [],
    };
    const { shell, args, cwd } = shellCommand(script, options).launch;
    const { status } = spawnSync(shell, args, {
      input: "input",
      cwd,
      env: { PATH: `${workspace}/bin:/usr/bin:/bin`, HOME: root, ...QUIET },
    });
    expect([status, readFileSync(`${root}/words`, "utf8")]).toEqual([code, words]);
    expect(args.join(" ")).toContain("-ExecutionPolicy Bypass");
  },
  60_000,
);
