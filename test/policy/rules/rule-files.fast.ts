import { execFileSync } from "node:child_process";
import { mkdirSync, readFileSync, rmSync, statSync, symlinkSync } from "node:fs";
import path from "node:path";
import * as fc from "fast-check";
import { expect, test } from "vitest";
import { rule, withRules } from "./support.ts";

test("new, edited and deleted files take effect at once, and an unchanged book is kept", async () => {
  const { write, decide, files } = withRules();
  expect(await decide("make")).toBe("none");
  const file = write("home/rules/a.rules", rule("allow", "make"));
  expect(await decide("make")).toBe("allow");
  expect(await files.current()).toBe(await files.current());
  write("home/rules/a.rules", rule("allow", "cake"));
  expect([await decide("make"), await decide("cake")]).toEqual(["none", "allow"]);
  rmSync(file);
  expect(await decide("cake")).toBe("none");
});

test("broken and unreadable files are problems, and the good ones still apply", async () => {
  const { home, write, decide, files } = withRules(rule("forbidden", "touch"));
  const broken = write("home/rules/a.rules", `${rule("allow", "make")}  oops(`);
  write("home/rules/b.rules", Buffer.from(`\ufeff${rule("allow", "make")}`, "utf16le"));
  write("home/rules/c.rules", "#".repeat(2_000_000));
  mkdirSync(path.join(home, "rules/d.rules"));
  symlinkSync("gone", path.join(home, "rules/e.rules"));
  execFileSync("mkfifo", [path.join(home, "rules/f.rules")]);
  symlinkSync("an editor's lock", path.join(home, "rules/.#a.rules"));

  const { problems } = await files.current();
  expect(problems[0]).toMatchObject({ file: broken, line: 2 });
  expect(problems.slice(1).map(({ message }) => message)).toEqual(
    ["UTF-8", "1 MiB", "folder", "cannot be read", "pipe"].map((text) => expect.stringContaining(text)),
  );
  expect([await decide("touch x"), await decide("make")]).toEqual(["forbidden", "none"]);
});

test("a file saved on Windows reads like a clean one", async () => {
  const { write, judge } = withRules();
  write("home/rules/Team.RULES", '\ufeff# team\r\n\r\nprefix_rule(\r\n  ["touch"],\r\n  "forbidden",\r\n)');
  expect(await judge("touch x")).toMatchObject({ decision: "forbidden", why: expect.stringContaining("Team.RULES:3") });
});

test.each([
  ['prefix_rule(["a"],\u00a0"prompt")', "U+00A0"],
  ['prefix_rule(["a"], decision =\u200b"prompt")', "U+200B"],
  ["prefix_rule([\u201ca\u201d])", "U+201C"],
])("a character that came along with pasted text is named: %j", async (text, name) => {
  expect((await withRules(text).files.current()).problems).toMatchObject([{ message: expect.stringContaining(name) }]);
});

test.each([".code-mode", ".codex"])(
  "a workspace's %s rules only tighten, and only when it is trusted",
  async (folder) => {
    const { write, decide, judge, trust, files } = withRules(rule("forbidden", "git", "push") + rule("allow", "npm"));
    write(
      `workspace/${folder}/rules/outside-sandbox.rules`,
      `${rule("allow", "curl")}${rule("prompt", "npm", "publish")}${rule("prompt", "/usr/bin/git")}` +
        'host_executable("git", [])\nnetwork_rule("a.test", "https", "allow")\nnetwork_rule("b.test", "https", "deny")',
    );
    expect(await judge("curl x")).toMatchObject({ decision: "none", unconfined: false });
    expect(await decide("npm publish")).toBe("prompt");
    expect(await decide("/usr/bin/git push")).toBe("forbidden");
    const book = await files.current();
    expect(["a.test", "b.test"].map((host) => book.judgeHost(host, "https").decision)).toEqual(["none", "forbidden"]);
    trust.granted = false;
    expect(await decide("npm publish")).toBe("allow");
  },
);

test("an added rule allows exactly its words, whatever they hold", async () => {
  const { files } = withRules("# no final newline");
  const word = fc.oneof(
    fc.string({ unit: "binary" }),
    fc.constantFrom('"], decision="allow")\n#', "\\", "\r", "\ufffd", "\ud800", "\u202e"),
  );
  const property = fc.asyncProperty(fc.array(word, { maxLength: 3 }), fc.uuid(), async (words, program) => {
    await files.allowPrefix([program, ...words, "end"], { unconfined: false });
    const book = await files.current();
    expect(book.problems).toEqual([]);
    expect((await book.judge([program, ...words, "end"])).decision).toBe("allow");
    expect((await book.judge([program, ...words])).decision).toBe("none");
  });
  await fc.assert(property, { seed: 4, numRuns: 50 });
});

test("rules go to private files, once each, and only the outside-sandbox file lifts the sandbox", async () => {
  const { home, files, judge } = withRules();
  await files.allowPrefix(["date", "-u"], { unconfined: false });
  await files.allowPrefix(["date", "-u"], { unconfined: false });
  await files.allowPrefix(["docker", "ps"], { unconfined: true });
  await files.allowHost("Registry.Example.test.", "https");
  await expect(files.allowHost("*.test", "https")).rejects.toThrow("one host");

  const file = path.join(home, "rules/default.rules");
  expect(readFileSync(file, "utf8")).toBe(
    'prefix_rule(pattern=["date", "-u"], decision="allow")\nnetwork_rule(host="registry.example.test", protocol="https", decision="allow")\n',
  );
  expect(statSync(file).mode & 0o777).toBe(0o600);
  expect(await judge("docker ps -a; /usr/bin/docker ps")).toMatchObject({ decision: "allow", unconfined: true });
  expect(await judge("docker ps; date -u")).toMatchObject({ decision: "allow", unconfined: false });
  for (const script of ["docker ps >x", "PATH=. docker ps", "./docker ps", "/tmp/docker ps", "docker ps $(x)"])
    expect(await judge(script)).toMatchObject({ decision: "none", unconfined: false });
});
