import type * as z from "zod";
import { Settings } from "../../protocol/app/settings.ts";

/** The fallback for an invalid value, where the default would allow more than the person may have meant. */
const STRICTEST: Partial<Settings> = {
  toolMode: "codeModeOnly",
  // Not a URL, so no host is used. The default would run cells on this machine.
  "host.url": "invalid",
  "host.whenUnavailable": "fail",
  "approvals.policy": "untrusted",
  sandbox: "read-only",
};

/** Parses each setting separately, so that one invalid value does not affect the others. */
export function parseSettings(valueOf: (name: string) => unknown): { settings: Settings; problems: string[] } {
  const problems: string[] = [];
  const entries = Object.entries<z.ZodType>(Settings.shape).map(([name, schema]) => {
    const parsed = schema.safeParse(valueOf(name));
    if (parsed.success) return [name, parsed.data];
    const standIn = STRICTEST[name as keyof Settings] ?? schema.parse(undefined);
    const cause = parsed.error.issues[0]?.message;
    problems.push(`The setting codeMode.${name} is not valid, so ${JSON.stringify(standIn)} is used. ${cause}.`);
    return [name, standIn];
  });
  return { settings: Settings.parse(Object.fromEntries(entries)), problems };
}
