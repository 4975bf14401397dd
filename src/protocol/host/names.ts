/** What a cell calls a tool. The owner has to know too, since of two names that give the same one, a cell gets the first. */
export const identifierOf = (name: string): string => name.replace(/^[^A-Za-z_$]|[^\w$]/gu, "_");
