import path from "node:path";
import { withHome } from "./paths.ts";

/** The folder for threads, which the editor and the terminal share. */
export function codeModeHome(): string {
  // An env file or a container's settings leave `~` as it is, and the threads would land in the current project.
  return path.resolve(withHome(process.env.CODE_MODE_HOME || "~/.code-mode"));
}

export const threadsIn = (home: string): string => path.join(home, "threads");
