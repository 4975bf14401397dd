// How a question about a hook or a server that runs the workspace's code is worded, once for both.

export const RUN_CONFINED = "Run in Sandbox";
export const RUN_UNCONFINED = "Run Without Sandbox";
export const AGENT_CAN_CHANGE = "the agent can change what it runs";

/** `why` is a clause, such as "the workspace lists it". */
export function confinementWarning(why: string): string {
  return (
    `It runs in the sandbox, because ${why}. "${RUN_UNCONFINED}" gives it all of your rights, ` +
    `and ${AGENT_CAN_CHANGE}.`
  );
}
