export function counted(amount: number): string {
  return String(amount).replace(/\B(?=(\d{3})+$)/g, ",");
}

/** As in "1 file" and "2,000 files". */
export function count(amount: number, noun: string): string {
  return `${counted(amount)} ${noun}${amount === 1 ? "" : "s"}`;
}
