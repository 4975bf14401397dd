import type { SharedV4Warning } from "@ai-sdk/provider";
import { clip } from "../base/text.ts";
import { effortWarning } from "./effort.ts";
import type { ModelRequest } from "./model.ts";
import type { Recipient } from "./prompt.ts";

const MAX_WARNING = 200;

function describe(warning: SharedV4Warning): string | undefined {
  // A deprecation is about our code, and nothing that the person can mend.
  if (warning.type === "deprecated") return undefined;
  // What follows a brace is a part of the prompt, which would make each warning a new one.
  if (warning.type === "other") return warning.message.split("{")[0];
  return warning.details ?? `${warning.feature} is not supported, and was left out.`;
}

/** Passes on what was changed in a request to suit its model, by an SDK or by us. */
export function reportWarnings(
  warnings: readonly SharedV4Warning[],
  { effort = "default", onWarning }: ModelRequest,
  { known }: Recipient,
): void {
  for (const text of [effort !== "default" && effortWarning(effort, known), ...warnings.map(describe)])
    if (text) onWarning?.(clip(text, MAX_WARNING));
}
