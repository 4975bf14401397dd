// What the benchmark's MCP servers hold.
import { pick, range } from "./task.ts";

const PARTS = ["Checkout", "Search", "The export", "Sign-in", "The dashboard", "Upload", "The invoice page"];
const FAULTS = ["times out", "shows stale totals", "fails on Safari", "loses the filter", "is slow with many rows"];
const LABELS = ["bug", "bug", "enhancement", "question", "pinned"];

export const ISSUES = range(300, (n) => ({
  number: n + 1,
  title: `${PARTS[pick(n, 1, PARTS.length)]} ${FAULTS[pick(n, 2, FAULTS.length)]}`,
  state: pick(n, 3, 3) === 0 ? "closed" : "open",
  labels: [LABELS[pick(n, 4, LABELS.length)]],
  comments: pick(n, 5, 12),
  updated: new Date(Date.UTC(2025, 9, 1 + pick(n, 6, 450))).toISOString().slice(0, 10),
}));

export const CUSTOMERS = range(60, (n) => ({ id: `cus_${1000 + n}`, email: `accounts@customer${n}.example` }));

export const INVOICES = range(400, (n) => ({
  id: `inv_${5000 + n}`,
  customer: CUSTOMERS[pick(n, 7, CUSTOMERS.length)].id,
  cents: 1000 + pick(n, 8, 400_000),
  status: pick(n, 9, 5) < 2 ? "unpaid" : "paid",
  due: new Date(Date.UTC(2026, 0, 1 + pick(n, 10, 300))).toISOString().slice(0, 10),
}));
