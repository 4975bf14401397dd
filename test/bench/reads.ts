// What reading one large file adds to the memory of the owner, the host and its runner.
import { readFileSync, writeFileSync } from "node:fs";
import path from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { childrenOf } from "./hosts/usage.ts";
import { makeFolders, openTerminalThread } from "./owner-thread.ts";
import { type BenchOptions, median, ms, print, range, sizesFor, time, verdict } from "./table.ts";

export const TARGET = 6;
const SETTLE_MS = 500;

const descendantsOf = (pid: number): number[] => childrenOf(pid).flatMap((child) => [child, ...descendantsOf(child)]);

const bytesOf = (pid: number, field: "VmRSS" | "VmHWM") =>
  1024 * Number(new RegExp(`^${field}:\\s*(\\d+)`, "m").exec(readFileSync(`/proc/${pid}/status`, "utf8"))?.[1]);

/** Each process's own peak, in a new owner. They need not come at once, so their sum errs on the high side. */
export async function readOnce(text: string) {
  using folders = makeFolders();
  writeFileSync(path.join(folders.cwd, "large"), text);
  writeFileSync(path.join(folders.cwd, "small"), "\n");
  await using thread = await openTerminalThread(folders);
  // The cell searches the text, since V8 joins the parts of a string only once it is used.
  const read = (file: string, length: number) =>
    thread.run(`text((await tools.read_file({ path: "${file}" })).lastIndexOf("\\n") + 1)`, length);
  await read("small", 1);
  await sleep(SETTLE_MS);

  const pids = descendantsOf(process.pid);
  const before = pids.map((pid) => bytesOf(pid, "VmRSS"));
  // This makes Linux forget a process's peak so far.
  for (const pid of pids) writeFileSync(`/proc/${pid}/clear_refs`, "5");
  const took = await time(() => read("large", text.length));
  return { took, added: pids.map((pid, at) => bytesOf(pid, "VmHWM") - before[at]) };
}

export const rowsOfText = (lines: number) =>
  range(lines, (n) => `${n},"a row of the file, with some words in it",${n * 7919}\n`).join("");

/** Prints a row, and gives how many times the file's size was added. */
async function measure(name: string, text: string, count: number) {
  const samples: Awaited<ReturnType<typeof readOnce>>[] = [];
  for (let n = 0; n < count; n++) samples.push(await readOnce(text));
  const mb = (bytes: number) => `${(bytes / 1e6).toFixed(0)} MB`;
  const total = median(samples.map(({ added }) => added.reduce((sum, bytes) => sum + bytes)));
  const each = range(3, (at) => median(samples.map(({ added }) => added[at])));
  print(`${mb(text.length)} ${name}`, ...each.map(mb), mb(total), ms(median(samples.map(({ took }) => took))));
  return total / text.length;
}

export async function benchReads({ seed, quick }: BenchOptions) {
  if (process.platform !== "linux") throw new Error("A process's peak memory is read from Linux's /proc.");
  const [text, count] = [rowsOfText(sizesFor(seed)(400_000)), quick ? 3 : 7];
  print("Median of the peak that a read adds", "owner", "host", "runner", "in all", "time");
  const times = await measure("of ASCII", text, count);
  // One character beyond Latin-1 makes V8 keep the whole text at two bytes a character.
  const wide = await measure("with one wide character", `€${text}`, count);
  verdict(`a peak under ${TARGET} times the file`, `${times.toFixed(1)} times`, times < TARGET);
  verdict("the same with a wide character", `${wide.toFixed(1)} times`, wide < TARGET);
}
