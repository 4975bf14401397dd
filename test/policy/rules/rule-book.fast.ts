import { symlinkSync } from "node:fs";
import path from "node:path";
import { describe, expect, test } from "vitest";
import { rule, withRules } from "./support.ts";

test("a chain with a forbidden command is refused whole, naming the rule, and an allowed chain is allowed", async () => {
  const { home, judge } = withRules(
    `${rule("allow", "echo")}prefix_rule(["touch"], "forbidden", justification="Use the editor.")`,
  );
  const why = `The rule at ${home}/rules/default.rules:2 forbids \`touch\`: Use the editor.`;
  for (const joint of ["&&", ";", "|"])
    expect(await judge(`echo a ${joint} touch marker`)).toMatchObject({
      decision: "forbidden",
      why,
      proposal: undefined,
    });
  expect(await judge("echo a && echo b")).toMatchObject({
    decision: "allow",
    why: expect.stringContaining("rules:1 allows"),
  });
});

test("only a plain script is allowed by its commands", async () => {
  const { workspace, decide } = withRules(rule("allow", "make"));
  for (const script of ["make 'a b' \"c\" X=1 HEAD~1 | make\nmake;", "/usr/bin/make", "/opt/x/make"])
    expect(await decide(script)).toBe("allow");
  const others = [
    "make >x",
    "make *",
    "make ~",
    "make $X",
    'make "$X"',
    "X=1 make",
    "(make)",
    "make &",
    "make # x",
    "'make'",
    "m\\ake",
  ];
  for (const script of [...others, "make {a,b}", "env make", "sh -c make", "./make", `${workspace}/make`, "make\rx"])
    expect([script, await decide(script)]).toEqual([script, "none"]);
});

test("a shell in the workspace is a program like any other", async () => {
  const book = await withRules(rule("allow", "ls") + rule("forbidden", "touch")).files.current();
  expect(await book.judge(["./bash", "-c", "ls"])).toMatchObject({ decision: "none", readOnly: false });
  expect((await book.judge(["./bash", "-c", "touch x"])).decision).toBe("forbidden");
  expect((await book.judge(["/bin/bash", "-c", "--", "ls"])).decision).toBe("allow");
});

test.each(["eval x", "source x", "$X y", "x | sh", "f() { x; }", "x ("])(
  "no rule allows %s, and a restrictive one makes it ask",
  async (script) => {
    const allowing =
      ["eval", "source", "x", "sh", "bash"].map((name) => rule("allow", name)).join("") +
      rule("allow", "bash", "-lc", script);
    expect(await withRules(allowing).judge(script)).toMatchObject({ decision: "none", proposal: undefined });
    expect(await withRules(allowing + rule("prompt", "z")).judge(script)).toMatchObject({
      decision: "prompt",
      why: expect.stringContaining("cannot tell"),
    });
  },
);

test("a computed word asks only where a restrictive rule needs it", async () => {
  const { judge, decide } = withRules(rule("forbidden", "git", "push", "-f"));
  expect(await judge("git push $HOW")).toMatchObject({
    decision: "prompt",
    why: expect.stringMatching(/computed.*rules:1 forbids `git push -f`/),
  });
  expect([await decide("git log $X"), await decide("git push origin $X"), await decide("git push -f $X")]).toEqual([
    "none",
    "none",
    "forbidden",
  ]);
});

test("the strictest network rule for the host and protocol decides", async () => {
  const rules = ['"A.test", "https", "allow"', '"a.test", "https", "prompt"', '"::1", "http", "deny"'];
  const book = await withRules(rules.map((each) => `network_rule(${each})\n`).join("")).files.current();
  expect(book.judgeHost("a.TEST.", "https")).toEqual({
    decision: "prompt",
    why: expect.stringContaining("rules:2 asks"),
  });
  expect(book.judgeHost("[0::1]", "http").decision).toBe("forbidden");
  expect([book.judgeHost("a.test", "http").decision, book.judgeHost("x.a.test", "https").decision]).toEqual([
    "none",
    "none",
  ]);
});

test.each([
  ["ls\n", "bash", "prompt"],
  ["tou", "python3", "prompt"],
  ["\r", "sh", "prompt"],
  ["ls; touch x\r", "bash", "forbidden"],
  ["\x03touch x\n", "bash", "forbidden"],
  ["ls\n", "cat | sh", "prompt"],
  ["hello $x\n", "cat >notes", "none"],
  ["\x03", "bash", "none"],
  ["\x04", "bash", "none"],
  ["", "bash", "none"],
])("typing %j to %s is %s", async (text, receiver, decision) => {
  const book = await withRules(rule("allow", "ls") + rule("forbidden", "touch")).files.current();
  expect((await book.judgeInput(text, ["/bin/bash", "-c", receiver])).decision).toBe(decision);
});

test("with no restrictive rule, typed text is neither allowed nor asked about", async () => {
  const book = await withRules(rule("allow", "ls")).files.current();
  expect(await book.judgeInput("ls\n", ["bash"])).toMatchObject({
    decision: "none",
    readOnly: false,
    proposal: undefined,
  });
});

test.each([
  ["npm test -- a", "npm test", "npm test"],
  ["npm test -- a", undefined, "npm test -- a"],
  ["npm test", "cargo test", "npm test"],
  ["npm run lint", "npm run", "npm run lint"],
  ["git -C x push", "git -C x", "git -C x push"],
  ["node a.js 1", "node", "node a.js 1"],
  ["node a.js 1", "node a.js", "node a.js"],
  ["node -r x a.js", "node -r x", "node -r x a.js"],
  ["python3.12 -c x", "python3.12 -c", "python3.12 -c x"],
  ["python -m pytest a", "python -m pytest", "python -m pytest"],
  ["timeout 5 make", "timeout 5", "timeout 5 make"],
  ["rm -rf build", "rm -rf", "rm -rf build"],
  ["echo a && make x", "make", "make"],
  ["node", undefined, "whole"],
  ["make x && ./ship", "make", "whole"],
  ["make x >log", "make", "whole"],
  ["/usr/bin/helm list", "/usr/bin/helm", "whole"],
])("always allowing %s, given %s, writes %s, which then allows it", async (script, suggested, expected) => {
  const { judge, decide, files } = withRules(rule("allow", "echo") + rule("forbidden", "helm", "delete"));
  const { proposal } = await judge(script, suggested?.split(" "));
  expect(proposal).toEqual(expected === "whole" ? ["/bin/bash", "-lc", script] : expected.split(" "));
  await files.allowPrefix(proposal!, { unconfined: false });
  expect(await decide(script)).toBe("allow");
});

test("a script of many commands is matched whole, and lets other work run meanwhile", async () => {
  const { decide } = withRules(rule("allow", "make") + rule("forbidden", "touch"));
  expect(await decide("make; ".repeat(250))).toBe("allow");
  const order: string[] = [];
  setImmediate(() => order.push("other work"));
  order.push(await decide(`${"make; ".repeat(250)}touch x`));
  expect(order).toEqual(["other work", "forbidden"]);
});

describe("the starter rules", () => {
  function workspaceWithLinks() {
    const scratch = withRules();
    scratch.write("workspace/src/a.ts", "");
    scratch.write("workspace/bare/HEAD", "");
    symlinkSync(scratch.write("workspace/.env", ""), path.join(scratch.workspace, "settings"));
    symlinkSync(scratch.root, path.join(scratch.workspace, "src/out"));
    return scratch;
  }

  test.each(
    [
      [
        "ls -la",
        "pwd && cat src/a.ts | head -n 5",
        "cd src && wc -l a.ts",
        "sed -n '1,20p' src/a.ts",
        "cat .env.example",
      ],
      [
        "rg -n 'a|b' src",
        "rg --files -g '*.ts'",
        "rg -g '*.ts' x",
        "grep -n -A3 x src/a.ts",
        "find . -name '*.ts' -type f",
      ],
      [
        "git status --short",
        "git log --oneline -5",
        "git diff HEAD~1 -- src",
        "git branch -a",
        "sort -u src/a.ts | uniq -c",
      ],
    ].flat(),
  )("%s only reads", async (script) => {
    expect((await workspaceWithLinks().judge(script)).readOnly).toBe(true);
  });

  test.each(
    [
      [
        "ls >x",
        "ls; make",
        "./ls",
        "cat $F",
        "cat *",
        "X=1 ls",
        "cat ../x",
        "cat /etc/passwd",
        "cat ~/x",
        "ls src/out",
        "cd src; cat out/x",
      ],
      [
        "cat .env",
        "cat src/../.ENV.local",
        "cat settings",
        "git show HEAD:.env",
        "cat .git/config",
        "grep -r KEY .",
        "grep -f/etc/x a",
      ],
      [
        "rg --hidden KEY",
        "rg -uu KEY",
        "rg -g '.e*' KEY",
        "rg -g '*' KEY",
        "rg --pre x y",
        "rg -z x",
        "rg -L x",
        "rg -e -- --pre=x",
        "diff src bare",
      ],
      [
        "find . -exec x {} +",
        "find . -delete",
        "find . -fprint x",
        "find -L .",
        "find / -name x",
        "sed -i s/a/b/ x",
        "sed -n '1w x' a",
      ],
      [
        "sort -o x a",
        "sort -uox a",
        "sort --out=x a",
        "sort --compress-program=x",
        "uniq a b",
        "uniq - b",
        "tail -f a",
        "wc --files0-from=a",
      ],
      [
        "git -c a=b status",
        "git -C .. log",
        "git diff --output=x",
        "git diff --ext-diff",
        "git diff ../a b",
        "git branch x",
        "git branch -D x",
      ],
      ["git push", "cd bare && git status", "cd", "cd -", "cd ..", "'git status'"],
    ].flat(),
  )("%s does not count", async (script) => {
    expect((await workspaceWithLinks().judge(script)).readOnly).toBe(false);
  });

  test("paths are taken from the command's folder, and a restrictive rule comes first", async () => {
    const { root, workspace, judge, write } = workspaceWithLinks();
    expect((await judge("cat ../bare/HEAD", undefined, path.join(workspace, "src"))).readOnly).toBe(true);
    expect((await judge("ls", undefined, root)).readOnly).toBe(false);
    write("home/rules/a.rules", rule("prompt", "ls"));
    expect(await judge("ls")).toMatchObject({ decision: "prompt", readOnly: false });
  });
});
