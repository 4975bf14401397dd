import type { ThreadOptions, ThreadSettings } from "../protocol/app/thread-options.ts";

/** Those of `options` that `keep` accepts. */
export function pick(options: ThreadOptions, keep: (key: keyof ThreadOptions) => boolean): ThreadOptions {
  return Object.fromEntries(Object.entries(options).filter(([key]) => keep(key as keyof ThreadOptions)));
}

const textOf = (value: ThreadOptions[keyof ThreadOptions]): string =>
  typeof value === "object" ? value.model : String(value);

/** Lower is stricter. `never` denies what `on-request` asks about, so it allows no more. */
const STRICTNESS: { [Key in keyof ThreadOptions]: Record<string, number> } = {
  sandbox: { "read-only": 0, "workspace-write": 1, "danger-full-access": 2 },
  "approvals.policy": { untrusted: 0, "on-request": 1, never: 1 },
  "approvals.reviewer": { user: 0, guardian: 1 },
  plan: { true: 0, false: 1, undefined: 1 },
};

/** Those of `options` that would let the thread do more without asking the person. */
export function looserOf(options: ThreadOptions, current: ThreadSettings): ThreadOptions {
  const rank = (key: keyof ThreadOptions, from: ThreadOptions): number => STRICTNESS[key]?.[textOf(from[key])] ?? 0;
  return pick(options, (key) => rank(key, options) > rank(key, current));
}

export function describeOptions(options: ThreadOptions): string {
  return Object.entries(options)
    .map(([key, value]) => `${key} = ${textOf(value)}`)
    .join(", ");
}
