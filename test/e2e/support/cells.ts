/** A statement for a cell that runs the command and prints its output. */
export const run = (cmd: string, more = {}) =>
  `text((await tools.exec_command(${JSON.stringify({ cmd, ...more })})).output);`;

/** The same outside the sandbox, which asks. */
export const runOutside = (cmd: string, more = {}) => run(cmd, { sandbox_permissions: "require_escalated", ...more });
