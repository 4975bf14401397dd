// What covering commands for undo costs in a large workspace, beside snapshots in a separate git directory.
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { mkdirSync, readFileSync, renameSync, writeFileSync } from "node:fs";
import path from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { noise } from "../journal/support.ts";
import { makeFolders, openThread } from "./owner-thread.ts";
import { type BenchOptions, median, ms, print, range, sizesFor, time, verdict } from "./table.ts";

const FILES_PER_FOLDER = 25;
const MEAN_FILE_BYTES = 6200;
const LATER_COMMANDS = 11;
/** Both sides read a file again if its times are too recent to trust, which in a real workspace few are. */
const SETTLE_MS = 3000;
export const GIT_ENV = { PATH: process.env.PATH, GIT_CONFIG_GLOBAL: "/dev/null", GIT_CONFIG_NOSYSTEM: "1" };

const nameOf = (n: number) => {
  const folder = Math.floor(n / FILES_PER_FOLDER);
  return `packages/p${Math.floor(folder / 20)}/src/part${folder % 20}/file${n}.ts`;
};
const commandFor = (n: number) => `echo ${n} >> ${nameOf(n)}`;
const megabytes = (bytes: number) => `${(bytes / 1e6).toFixed(1)} MB`;
const diskUse = (folder: string) => 1024 * parseInt(execFileSync("du", ["-sk", folder], { encoding: "utf8" }));

/** Files that all differ, and compress about as source code does. Gives their total size. */
function makeTree(cwd: string, files: number) {
  const words = range(2048, (n) => noise(n, 2 + (n % 5)).toString("base64url"));
  const picks = new Uint16Array(new Uint8Array(noise("text", 2_000_000)).buffer);
  const text = Array.from(picks, (pick, n) => words[pick % (pick & 1 ? 32 : 2048)] + (n % 8 ? " " : ";\n")).join("");
  let bytes = 0;
  for (let n = 0; n < files; n++) {
    const random = noise(n, 8);
    // Exponential sizes: most files are small, and a few are ten times the mean.
    const length = Math.round(-MEAN_FILE_BYTES * Math.log((1 + random.readUInt16BE()) / 65_536));
    const start = random.readUInt32BE(4) % (text.length - length);
    const [file, content] = [path.join(cwd, nameOf(n)), `// ${n}\n${text.slice(start, start + length)}\n`];
    if (n % FILES_PER_FOLDER === 0) mkdirSync(path.dirname(file), { recursive: true });
    writeFileSync(file, content);
    bytes += content.length;
  }
  return bytes;
}

export async function settle() {
  execFileSync("sync");
  await sleep(SETTLE_MS);
}

/** One turn of commands that each change a file, in a new home. Undoing it has to give the files back. */
async function measureOurs(cwd: string) {
  using scratch = makeFolders();
  const read = () => range(LATER_COMMANDS + 1, (n) => readFileSync(path.join(cwd, nameOf(n)), "utf8"));
  const before = read();
  await settle();
  await using thread = await openThread({ home: scratch.home, cwd });
  let progressReports = 0;
  thread.client.listenToEach(({ params }: any) => void (progressReports += Number(Boolean(params.item?.progress))));
  const output = await thread.turn(`const times = [];
    for (const cmd of ${JSON.stringify(range(LATER_COMMANDS + 1, commandFor))}) {
      const began = Date.now();
      await tools.exec_command({ cmd });
      times.push(Date.now() - began);
    }
    text("times " + JSON.stringify(times))`);
  const [first, ...later]: number[] = JSON.parse(/times (\[.*\])/.exec(output)[1]);
  const disk = diskUse(scratch.home);
  assert.notDeepEqual(read(), before);
  await thread.request("changes/undo", { scope: { type: "thread" } });
  assert.deepEqual(read(), before);
  return { first, later: median(later), slowest: Math.max(...later), disk, progressReports };
}

async function measureGit(cwd: string, git: (...args: string[]) => string, folder: string) {
  await settle();
  const snapshot = () => (git("add", "--all"), git("write-tree"));
  const first = await time(() => (git("init", "--quiet"), snapshot()));
  const disk = diskUse(folder);
  const later: number[] = [];
  for (let n = 1; n <= LATER_COMMANDS; n++) {
    execFileSync("sh", ["-c", commandFor(n)], { cwd });
    later.push(await time(snapshot));
  }
  return { first, later: median(later), slowest: Math.max(...later), disk };
}

export async function benchSnapshots({ seed, quick }: BenchOptions) {
  using small = makeFolders();
  makeTree(small.cwd, FILES_PER_FOLDER);
  const floor = await measureOurs(small.cwd);

  using large = makeFolders();
  const [cwd, gitFolder] = [large.cwd, path.join(large.home, "git")];
  const files = sizesFor(seed)(quick ? 10_000 : 100_000);
  const bytes = makeTree(cwd, files);
  const git = (...args: string[]) =>
    execFileSync("git", ["-c", "gc.auto=0", "-c", "maintenance.auto=false", ...args], {
      cwd,
      env: { ...GIT_ENV, GIT_DIR: gitFolder, GIT_WORK_TREE: cwd },
      encoding: "utf8",
    });
  const plain = await measureOurs(cwd);
  // A separate git directory takes nothing from the workspace's own, so one measurement stands for both cases.
  const theirs = await measureGit(cwd, git, gitFolder);
  await settle();
  git("-c", "user.name=Bench", "-c", "user.email=bench@example.com", "commit", "--quiet", "--all", "--message=All");
  git("config", "--unset", "core.worktree");
  renameSync(gitFolder, path.join(cwd, ".git"));
  const clean = await measureOurs(cwd);

  const added = (ours: typeof floor) => Math.max(0, ours.later - floor.later);
  print(`${files} files, ${megabytes(bytes)}`, "first command", "disk", "each later", "slowest later");
  print(
    "a separate git directory's snapshot",
    ms(theirs.first),
    megabytes(theirs.disk),
    ms(theirs.later),
    ms(theirs.slowest),
  );
  for (const [name, ours] of [
    ["ours, in a clean repository", clean],
    ["ours, with no git", plain],
    [`ours, in ${FILES_PER_FOLDER} files`, floor],
  ] as const)
    print(name, ms(ours.first), megabytes(ours.disk), ms(ours.later), ms(ours.slowest));
  console.log(
    "Our times are those of whole sandboxed commands. What a later one adds is its time over the last row's.",
  );

  const judge = (target: string, ratio: number, most: number) =>
    verdict(`${target} at most ${most}x git's`, `${ratio.toFixed(3)}x`, ratio <= most);
  judge("in a clean repository, a first wait of", clean.first / theirs.first, 0.2);
  judge("in a clean repository, disk use of", clean.disk / theirs.disk, 0.1);
  judge("with no git, a first wait of", plain.first / theirs.first, 1);
  verdict("with no git, progress is shown", `reported ${plain.progressReports} times`, plain.progressReports > 0);
  judge("a later command adds a time of", Math.max(added(clean), added(plain)) / theirs.later, 0.5);
}
