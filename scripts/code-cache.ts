// Prints V8's code cache for one of the host's bundles: node [ITS FLAGS] scripts/code-cache.ts BUNDLE
import { readFileSync } from "node:fs";
import { setFlagsFromString } from "node:v8";
import { Script } from "node:vm";
import { wrap } from "../host/bundles.ts";

// Compile every function now, not at its first call. The cache records V8's flags, so restore them before making it.
setFlagsFromString("--no-lazy");
const script = new Script(wrap(readFileSync(process.argv[2] ?? "", "utf8")));
setFlagsFromString("--lazy");
process.stdout.write(script.createCachedData());
