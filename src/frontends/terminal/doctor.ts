import type { AppServer } from "../../server/app-server.ts";
import { inert } from "./console.ts";

/** `code-mode doctor`. Returns whether nothing failed. */
export async function printCheckup(server: AppServer): Promise<boolean> {
  const { report, failures } = await server.examine(process.cwd(), new AbortController().signal);
  process.stdout.write(inert(report));
  return failures === 0;
}
