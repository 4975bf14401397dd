let asJson = false;

/** A host on a port is a service, whose log a collector reads. On stdio it is read by a person, in the owner's log. */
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
