/** A tool's name as a property of `tools`. If two names give the same identifier, a cell gets only the first tool. */
export const identifierOf = (name: string): string => name.replace(/^[^A-Za-z_$]|[^\w$]/gu, "_");
