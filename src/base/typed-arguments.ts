// What the person types after a slash command.

const WORD = /(?:"[^"]*"|(?<![\p{L}\p{N}])'[^']*'|\S)+/gu;
const QUOTED = /"([^"]*)"|(?<![\p{L}\p{N}])'([^']*)'/gu;

/** Parted at spaces, as a shell would. */
export function splitArguments(typed: string): string[] {
  return (typed.match(WORD) ?? []).map((word) => word.replace(QUOTED, "$1$2"));
}

/** `name=value` goes to that name. The other words fill the other names in order, and the last takes all that is left. */
export function assignArguments(names: readonly string[], typed: string): Map<string, string> {
  const values = new Map<string, string>();
  const loose = splitArguments(typed).filter((word) => {
    const name = names.find((each) => word.startsWith(`${each}=`));
    return !(name && values.set(name, word.slice(name.length + 1)));
  });
  const open = names.filter((name) => !values.has(name));
  for (const [at, name] of open.slice(0, loose.length).entries())
    values.set(name, loose.slice(at, at === open.length - 1 ? undefined : at + 1).join(" "));
  return values;
}
