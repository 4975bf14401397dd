/** What programs write to steer a terminal: colours and cursor moves, titles and links, character sets, the bell. */
// oxlint-disable-next-line no-control-regex
const TERMINAL_CODES = /\u001b(?:\[[0-?]*[ -/]*[@-~]|\][^\u0007\u001b\n]*(?:\u001b\\)?|[ -/]*[0-~])|\u0007/g;

export function withoutTerminalCodes(text: string): string {
  return text.replace(TERMINAL_CODES, "");
}

/** A command's output as it would be left on a screen, where a progress line shows only its last state. */
export function asOnScreen(text: string): string {
  return withoutTerminalCodes(text)
    .split("\n")
    .map((line) => line.split("\r").findLast(Boolean) ?? "")
    .join("\n");
}
