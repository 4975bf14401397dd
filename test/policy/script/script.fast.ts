import { describe, expect, test } from "vitest";
import { rule, withRules } from "../rules/support.ts";

const RULES = rule("forbidden", "terraform", "destroy") + rule("allow", "echo") + rule("allow", "git", "status");

test.each([
  "grep 'x; terraform destroy' runbook.md",
  "cat > notes.md <<'EOF'\nRun `terraform destroy` or $(terraform destroy).\nEOF",
  "cat <<EOF > notes.md\nterraform destroy in $PWD\nEOF",
  "python3 - <<'PY'\nprint(a['`x`'])\nPY\nls",
  "git commit -m \"$(cat <<'EOF'\nDon't (ever) run `terraform destroy`\n\nMore.\nEOF\n)\"",
  "ls # terraform destroy",
  "command -v terraform destroy",
  'for f in src/*.ts; do wc -l "$f"; done | sort -n | head -5',
  "cd web && CI=1 npm test -- --run 2>&1 | tail -20",
  'if [ -f a ] && [[ -n "$B" || $C == x* ]]; then make; fi',
  "find . -name '*.ts' -print0 | xargs -0 grep -n 'a\\[`'",
  "awk '{ a[$1] += $(NF) } END { print a[1] }' log",
  "npm run build \\\n  --silent \\\n  && ls\n\n",
  'export PATH="$HOME/bin:$PATH"; ~/bin/tool x; bash ci/run.sh',
  'while IFS= read -r line; do echo "${line%.*} $((n + 1))"; done < list',
  "time make -j4; timeout 5 make; bash --version",
  "printf \"a\nb\\n\" > out; sed -i 's/a/b/' out",
  "terraform plan $FLAGS",
  "cat >paper.tex <<'E'\n\\section{A}\nE",
  "rg 'let' -n '`'",
  "",
])("everyday shell asks nothing: %j", async (script) => {
  expect(await withRules(RULES).judge(script)).toMatchObject({ decision: "none", why: "" });
});

test("a script of 500 commands and a large here-document is within the limits", async () => {
  const script = `${'wc -l "src/a b.ts" | sort >>out\n'.repeat(250)}cat >a.md <<'E'\n${"| a | b |\n".repeat(10_000)}E`;
  expect(await withRules(RULES).decide(script)).toBe("none");
});

test("scripts that are judged at once get the answers that they get alone", async () => {
  const { judge } = withRules(RULES);
  const scripts = ["é😀", "b", "c"].map((name) => `${`wc -l "${name}" | sort\n`.repeat(300)}terraform destroy`);
  const judgements = await Promise.all(scripts.map((script) => judge(script)));
  expect(judgements.map(({ decision, text: { commands } }) => [decision, commands.length, commands[598]])).toEqual(
    ["é😀", "b", "c"].map((name) => ["forbidden", 601, ["wc", "-l", name]]),
  );
});

test("every command is listed, with its words as they are written", async () => {
  const { text } = await withRules().judge("sudo -u me env A=1 git commit -m \"$M\" x && sh -c 'npm i $(cat list)'");
  expect(text.commands).toEqual([
    ["sudo", "-u", "me", "env", "A=1", "git", "commit", "-m", "$M", "x"],
    ["env", "A=1", "git", "commit", "-m", "$M", "x"],
    ["git", "commit", "-m", "$M", "x"],
    ["sh", "-c", "npm i $(cat list)"],
    ["npm", "i", "$(cat list)"],
    ["cat", "list"],
  ]);
});

test.each([
  ["long", `echo ${"a ".repeat(100_000)}`, "longer than"],
  ["deep", `${"echo $(".repeat(5000)}${")".repeat(5000)}`, "too involved"],
  ["unclosed", "(".repeat(100_000), "too involved"],
  ["long a pipeline", "a|".repeat(60_000), "too involved"],
  ["long a pipeline over many lines", `${"a|#\n".repeat(1000)}((`, "too involved"],
  ["often read again", `x;${")".repeat(130_000)}`, "too involved"],
  ["wide", "a;".repeat(60_000), "too involved"],
  ["wrapped", `${"env ".repeat(200)}ls`, "nested more than"],
  ["evaluated", `${"eval ".repeat(200)}ls`, "eval"],
  ["full of scripts", `cat <<E\n${"`a` ".repeat(20_000)}\nE`, "others"],
])("a script that is too %s asks, and the next is judged as usual", async (_, script, reason) => {
  const { judge, decide } = withRules(RULES);
  expect(await judge(script)).toMatchObject({ decision: "prompt", why: expect.stringContaining(reason) });
  expect(await decide("echo a && echo b")).toBe("allow");
});

describe("PowerShell", () => {
  const shell = "C:\\Program Files\\PowerShell\\7\\pwsh.exe";
  const judge = async (script: string) =>
    (await withRules(RULES + rule("prompt", "Move-Item")).files.current()).judge([
      shell,
      "-NoProfile",
      "-Command",
      script,
    ]);

  test.each([
    ["git status; echo 'a; b' | echo \"c\"\r\nGit.exe status", "allow"],
    ["git status > out.txt", "none"],
    ["echo 'terraform destroy' # terraform destroy", "none"],
    ["dir C:\\src\\app", "none"],
    ["git status && Terraform.EXE Destroy", "forbidden"],
    ["& 'C:\\tools\\terraform.exe' destroy", "forbidden"],
    ["if ($x) { terraform destroy }", "forbidden"],
    ["$out = terraform destroy", "forbidden"],
    ['echo "now $(terraform destroy)"', "forbidden"],
    ["terra`form 2>&1 destroy", "forbidden"],
    ["powershell -c 'terraform destroy'", "forbidden"],
    ["mv a b", "prompt"],
    ["echo $env:PATH", "prompt"],
    ["iex 'x'", "prompt"],
    ["cmd /c x", "prompt"],
    ["pwsh -EncodedCommand eAA=", "prompt"],
    ["echo 'a\u2019; x; echo \u2018b'", "prompt"],
    ["echo <# a #> b; x", "prompt"],
    ["echo 'open", "prompt"],
  ])("%s is %s", async (script, decision) => {
    expect((await judge(script)).decision).toBe(decision);
  });

  test("forced removal and plain reading are recognised", async () => {
    expect((await judge("del build -Recurse -Force")).loss).toHaveProperty("why");
    expect((await judge("Remove-Item build -Recurse")).loss).toHaveProperty("why");
    expect((await judge("Get-Content a.txt -TotalCount 5; git log")).readOnly).toBe(true);
    expect((await judge("Get-ChildItem env:")).readOnly).toBe(false);
    expect((await judge("cat .en*")).readOnly).toBe(false);
  });
});
