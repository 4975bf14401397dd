import type { Mask } from "../base/mask.ts";
import { displayPath } from "../os/paths.ts";

/** Gives the function that names a file in a note to the model. */
export type FileNamer = () => Promise<(path: string) => string>;

/** A name can hold a secret: a download, for one, is named after its URL. */
export function fileNamer(workspace: string, secrets: { mask: Mask; prepare(): Promise<void> }): FileNamer {
  return async () => {
    await secrets.prepare();
    return (path) => JSON.stringify(secrets.mask.apply(displayPath(workspace, path) || "."));
  };
}
