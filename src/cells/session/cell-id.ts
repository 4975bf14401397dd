import type { CellId } from "../../protocol/ids.ts";

export function cellIdOf(generation: number, serial: number): CellId {
  return (generation === 1 ? `${serial}` : `g${generation}:${serial}`) as CellId;
}

/** The generation that would have given out this id, or undefined if none would. */
export function generationOf(cellId: string): number | undefined {
  const match = /^(?:g([1-9]\d*):)?[1-9]\d*$/.exec(cellId);
  return match ? Number(match[1] ?? 1) : undefined;
}
