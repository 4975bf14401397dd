// Writes dist/code-mode-TARGET.vsix, for this machine or the targets named: npm run package [-- TARGET... [--node FOLDER]]
import path from "node:path";
import { parseArgs } from "node:util";
import { messageOf } from "../src/base/errors.ts";
import { THIS_TARGET } from "./platforms.ts";
import { packageExtension } from "./vsix.ts";

try {
  const { values, positionals } = parseArgs({ options: { node: { type: "string" } }, allowPositionals: true });
  if (values.node && positionals.length !== 1) throw new Error("--node is the Node of one target. Name that one.");
  for (const target of positionals.length > 0 ? positionals : [THIS_TARGET])
    console.log(path.relative(".", await packageExtension(target, values.node)));
} catch (error) {
  console.error(messageOf(error));
  process.exit(1);
}
