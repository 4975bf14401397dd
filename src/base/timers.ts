/** The longest delay that a timer takes. Past this, `setTimeout` fires at once. */
export const MAX_TIMER_MS = 2 ** 31 - 1;
