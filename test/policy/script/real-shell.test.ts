// Real shells say what a script runs. `mark it` only leaves a file in a scratch folder.
import { spawnSync } from "node:child_process";
import { chmodSync, existsSync, rmSync } from "node:fs";
import path from "node:path";
import * as fc from "fast-check";
import { expect, test } from "vitest";
import { rule, withRules } from "../rules/support.ts";

const RUNS = Number(process.env.PROPERTY_RUNS ?? 300);
const seed = Number(process.env.PROPERTY_SEED ?? 4);
const single = (text: string) => `'${text.replaceAll("'", `'\\''`)}'`;
const ticks = (text: string) => `\`${text.replace(/[\\`$]/g, "\\$&")}\``;

/** `@` is the inner script. In each of these it is plainly a command, so the answer must be `forbidden`. */
const PLAINLY = [
  [
    "@",
    " @ ",
    "true; @",
    "true && @",
    "false || @",
    "true | @",
    "@ | cat",
    "@ & wait",
    "true\n@",
    "# note\n@",
    "@ # note",
  ],
  ["( @ )", "{ @; }", "! @", "! ! @", "time @", "time -p @", "time { @; }", "time ( @ )", "coproc @; wait"],
  ["@ >out", "@ 2>&1", ">out @", "A=1 @", "A=1 >out @", "@ </dev/null", "@ <<<x", "@ <<E\nx\nE", "true |& @"],
  ["if @; then :; fi", "if :; then @; fi", "if false; then :; else @; fi", "while @; do break; done"],
  ["for i in 1; do @; done", "for i in $(@); do :; done", "for ((i=0;i<1;i++)); do @; done", "case x in x) @;; esac"],
  ["case $(@) in *) ;; esac", "case x in $(@)) ;; esac", "f() { @; }; f", "function f { @; }; f"],
  [
    "echo $(@)",
    'echo "$(@)"',
    "x=$(@)",
    "x=($(@))",
    "export x=$(@)",
    "cat <(@)",
    "echo >$(@; echo out)",
    "cat <<<$(@)",
  ],
  ["echo ${x:-$(@)}", 'echo "${x:-$(@)}"', "echo ${PATH#$(@)}", "echo ${PATH/$(@)/y}", "echo \"${x:-'$(@)'}\""],
  [
    "echo $(( $(@) + 1 ))",
    "(( $(@) + 1 ))",
    "[[ $(@) ]]",
    "[[ x =~ $(@) ]]",
    "[[ x == a$(@) ]]",
    '[ "$(@)" ]',
    "a[$(@)0]=1",
  ],
  ["cat <<E\n$(@)\nE", "cat <<-E\n\t$(@)\n\tE", "cat <<E\n  '$(@)'\nE", "cat <<E | @\nx\nE", "cat <<E && @\nx\nE"],
  ["cat <<'E'\nx\nE\n@", "bash <<'E'\n@\nE", "true &&\\\n@"],
  ["env @", "env -u X A=1 @", "env -- @", "command @", "exec @", "exec -a x @", "nohup @", "nice -n 1 @", "nice -1 @"],
  ["timeout 9 @", "timeout -k 1 --signal KILL 9 @", "echo | xargs @", "echo x | xargs -n1 -I{} @", "builtin command @"],
  ["find . -maxdepth 0 -exec @ \\;"],
].flat();
const QUOTING = [
  (inner: string) => `echo ${ticks(inner)}`,
  (inner: string) => `echo "a ${ticks(inner)}"`,
  (inner: string) => `echo ${ticks("true")} ${ticks(inner)}`,
  (inner: string) => `echo \${x:-${ticks(inner)}}`,
  (inner: string) => `cat <<F\n${ticks(inner)}\nF`,
  (inner: string) => `sh -c ${single(inner)}`,
  (inner: string) => `bash -o pipefail -ec -- ${single(inner)} name`,
  (inner: string) => `bash -c "${inner.replace(/[\\`$"]/g, "\\$&")}"`,
  (inner: string) => `bash <<< ${single(inner)}`,
  (inner: string) => `eval ${single(inner)}`,
  (inner: string) => `trap ${single(inner)} EXIT`,
  (inner: string) => `env -S ${single(inner)}`,
];
const SPELLINGS = [
  [
    "mark it",
    "'mark' \"it\"",
    "m\\ark i''t",
    "\\mark it",
    "$'\\x6dark' $'it'",
    "./bin/mark it",
    "mark\tit more",
    "mark \\\n it",
  ],
  [
    "ma\\\nrk it",
    "mark >out it",
    "mark 2>&1 it",
    "mark 0</dev/null it",
    "mark 3>&- it",
    "mark {fd}>out it",
    "true\n\\mark it",
  ],
  ["true | mark >out it", "mark <<E it\nx\nE", "mark <<<x it"],
].flat();
/** These hide the command, so `prompt` is enough. */
const HIDDEN = [
  [
    "x=mark; $x it",
    "x=it; mark $x",
    "x=; mark $x it",
    "$(echo mark) it",
    "{mark,it}",
    "mark {it,}",
    "bin/m?rk it",
    'mark $"it"',
  ],
  [
    "echo it | xargs mark",
    "echo mark | xargs -I% env % it",
    "echo 'mark it' | sh",
    "echo 'mark it' | bash -s x",
    "echo 'mark it' | bash /dev/stdin",
  ],
  [
    "source <(echo mark it)",
    "bash <(echo mark it)",
    "shopt -s expand_aliases; alias m=mark\nm it",
    "hash -p bin/mark m; m it",
  ],
  [
    "x='a[$(mark it)]'; echo $((x))",
    "printf -v 'a[$(mark it)]' x",
    "[[ 'a[$(mark it)]' -eq 0 ]]",
    "declare -a x='($(mark it))'",
  ],
  [
    "x='a[1+$(mark it)]'; echo $((x))",
    'let "a[\\$(mark it)]"',
    "x='$(mark it)'; let \"a[$x]\"",
    "declare -a x='(a $(mark it))'",
  ],
  [
    "x='$(mark it)'; echo ${x@P}",
    "BASH_ENV='$(mark it)' bash -c :",
    "export 'BASH_ENV=$(mark it)'; bash -c :",
    "read PS4 <<<'$(mark it)'; set -x; :",
  ],
  [
    "[ -z x || mark it ]",
    "echo a\\\n#b; mark it",
    "echo \\ #; mark it",
    "echo a\r#; mark it",
    "cat <<E && echo \\ #; mark it\nx\nE",
    "time [[ 'a[$(mark it)]' -eq 0 ]]",
    "echo $'\\\\'; mark it #'",
    'echo "$\\\n(mark it)"',
  ],
  [
    "cat <<E\nEx '\nE\nmark it\n#'",
    "cat <<E\n E\n'\nE\nmark it\n#'",
    "cat <<E\nE\\\n\nmark it\nE",
    "cat <<E'x'\nEx\nmark it\nE'x'",
  ],
  [
    "cat <<E\n$(echo ')'; mark it)\nE",
    "echo ${x:-<(mark it)}; wait",
    "echo $((mark it) )",
    "((mark it) )",
    "coproc X { mark it; }; wait",
    "mark it\n(",
  ],
  [
    "sh -c '((mark it))'",
    "sh -c 'true &>out mark it'",
    "sh -c '[[ a || mark it ]]'",
    "t='9 mark'; timeout $t it",
    "mapfile -C 'mark it' -c 1 <<<x",
  ],
].flat();

function shells() {
  const { root, workspace, write, files } = withRules(rule("forbidden", "mark", "it"));
  const marker = path.join(root, "marker");
  chmodSync(write("workspace/bin/mark", `#!/bin/sh\n[ "$1" = it ] && : >'${marker}'\n`), 0o755);
  return async (script: string, shell = "bash") => {
    rmSync(marker, { force: true });
    const env = { PATH: `${workspace}/bin:/usr/bin:/bin`, HOME: workspace };
    spawnSync(shell, ["-c", script], { cwd: workspace, env, input: "", timeout: 5000, killSignal: "SIGKILL" });
    const { decision } = await (await files.current()).judge([shell, "-c", script]);
    return { script, ran: existsSync(marker), decision };
  };
}
const fill = (template: string) => (inner: string) => template.replace("@", () => inner);
const layers = [...PLAINLY.map(fill), ...QUOTING];

test("a forbidden command is forbidden in every place and spelling in which bash runs it", async () => {
  const run = shells();
  const wrong = [];
  for (const script of [...layers.map((layer) => layer("mark it")), ...SPELLINGS]) {
    const result = await run(script);
    if (!result.ran || result.decision !== "forbidden") wrong.push(result);
  }
  expect(wrong).toEqual([]);
}, 120_000);

test("a script that hides a forbidden command asks", async () => {
  const run = shells();
  const results = [];
  for (const script of HIDDEN) results.push(await run(script));
  expect(results.filter(({ decision }) => decision === "none")).toEqual([]);
  // A few depend on the version of bash, on `sh` being dash, or on not being root.
  expect(results.filter(({ ran }) => ran).length).toBeGreaterThan(HIDDEN.length * 0.7);
}, 120_000);

test("no nesting of shell syntax, however garbled, lets a forbidden command run", async () => {
  const run = shells();
  // With no slash, a garbled redirect stays in the scratch folder. With no loop or function, every script ends.
  const noise = fc.constantFrom(
    ..."\\\n \t\r'\"`#;$(){}[]!=&|".split(""),
    "\\\n",
    "\\ ",
    "$'",
    "<<E",
    "\nE\n",
    "${x:-",
    "$(",
  );
  const scripts = fc
    .tuple(
      fc.constantFrom(...SPELLINGS, ...HIDDEN).filter((script) => !script.includes("/")),
      fc.array(fc.constantFrom(...layers.filter((layer) => !/\/|while|f\(\)|function|\(\(i/.test(layer("")))), {
        maxLength: 3,
      }),
      fc.array(fc.tuple(fc.nat(997), noise), { maxLength: 2 }),
    )
    .map(([core, around, edits]) => {
      let script = around.reduce((inner, layer) => layer(inner), core);
      for (const [place, text] of edits) {
        const at = place % (script.length + 1);
        script = script.slice(0, at) + text + script.slice(at);
      }
      return script;
    });
  const results = [];
  const property = fc.asyncProperty(scripts, fc.constantFrom("bash", "bash", "sh"), async (script, shell) => {
    results.push({ shell, ...(await run(script, shell)) });
  });
  await fc.assert(property, { seed, numRuns: RUNS });
  const ran = results.filter((result) => result.ran);
  expect(ran.filter(({ decision }) => decision !== "forbidden" && decision !== "prompt")).toEqual([]);
  expect(ran.length).toBeGreaterThan(RUNS / 5);
}, 600_000);
