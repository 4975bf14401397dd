// Where people really wait, beside Codex: a first turn in a huge repository, and a turn late in a long thread.
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { readFileSync } from "node:fs";
import path from "node:path";
import { codex, ours, type Side, startThread } from "./app-servers.ts";
import { makeFolders } from "./owner-thread.ts";
import { makeRepository, PER_PACKAGE } from "./search.ts";
import { GIT_ENV, settle } from "./snapshots.ts";
import { type BenchOptions, ms, print, sizesFor, takeTurns, time, verdict } from "./table.ts";

const FILE = "packages/p0/src/part0/file0.ts";
const command = (cmd: string) =>
  `text((await tools.exec_command({ cmd: ${JSON.stringify(cmd)}, login: false })).output)`;

export async function benchLarge({ seed, quick }: BenchOptions) {
  const size = sizesFor(seed);
  const ratios: number[] = [];
  async function compare(name: string, samples: number, sample: (side: Side) => Promise<number>) {
    const [own, theirs] = await takeTurns([ours, codex], samples, sample);
    ratios.push(theirs / own);
    print(name, ms(own), ms(theirs), (theirs / own).toFixed(2));
  }

  using folders = makeFolders();
  const { cwd: folder } = folders;
  const packages = size((quick ? 20_000 : 200_000) / PER_PACKAGE);
  makeRepository(folder, packages);
  await settle();
  const git = (line: string) =>
    execFileSync("git", ["-c", "gc.auto=0", ...line.split(" ")], { cwd: folder, env: GIT_ENV });
  git("init --quiet");
  git("add --all");
  git("-c user.name=Bench -c user.email=bench@example.com commit --quiet --message=All");
  await settle();

  /** With a new home, so that nothing is known of the repository, and the time has all that a server loads late. */
  const firstTurn = (cmd: string) => async (side: Side) => {
    await using thread = await startThread(side, { folder });
    return await time(async () => assert.match((await thread.turn(command(cmd)))[0], /needle/));
  };
  print(`Median, in ${packages * PER_PACKAGE} files`, "ours", "Codex", "ratio");
  const samples = quick ? 1 : 3;
  await compare("a first turn, whose command reads", samples, firstTurn(`tail ${FILE}`));
  await compare("a first turn, whose command writes", samples, firstTurn(`echo needle | tee -a ${FILE}`));
  assert.equal(readFileSync(path.join(folder, FILE), "utf8").match(/^needle$/gm)?.length, samples * 2);

  const turns = size(quick ? 50 : 500);
  await using own = await startThread(ours);
  await using theirs = await startThread(codex);
  const turn = async (side: Side) => assert.match((await (side === ours ? own : theirs).turn("text(6 * 7)"))[0], /42/);
  for (let n = 0; n < turns; n++) await Promise.all([ours, codex].map(turn));
  await compare(`a turn with a cell, after ${turns} such`, 15, (side) => time(() => turn(side)));
  verdict("no row under 2x", `${Math.min(...ratios).toFixed(2)}x`, Math.min(...ratios) >= 2);
}
