/** A watcher of our own client yields this long after there is unread output, which is what makes output live. */
export const LIVE_AFTER_MS = 50;
