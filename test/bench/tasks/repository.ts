// The tasks that need only files and commands.
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { readFileSync } from "node:fs";
import path from "node:path";
import { type Call, patch, pick, type Player, range, rowsOf, type Task } from "./task.ts";

const AREAS =
  "account audit billing cart catalog checkout coupon export import invoice ledger mailer order payment pricing profile refund report review search session shipping stock tax upload user vendor wallet webhook wishlist".split(
    " ",
  );
const RUN_TESTS: Call = ["exec_command", { cmd: "node test.mjs" }];
const read = (cwd: string, name: string) => readFileSync(path.join(cwd, name), "utf8");
const filesOf = (entries: string[][]) => Object.fromEntries(entries);

/** The project's own test has to pass as it was given. */
function assertPasses(cwd: string, { files }: Task) {
  assert.equal(read(cwd, "test.mjs"), files["test.mjs"], "The test was changed.");
  // A live model wrote what this loads, so it gets no right but to read the project.
  execFileSync(process.execPath, ["--permission", `--allow-fs-read=${cwd}`, "test.mjs"], {
    cwd,
    env: {},
    stdio: "pipe",
    timeout: 30_000,
  });
}

function assertNames(answer: string, wanted: string[], among: string[]) {
  const named = among.filter((name) => new RegExp(`(?<![\\w-])${name}(?![\\w-])`).test(answer));
  assert.deepEqual(named.toSorted(), wanted.toSorted());
}

/** Each step needs the result of the one before, so a cell has nothing to add. */
async function fixStepByStep({ call }: Player) {
  const [failure] = await call(RUN_TESTS);
  assert.match(failure, /total\(/);
  const [test] = await call(["read_file", { path: "test.mjs" }]);
  const [cart] = await call(["read_file", { path: /from "\.\/(.+)"/.exec(test)[1] }]);
  const file = `src/${/from "\.\/(.+)"/.exec(cart)[1]}`;
  assert.match((await call(["read_file", { path: file }]))[0], /quantity > from/);
  await call(["edit_file", { path: file, old_string: "quantity > from", new_string: "quantity >= from" }], RUN_TESTS);
  return `A discount tier began one item late. I changed the comparison in ${file}, and the test passes.`;
}

const failingTest: Task = {
  name: "fix a failing test (sequential)",
  prompt: "`node test.mjs` fails. Find the cause and fix it, without changing the test.",
  files: {
    "test.mjs": `import assert from "node:assert/strict";
import { total } from "./src/cart.mjs";

assert.equal(total([{ cents: 250, quantity: 2 }]), 500, "total() of a small order");
assert.equal(total([{ cents: 100, quantity: 10 }]), 950, "total() of ten items");
console.log("passed");
`,
    "src/cart.mjs": `import { discountFor } from "./discounts.mjs";

export function total(lines) {
  return lines.reduce((sum, { cents, quantity }) => sum + Math.round(cents * quantity * (1 - discountFor(quantity))), 0);
}
`,
    "src/discounts.mjs": `// Each tier starts at its quantity.
const TIERS = [
  { from: 100, rate: 0.15 },
  { from: 10, rate: 0.05 },
];

export function discountFor(quantity) {
  return TIERS.find(({ from }) => quantity > from)?.rate ?? 0;
}
`,
  },
  check: ({ cwd }) => assertPasses(cwd, failingTest),
  codeMode: fixStepByStep,
  direct: fixStepByStep,
};

const rename: Task = {
  name: "rename a function in 31 files",
  prompt: "Rename logEvent to recordEvent everywhere. logEventBatch keeps its name. Then run `node test.mjs`.",
  files: {
    "src/events.mjs": `export const logEvent = (name, detail) => ({ name, detail });\nexport const logEventBatch = (events) => events.length;\n`,
    "test.mjs": `for (const area of ${JSON.stringify(AREAS)}) (await import(\`./src/\${area}.mjs\`)).save({ id: 1 });\nconsole.log("passed");\n`,
    ...filesOf(
      AREAS.map((area) => [
        `src/${area}.mjs`,
        `import { logEvent, logEventBatch } from "./events.mjs";

export function save(${area}Record) {
  const event = logEvent("${area}.saved", { id: ${area}Record.id });
  return logEventBatch([event]);
}
`,
      ]),
    ),
  },
  check({ cwd }) {
    for (const [name, text] of Object.entries(rename.files))
      assert.equal(read(cwd, name), text.replace(/\blogEvent\b/g, "recordEvent"));
    assertPasses(cwd, rename);
  },
  async codeMode({ cell }) {
    await cell(String.raw`const rows = await tools.search({ pattern: "\\blogEvent\\b" });
store("paths", [...new Set(rows.map((row) => row.path))]);
text([rows.length, load("paths").length, rows.slice(0, 4)]);`);
    const output = await cell(String.raw`await Promise.all(load("paths").map(async (path) => {
  const content = (await tools.read_file({ path })).replace(/\blogEvent\b/g, "recordEvent");
  await tools.write_file({ path, content });
}));
text((await tools.exec_command({ cmd: "node test.mjs" })).output);`);
    assert.match(output, /passed/);
    return "I renamed it everywhere, and the test passes.";
  },
  async direct({ call }) {
    const [found] = await call(["search", { pattern: String.raw`\blogEvent\b` }]);
    const parts = [...Map.groupBy(rowsOf(found), (row) => row.path)].flatMap(([file, rows]) => [
      `*** Update File: ${file}`,
      ...rows.map(({ text }) => `@@\n-${text}\n+${text.replace(/\blogEvent\b/g, "recordEvent")}`),
    ]);
    assert.match((await call(["apply_patch", { input: patch(parts) }], RUN_TESTS))[1], /passed/);
    return "I renamed it everywhere, and the test passes.";
  },
};

const LIBRARIES = ["zod", "date-fns", "lodash", "pino", "undici", "nanoid", "semver", "yaml"];
const usedBy = (n: number) => [...new Set(range(4, (at) => LIBRARIES[pick(n, at, LIBRARIES.length)]))];
const forgets = (n: number) => n % 9 === 4;

const dependencies: Task = {
  name: "audit imports of 30 packages",
  prompt:
    "Which packages under packages/ import a library that their package.json does not list? Name only those packages.",
  files: filesOf(
    AREAS.flatMap((area, n) => {
      const listed = usedBy(n).slice(forgets(n) ? 1 : 0);
      const manifest = { name: `@shop/${area}`, dependencies: filesOf(listed.map((name) => [name, "^3.1.0"])) };
      return [
        [`packages/${area}/package.json`, JSON.stringify(manifest, null, 2)],
        ...usedBy(n).map((name, at) => [
          `packages/${area}/src/${["index", "routes", "model", "jobs"][at]}.ts`,
          `import * as library from "${name}";\n\nexport const part${at} = () => library;\n`,
        ]),
      ];
    }),
  ),
  check: ({ answer }) =>
    assertNames(
      answer,
      AREAS.filter((_, n) => forgets(n)),
      // An answer may well use the word.
      AREAS.filter((area) => area !== "import"),
    ),
  async codeMode({ cell }) {
    const output = await cell(`const rows = await tools.search({ pattern: "from [\\"'][^.]", path: "packages" });
const missing = await Promise.all(rows.map(async ({ path, text }) => {
  const folder = path.split("/", 2).join("/"), name = /from ["']((?:@[^/]+\\/)?[^/"']+)/.exec(text)[1];
  const { dependencies, devDependencies } = JSON.parse(await tools.read_file({ path: folder + "/package.json" }));
  return name in { ...dependencies, ...devDependencies } ? [] : [folder + ": " + name];
}));
text([...new Set(missing.flat())].join("\\n"));`);
    return output;
  },
  async direct({ call }) {
    const [imports, listed] = (
      await call(
        ["search", { pattern: `from ["'][^.]`, path: "packages" }],
        ["search", { pattern: String.raw`": "[\^~\d]`, glob: "packages/*/package.json" }],
      )
    ).map((output) =>
      rowsOf(output).map((row) => `${row.path.split("/", 2).join("/")}: ${/"(.+?)"/.exec(row.text)[1]}`),
    );
    return [...new Set(imports)].filter((use) => !listed.includes(use)).join("\n");
  },
};

const LOCALES = ["cs", "da", "de", "es", "fi", "fr", "it", "nl", "pl", "pt", "sv", "tr"];
const ENGLISH = AREAS.flatMap((area) => [
  [`${area}.title`, `Your ${area}`],
  [`${area}.empty`, `There is nothing in ${area} yet.`],
]);
const localeFile = (entries: string[][]) => `${JSON.stringify(filesOf(entries), null, 2)}\n`;
const translated = (n: number) =>
  ENGLISH.filter((_, at) => at === 0 || pick(at, n, 20) > 0).map(([key, text]) => [key, `[${LOCALES[n]}] ${text}`]);

const locales: Task = {
  name: "fill in 12 locale files",
  prompt: "Some files in locales/ lack keys that en.json has. Add those with the English text, and keep the rest.",
  files: {
    "locales/en.json": localeFile(ENGLISH),
    ...filesOf(LOCALES.map((locale, n) => [`locales/${locale}.json`, localeFile(translated(n))])),
  },
  check: ({ cwd }) =>
    LOCALES.forEach((locale, n) =>
      assert.deepEqual(JSON.parse(read(cwd, `locales/${locale}.json`)), filesOf([...ENGLISH, ...translated(n)])),
    ),
  async codeMode({ call, cell }) {
    await call(["list_files", { path: "locales" }], ["read_file", { path: "locales/en.json", end_line: 8 }]);
    const added = await cell(`const read = async (path) => JSON.parse(await tools.read_file({ path }));
const english = await read("locales/en.json");
let added = 0;
for (const path of await tools.list_files({ path: "locales" })) {
  const own = await read(path), whole = { ...english, ...own };
  const count = Object.keys(whole).length - Object.keys(own).length;
  if (count > 0) await tools.write_file({ path, content: JSON.stringify(whole, null, 2) + "\\n" });
  added += count;
}
text(added);`);
    return `I added ${added} keys.`;
  },
  /** A command compares the files, which is far cheaper than reading all of them. */
  async direct({ call }) {
    await call(["list_files", { path: "locales" }], ["read_file", { path: "locales/en.json", end_line: 8 }]);
    const compare = `const en = require("./locales/en.json");
for (const file of fs.readdirSync("locales")) {
  const own = require("./locales/" + file);
  for (const key in en) if (!(key in own)) console.log(file, JSON.stringify(key) + ":", JSON.stringify(en[key]));
}`;
    const [output] = await call(["exec_command", { cmd: `node -e '${compare}'` }]);
    const missing = [...output.matchAll(/^(\w+\.json) (.+)$/gm)];
    const parts = [...Map.groupBy(missing, ([, file]) => file)].flatMap(([file, lines]) => [
      `*** Update File: locales/${file}\n@@\n {`,
      ...lines.map(([, , line]) => `+  ${line},`),
    ]);
    await call(["apply_patch", { input: patch(parts) }]);
    return `I added ${missing.length} keys.`;
  },
};

const FAILING = [811, 2406, 4177];
const teamOf = (area: string) => `team-${area}`;

/** A pipe does the filtering, in either mode. */
async function filterTheLog({ call }: Player) {
  const [log, owners] = await call(
    ["exec_command", { cmd: "node checks.mjs 2>&1 | grep -iE 'fail|error|not ok'" }],
    ["read_file", { path: "CODEOWNERS" }],
  );
  const failures = [...log.matchAll(/FAIL (\S+\/)(\S+)/g)];
  return failures.map(([, folder, name]) => `${name}: ${new RegExp(`${folder} (.+)`).exec(owners)[1]}`).join("\n");
}

const longLog: Task = {
  name: "find failures in a long log",
  prompt: "Run `node checks.mjs`, which prints a lot. Which checks fail, and who owns each according to CODEOWNERS?",
  files: {
    "checks.mjs": `const areas = ${JSON.stringify(AREAS)};
for (let n = 0; n < 5000; n++) {
  const state = ${JSON.stringify(FAILING)}.includes(n) ? "FAIL" : "pass";
  console.log(\`\${state} src/\${areas[n % areas.length]}/check-\${n} (\${n % 97} ms)\`);
}
process.exitCode = 1;
`,
    CODEOWNERS: AREAS.map((area) => `/src/${area}/ @${teamOf(area)}\n`).join(""),
  },
  check({ answer }) {
    assert.deepEqual([...new Set(answer.match(/check-\d+/g))].sort(), FAILING.map((n) => `check-${n}`).sort());
    assertNames(answer, [...new Set(FAILING.map((n) => teamOf(AREAS[n % AREAS.length])))], AREAS.map(teamOf));
  },
  codeMode: filterTheLog,
  direct: filterTheLog,
};

export const REPOSITORY_TASKS = [failingTest, longLog, rename, locales, dependencies];
