import { sliceWhole } from "../base/text.ts";

const MAX_NAME_LENGTH = 200;

export type CopyLabel = "Fork" | "Before rewind";

/**
 * The name for a copy of a thread: "Fork: TITLE", then "Fork 2: TITLE". The label comes first because a list cuts the
 * end off a long title.
 */
export function nameOfCopy(label: CopyLabel, title: string, taken: ReadonlySet<string | undefined>): string {
  const bare = title.replace(new RegExp(`^${label}( \\d+)?: `), "");
  for (let number = 1; ; number++) {
    const name = sliceWhole(`${label}${number > 1 ? ` ${number}` : ""}: ${bare}`, 0, MAX_NAME_LENGTH);
    if (name !== title && !taken.has(name)) return name;
  }
}
