// Long lists of names are written as one text, which takes a fraction of the lines of an array.

export const words = (list: string): string[] => list.trim().split(/\s+/);

/** The source of a regular expression that matches any word of the list. A word may be a pattern itself. */
export const anyOf = (list: string): string => `(?:${words(list).join("|")})`;
