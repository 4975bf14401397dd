import { ALL_COMMANDS, type Command, COMMANDS, type Flag, FLAGS, isRepeatable } from "./flags.ts";

const EXIT_CODES =
  "Exit codes: 0 success, 1 a cell, the turn, an undo or a check failed, 2 bad usage, 130 interrupted.";

export function columns(rows: [string, string][]): string {
  const width = Math.max(...rows.map(([left]) => left.length));
  return rows.map(([left, right]) => `  ${left.padEnd(width)}  ${right}`).join("\n");
}

function overview(): string[] {
  return [
    "Usage: code-mode [COMMAND] [options]",
    columns(ALL_COMMANDS.map((command) => [command, COMMANDS[command][1]])),
    "They work in the current folder. code-mode COMMAND --help lists a command's options.",
  ];
}

/** How an option is written, and what it does. */
export function describeFlag([name, flag]: [string, Flag]): [usage: string, about: string] {
  const usage = [flag.short && `-${flag.short},`, `--${name}`, flag.value].filter(Boolean).join(" ");
  return [usage, isRepeatable(flag) ? `${flag.about} (repeatable)` : flag.about];
}

function helpFor(command: Command): string[] {
  const [operands, about] = COMMANDS[command];
  const options = [...FLAGS].filter(([, { commands }]) => commands.includes(command)).map(describeFlag);
  return [`Usage: code-mode ${command} ${operands}`.trimEnd(), about, columns(options)];
}

/** What `--help` prints, for one command or for all. */
export function help(command: Command | undefined): string {
  return `${[...(command ? helpFor(command) : overview()), EXIT_CODES].join("\n\n")}\n`;
}
