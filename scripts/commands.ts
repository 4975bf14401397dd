// Builds what the npm package holds: the terminal commands for this machine, and their notices.
import { execFileSync } from "node:child_process";
import { globSync, writeFileSync } from "node:fs";
import manifest from "../package.json" with { type: "json" };
import { NOTICES_FILE, noticesFor } from "./notices.ts";
import { THIS_TARGET } from "./platforms.ts";

execFileSync(process.execPath, ["esbuild.mjs", "host", "cli"], { stdio: "inherit" });
// The bundles that the extension loads on demand are inside the command.
const bundles = globSync(["dist/build/cli.cjs", "dist/build/on-demand/*.cjs", "dist/bin/*.cjs"]);
writeFileSync(`dist/${NOTICES_FILE}`, noticesFor(bundles, THIS_TARGET));
// npm makes a shim only for a file that exists, and Windows then runs the .exe of that name.
if (process.platform === "win32") for (const file of Object.values(manifest.bin)) writeFileSync(file, "");
