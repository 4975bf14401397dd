/** About two round trips of a tool call that the owner answers at once. */
const AWAKE_MS = 0.4;

let awakeUntil = 0;
let polling = false;

function poll(): void {
  polling = performance.now() < awakeUntil;
  if (polling) setImmediate(poll);
}

/**
 * Keeps the event loop polling for a moment, as the next message of a call is likely on its way. Waking a processor
 * that has gone to sleep costs more than all the work of passing the call on.
 */
export function stayAwake(): void {
  awakeUntil = performance.now() + AWAKE_MS;
  if (!polling) poll();
}
