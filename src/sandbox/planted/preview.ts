import { closeSync, readlinkSync } from "node:fs";
import { join } from "node:path";
import { attempt } from "../../base/errors.ts";
import { entriesOf, entryAt, readSmallFile } from "../../os/files.ts";
import { openExactly } from "../linux/open-exactly.ts";

const MAX_ENTRIES = 40;
const MAX_FILE_LENGTH = 4000;

function textOf(file: string): string {
  const descriptor = openExactly(file);
  const text = readSmallFile(`/proc/self/fd/${descriptor}`);
  closeSync(descriptor);
  return text.length > MAX_FILE_LENGTH || text.includes("\0") || (text === "" && entryAt(file)?.size)
    ? "(too long to show, or not text)"
    : text.trimEnd().replaceAll(/^/gm, "+");
}

/** The files at `path`, as the hunks of a diff that adds them under `name`. Git's sample hooks never run. */
export function previewOf(path: string, name: string): string {
  const hunks: string[] = [];
  const queue = [{ path, name }];
  for (const [index, next] of queue.entries()) {
    if (index === MAX_ENTRIES) return [...hunks, "(not all of it is shown)"].join("\n");
    const entry = entryAt(next.path);
    const inside = entry?.isDirectory() ? entriesOf(next.path).filter((each) => !each.endsWith(".sample")) : [];
    for (const each of inside.slice(0, MAX_ENTRIES))
      queue.push({ path: join(next.path, each), name: join(next.name, each) });
    const text = attempt(() =>
      entry?.isSymbolicLink() ? `(a link to ${readlinkSync(next.path)})` : textOf(next.path),
    );
    if (!entry?.isDirectory()) hunks.push(`@@ ${JSON.stringify(next.name)} @@\n${text ?? ""}`);
  }
  return hunks.join("\n");
}
