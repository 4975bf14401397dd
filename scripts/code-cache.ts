// Prints V8's code cache for a part of the host: node [ITS FLAGS] scripts/code-cache.ts BUNDLE
import { readFileSync } from "node:fs";
import { setFlagsFromString } from "node:v8";
import { Script } from "node:vm";
import { wrap } from "../host/parts.ts";

// Every function is compiled now, so that none is when it is first called. The cache records the flags, so they go back.
setFlagsFromString("--no-lazy");
const script = new Script(wrap(readFileSync(process.argv[2] ?? "", "utf8")));
setFlagsFromString("--lazy");
process.stdout.write(script.createCachedData());
