// What a process and all its descendants use, from Linux's /proc.
import { globSync, readFileSync } from "node:fs";

export const childrenOf = (pid: number) =>
  globSync(`/proc/${pid}/task/*/children`).flatMap(
    (list) => readFileSync(list, "utf8").match(/\d+/g)?.map(Number) ?? [],
  );

function sumOverTree(pid: number, file: string, amount: (text: string) => number): number {
  const own = amount(readFileSync(`/proc/${pid}/${file}`, "utf8"));
  return childrenOf(pid).reduce((sum, child) => sum + sumOverTree(child, file, amount), own);
}

/** Proportional set size: a page that several processes share counts in part for each. */
export const memoryMib = (pid: number) =>
  sumOverTree(pid, "smaps_rollup", (text) => Number(/^Pss:\s*(\d+)/m.exec(text)?.[1]) / 1024);

export const cpuMs = (pid: number) =>
  sumOverTree(pid, "stat", (text) => {
    const [user, system] = text.slice(text.lastIndexOf(")")).split(" ").slice(12);
    return 10 * (Number(user) + Number(system));
  });
