import { ALL_COMMANDS, type Command, COMMANDS, FLAGS, isRepeatable } from "./flags.ts";

const EXIT_CODES = "Exit codes: 0 success, 1 a cell, the turn or a check failed, 2 bad usage, 130 interrupted.";

function columns(rows: [string, string][]): string {
  const width = Math.max(...rows.map(([left]) => left.length));
  return rows.map(([left, right]) => `  ${left.padEnd(width)}  ${right}`).join("\n");
}

function overview(): string[] {
  return [
    "Usage: code-mode COMMAND [options]",
    columns(ALL_COMMANDS.map((command) => [command, COMMANDS[command][1]])),
    "They work in the current folder. code-mode COMMAND --help lists a command's options.",
  ];
}

function helpFor(command: Command): string[] {
  const [operands, about] = COMMANDS[command];
  const options = [...FLAGS]
    .filter(([, { commands }]) => commands.includes(command))
    .map(([name, flag]): [string, string] => [
      [flag.short && `-${flag.short},`, `--${name}`, flag.value].filter(Boolean).join(" "),
      isRepeatable(flag) ? `${flag.about} (repeatable)` : flag.about,
    ]);
  return [`Usage: code-mode ${command} ${operands}`.trimEnd(), about, columns(options)];
}

/** What `--help` prints, for one command or for all. */
export function help(command: Command | undefined): string {
  return `${[...(command ? helpFor(command) : overview()), EXIT_CODES].join("\n\n")}\n`;
}
