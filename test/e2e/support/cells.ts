/** A statement for a cell that runs the command and prints its output. */
export const run = (cmd: string, more = {}) =>
  `text((await tools.exec_command(${JSON.stringify({ cmd, ...more })})).output);`;

/** The same outside the sandbox, which asks. */
export const runOutside = (cmd: string, more = {}) => run(cmd, { sandbox_permissions: "require_escalated", ...more });

/** A statement for a cell that replaces one line in each of these files, in one patch. */
export function patching(changes: [name: string, from: string, to: string][]) {
  const hunks = changes.map(([name, from, to]) => `*** Update File: ${name}\n@@\n-${from}\n+${to}\n`);
  return `await tools.apply_patch(${JSON.stringify(`*** Begin Patch\n${hunks.join("")}*** End Patch`)});`;
}
