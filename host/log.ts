let asJson = false;

/** For a host on a port, whose log goes to a collector. On stdio the log is plain text, and goes into the owner's. */
export function logAsJson(): void {
  asJson = true;
}

/** One line on stderr. It never holds a token, a session's id, or anything of a cell. */
export function log(
  level: "info" | "warn" | "error",
  message: string,
  fields: Record<string, string | number> = {},
): void {
  console.error(asJson ? JSON.stringify({ time: new Date().toISOString(), level, message, ...fields }) : message);
}
