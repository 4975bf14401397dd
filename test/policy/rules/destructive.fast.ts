import { mkdirSync, symlinkSync } from "node:fs";
import path from "node:path";
import { expect, test } from "vitest";
import { withRules } from "./support.ts";

/** The reason to ask, or the lost paths from the workspace. `link` leads to `../outside`, and `inner` to `app/deep`. */
async function lossOf(script: string) {
  const { workspace, root, judge } = withRules();
  for (const folder of ["workspace/app/deep", "outside"]) mkdirSync(path.join(root, folder), { recursive: true });
  symlinkSync("../outside", path.join(workspace, "link"));
  symlinkSync("app/deep", path.join(workspace, "inner"));
  const { loss } = await judge(script);
  return loss && ("why" in loss ? loss.why : (loss.paths ?? []).map((each) => path.relative(workspace, each) || "."));
}

test.each([
  ...[
    "rm -rf x",
    "rm -f x",
    "rm -r -f x",
    "rm --f x",
    "/bin/rm -Rf x",
    "\\rm '-f' x",
    "rm -vR ./x/",
    "rm --recursive x",
  ].map((script) => [script, ["x"]] as const),
  ["rm -rf 'a b' app/c", ["a b", "app/c"]],
  ["rm -rf -- -x", ["-x"]],
  ["rm -rf '*'", ["*"]],
  ["rm -rf link", ["link"]],
  ["rm -rf link/", ["../outside"]],
  ["rm -rf link/.", ["../outside"]],
  ["rm -rf link/x", ["../outside/x"]],
  ["rm -rf ../x", ["../x"]],
  ["cd app && rm -rf x ../y", ["app/x", "y"]],
  ["cd app && rm -rf x && make 2>&1 | tail", ["app/x"]],
  ["cd link && rm -rf x", ["../outside/x"]],
  // The shell applies `..` to the path as it was written, and `rm` to the real one.
  ["cd inner && cd .. && rm -rf x", ["x"]],
  ["cd inner && rm -rf ../x", ["app/x"]],
  ["cd app; rm -rf x", ["x", "app/x"]],
  ["(cd app) && rm -rf x", ["x", "app/x"]],
  ["cd app || rm -rf x", ["x", "app/x"]],
  ["rm -rf x && npm run build 2>&1 | tail", ["x"]],
  ["export CI=1; mkdir -p y && rm -rf x 2>/dev/null; rm -f y/z", ["x", "y/z"]],
  ["if [ -d x ]; then rm -r x; fi; make", ["x"]],
  ["find app link/ -name '*.o' -delete", ["app", "../outside"]],
  ["find -name '*.o' -delete", ["."]],
  ["git restore a", ["a"]],
  ["git restore --source HEAD~2 a", ["a"]],
  ["git -C app checkout -- a", ["app/a"]],
  ["git checkout .", ["."]],
  ["git checkout HEAD -- a", ["a"]],
  ["git checkout b a", ["b", "a"]],
  ["git rm -rf app", ["app"]],
  ["git rm -f --cached a", []],
  ["git restore -SW a", ["a"]],
  ["git restore --staged a && git restore a", ["a"]],
  ["npm test && git add -A && git reset '*.log'", []],
  ["git status && git clean -fdx -e keep app", ["app"]],
  ["git clean -d --force", ["."]],
] as const)("%s loses only what is in %j", async (script, paths) => {
  expect(await lossOf(script)).toEqual(paths);
});

test.each([
  ['rm "$d" -rf', "`$d` is not a plain path"],
  ["rm -rf build/*", "`build/*` is not"],
  ["rm -rf {a,b}", "is not a plain path"],
  ["rm -rf ~/x", "is not a plain path"],
  ["rm -$o x", "is not a plain path"],
  ["rm -rf inner/../x", "is not a plain path"],
  ["ls | xargs rm -f", "its paths are computed"],
  ["find . -exec rm -rf {} +", "`{}` is not"],
  ["find . -execdir rm -rf x ';'", "may change"],
  ["find -L app -delete", "`-L` leaves open"],
  ["find -P link/ -delete", "`-P` leaves open"],
  ["mv repository x && rm -rf x", "`mv repository x` may change"],
  ["ln -s ../outside x; rm -rf x/", "`ln -s ../outside x` may change"],
  ["./setup.sh && rm -rf x", "may change"],
  ["./ls && rm -rf x", "may change"],
  ["git restore x && rm -rf x/", "may change"],
  ["for n in 1 2; do rm -rf x; mv repository x; done", "may change"],
  ["(sleep 1; rm -rf x) & mv repository x", "may change"],
  ["true && rm -rf x 2>&1 | mv repository x", "may change"],
  ["true && cd app 2>&1 | cat && rm -rf x", "may change"],
  ["rm -rf x | mv repository x", "may change"],
  ["rm -rf x > $(mv repository x)", "may change"],
  ['rm -rf x > "`mv repository x`"', "may change"],
  ["for n in 1 2; do cd ..; done; rm -rf x", "may change"],
  ['cd "$d" && rm -rf x', "may change"],
  ["cd && rm -rf x", "may change"],
  ["cd - && rm -rf x", "may change"],
  ["pushd app && rm -rf x", "may change"],
  ["CDPATH=/ cd app && rm -rf x", "CDPATH is set"],
  ["export GIT_WORK_TREE=/x; git restore a", "GIT_WORK_TREE is set"],
  ["env -C .. rm -rf x", "may change"],
  ["ls; (sudo rm -rf x)", "may change"],
  ["sh -c 'rm -rf x'", "may change"],
  ["f() { rm -rf x; }; cd ..; f", "defines a function"],
  ["if rm -rf x; ((", "does not parse"],
  ["git restore '*.ts'", "leaves open"],
  ["git restore :/", "leaves open"],
  ["git restore --staged -W x && rm -rf x/", "may change"],
  ['cd "$d" && git reset', "may change where git runs"],
  ["env -C .. git reset", "may change where git runs"],
  ["git --git-dir x reset", "leaves open"],
  ["cd /tmp/none && rm -rf ../x", "does not exist yet"],
  ["git --work-tree /x checkout -- a", "leaves open"],
])("%s asks, because %s", async (script, why) => {
  expect(await lossOf(script)).toContain(why);
});

test.each(
  [
    ["git stash drop", "git stash clear", "git -C app stash -q drop", "git --git-dir x stash drop"],
    ["git branch -D a", "git branch -df a", "git branch --delete --forc a", "git branch -M a", "git checkout -B a"],
    ["git switch -C a", "git tag -d v1", "git update-ref -d refs/heads/a", "git fetch origin +main:main"],
    ["git reflog expire --all", "git gc --prune=now", "git -c gc.pruneExpire=now gc", "git prune", "git repack -ad"],
    ["git fetch && git reset --hard origin/main", "git reset --keep HEAD~1", "git reset --har"],
    ["git checkout -qf main", "git switch --discard-changes main"],
    ["git mv -f x y", "git read-tree HEAD", "git rebase --abort", "git filter-branch --all"],
    [
      "git push -f",
      "git push --force-with-lease=a",
      "git push origin +a",
      "git push origin :a",
      "git push -d origin a",
    ],
    ["git worktree remove ../a", "git submodule deinit -f a", "git submodule foreach 'git reset --hard'"],
    ["rm -rf .git", "rm -rf app/.git/", "rm .git/index", "mv .git old", "sh -c 'git stash drop'"],
  ].flat(),
)("%s asks, since only git holds what it discards", async (script) => {
  expect(await lossOf(script)).toMatch(/^It .+\. Undo does not cover what only git holds\.$/);
});

test.each(
  [
    ["rm x", "rm -- -f", 'rm "$file"', "echo rm -rf x", "find . -name delete", "rm .gitignore", "rm .git/index.lock"],
    [
      "git checkout main",
      "git checkout -b fix origin/main",
      "git checkout -bfix",
      "git switch -c fix",
      "git branch -d a",
    ],
    ["git stash push -m drop", "git stash pop", "git clean -fn", "git commit -m clean -f", "git reset --soft HEAD~1"],
    [
      "git rm x",
      "git push -u --follow-tags origin a:b",
      "git fetch --prune",
      "git gc",
      "git reflog",
      "git tag -m -d v1",
    ],
    ["git branch --format x", "git worktree add ../a", "git submodule update --init", "git rebase --continue"],
  ].flat(),
)("%s is no loss to ask about", async (script) => {
  expect(await lossOf(script)).toBeUndefined();
});
