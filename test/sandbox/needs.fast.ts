import { expect, test } from "vitest";
import { explainFailure } from "../../src/sandbox/failures.ts";
import { foreseen, machine } from "./support.ts";

const GIT = ["git work space/.git"];
const SETTINGS = ["gitSettings work space/.git"];
const NPM = ["folder user/.npm"];

test.for([
  ["git status; git diff; git log -p; git branch -a; git tag -l v1; git stash list; git remote -v; git commit -h", []],
  ["npm test; npm run install; npx tsc; yarn build; yarn -v; cargo test; go build; mvn -o test; uv run pytest", []],
  ["echo git commit; constructor; python3 script.py; cd ..; git commit", []],
  ["git add .; /usr/bin/git commit -m x", GIT],
  ["git -c a.b=c --no-pager stash", GIT],
  ["git branch topic", GIT],
  ["cd src; timeout 5 env A=b git push", GIT],
  ["git -C nested commit", ["git work space/nested/.git"]],
  ["cd src; git --git-dir=../nested/.git commit", ["git work space/nested/.git"]],
  ["git init -b main fresh; cd fresh; git add .", ["git work space/fresh/.git"]],
  ["git clone --depth 1 host.test:team/tool.git", ["git work space/tool/.git"]],
  ["npm --prefix src ci; npm i left", NPM],
  ["npx cowsay", NPM],
  ["python3 -m pip install left", ["folder user/.cache/pip"]],
  ["yarn", ["folder user/.cache/yarn", "folder user/.yarn/berry"]],
  ["cargo +nightly fetch", ["folder user/.cargo/registry", "folder user/.cargo/git"]],
  ["./mvnw clean install", ["folder user/.m2/repository"]],
  ["git config user.name; git config --global a.b c; git config get a.b; git config -l; git lfs ls-files", []],
  ["git config user.name Ada", SETTINGS],
  ["git config --unset a.b", SETTINGS],
  ["pnpm exec husky init", SETTINGS],
  ["python3 -m pre_commit install", SETTINGS],
  ["uv run pre-commit install --hook-type pre-push", SETTINGS],
  ["cd src; chmod +x ../.git/hooks/pre-commit", SETTINGS],
  ["pre-commit run --all-files; cp .git/hooks/pre-commit a; npm view husky", []],
  ["git remote add up url", [...GIT, ...SETTINGS]],
  ["git push -u origin main", [...GIT, ...SETTINGS]],
  ["git switch -c topic origin/main", [...GIT, ...SETTINGS]],
  ["git switch -c feature/topic; git branch -d origin/old; git checkout origin/main -- a", GIT],
  ["./gradlew build", ["folder user/.gradle"]],
] as const)("%s", async ([script, needs]) => {
  const place = machine({ "work space/src/a": "", "work space/node_modules/.bin/tsc": "" });
  place.sh("git init -q; git init -q nested");
  const commands = script.split("; ").map((command) => command.split(" "));
  const found = foreseen(commands, place.at("work space"), { HOME: place.at("user") });
  expect(
    found
      .filter(({ type }) => type !== "registry")
      .map(({ type, path }: any) => `${type} ${path.slice(place.at("").length + 1)}`),
  ).toEqual(needs);
});

test.for([
  ["git -C link/.. commit", "work space/nested/.git"],
  ["git --git-dir=link/../.git commit", "work space/nested/.git"],
  ["git init link/../fresh", "work space/nested/fresh/.git"],
  ["cd -P link/..; git commit", "work space/nested/.git"],
  ["cd link/..; git commit", "work space/.git"],
  ["cd link; cd ..; git commit", "work space/.git"],
  ["cd pointed; git commit", "work space/nested/.git"],
])("after a link, `..` leads where it does for git or the shell: %s", ([script, folder]) => {
  const place = machine({ "work space/nested/deep/a": "", "work space/pointed/.git": "gitdir: ../link/../.git" });
  place.sh("git init -q; git init -q nested; ln -s nested/deep link");
  const commands = script.split("; ").map((command) => command.split(" "));
  expect(foreseen(commands, place.at("work space"), {})).toEqual([{ type: "git", path: place.at(folder) }]);
  const asked = script.endsWith("fresh") ? `${script} -q; cd nested/fresh; git commit` : script;
  expect(place.sh(asked.replace("commit", "rev-parse --absolute-git-dir")).trim()).toBe(place.at(folder));
});

const CRATE = '[[package]]\nname = "left"\nversion = "1.0.0"\nsource = "registry+https://index.test"\n';
const CARGO = { "work space/Cargo.toml": '[dependencies]\r\nleft = "1"\r\n', "work space/Cargo.lock": CRATE };
const GO = { "work space/go.mod": "module a\nrequire (\n\thost.test/Left v1.0.0\n)\n" };

test.for([
  ["cargo test", CARGO, true],
  ["cargo test", { ...CARGO, "user/.cargo/registry/src/index/left-1.0.0/a": "" }, false],
  ["cargo test", { "work space/Cargo.toml": '[dependencies]\nown = { path = "own" }\n' }, false],
  ["go test", GO, true],
  ["go test", { ...GO, "user/go/pkg/mod/host.test/!left@v1.0.0/a": "" }, false],
  ["pnpm test", { "work space/package.json": "{}" }, true],
  ["pnpm test", { "work space/package.json": "{}", "work space/node_modules/a": "" }, false],
  ["yarn -v", { "work space/package.json": '{ "packageManager": "yarn@4.0.0" }' }, true],
] as const)("a build asks only if it has to download: %s, case %#", ([script, files, asks]) => {
  const place = machine(files);
  expect(foreseen([script.split(" ")], place.at("work space"), { HOME: place.at("user") }).length > 0).toBe(asks);
});

test.for([
  ["npm ci", {}, ["registry"]],
  ["npm ci --offline", {}, []],
  ["npm ci", { "work space/package-lock.json": '{ "resolved": "https://locked.test/a.tgz" }' }, ["locked.test"]],
  ["npm ci", { "user/.npmrc": "; registry=https://old.test\nregistry=https://ada:pw@user.test/" }, ["user.test"]],
  ["npm i --registry=http://localhost:4873", { "user/.npmrc": "registry=https://user.test/" }, [4873]],
  ["pip install a", { "user/.config/pip/pip.conf": "[global]\r\nindex-url = https://pip.test/\r\n" }, ["pip.test"]],
  ["uv run --with mcp a.py", {}, ["registry"]],
  ["uv run a.py", { "work space/a.py": '# /// script\n# dependencies = [\n#   "mcp",\n# ]' }, ["registry"]],
  ["uv run a.py", { "work space/a.py": "# /// script\n# dependencies = []" }, []],
  ["GOPROXY=https://go.test,direct go mod tidy", {}, ["go.test"]],
  ["mvn test", { "user/.m2/settings.xml": "<mirror><id>a</id>\n<url>https://m.test/</url></mirror>" }, ["m.test"]],
] as const)("an install's registry is taken from its settings: %s, case %#", ([script, files, hosts]) => {
  const place = machine(files);
  const needs: any[] = foreseen([script.split(" ")], place.at("work space"), { HOME: place.at("user") });
  expect(needs.filter(({ path }) => !path).map(({ type, host, port }) => host ?? port ?? type)).toEqual(hosts);
});

test("a cache is where the environment puts it", async () => {
  const place = machine();
  const needs = foreseen([[`UV_CACHE_DIR=${place.at("uv")}`, "uv", "sync"]], place.at("work space"), {});
  expect(needs).toEqual([
    { type: "registry", manager: "uv", hosts: 2 },
    { type: "folder", path: place.at("uv") },
  ]);
});

test.for(["/bin/bash: line 1: a", "sh: 1: cannot create a", "zsh:1: a"])(
  "a blocked redirect is explained, though the command ends well and its programs only print: %s",
  (start) => {
    const error = process.platform === "darwin" ? "Operation not permitted" : "Read-only file system";
    const context = { cwd: "/", obstacleAt: () => undefined, onlyPrints: true };
    expect(explainFailure(`${start}: ${error}\ndone`, 0, context)).toMatch(/made that path read-only/);
  },
);

test.for([
  ["touch: cannot touch '/a': Read-only file system", 0],
  ["AssertionError: expected 1 to be 2", 1],
  ["bash: ./script.sh: Permission denied", 126],
  ["curl: (7) Failed to connect to localhost port 3000: Connection refused", 7],
] as const)("the sandbox is not blamed for: %s", ([output, code]) => {
  expect(explainFailure(output, code, { cwd: "/", obstacleAt: () => undefined, onlyPrints: true })).toBeUndefined();
});
