import { mkdirSync, writeFileSync } from "node:fs";
import path from "node:path";

/** Writes a file into `folder`'s `.code-mode/tools`, and gives its path. */
export function saveFile(folder: string, name: string, content: string | Buffer, within = ".code-mode/tools") {
  const file = path.join(folder, within, name);
  mkdirSync(path.dirname(file), { recursive: true });
  writeFileSync(file, content);
  return file;
}

/** A saved cell whose function's body starts on line 3. */
export const moduleWith = (body: string) =>
  `export const description = "A test.";\nexport default async function (input) {\n${body}\n}\n`;

export const COUNT_LINES = `interface Input { path: string; limit?: number }
export const description: string = ["Counts", "a file's lines."].join(" ");
export const input = {
  type: "object",
  properties: { path: { type: "string" }, limit: { type: "integer" } },
  required: ["path"],
} as const;
export default async ({ path }: Input): Promise<{ lines: number }> => {
  const text: string = await tools.read_file({ path });
  return { lines: text.trimEnd().split("\\n").length };
};
`;
