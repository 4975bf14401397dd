// Builds the extension and opens VS Code with it: npm start [-- FOLDER]
import { execFileSync } from "node:child_process";
import { once } from "node:events";
import { statSync } from "node:fs";
import { createServer } from "node:net";
import path from "node:path";
import { messageOf } from "../src/base/errors.ts";
import { startCodeServer } from "./editor/code-server.ts";
import { findDesktopLauncher, runLauncher } from "./editor/desktop.ts";
import { provideCodeServer } from "./editor/install-code-server.ts";
import { CACHE } from "./editor/programs.ts";
import { packageExtension } from "./vsix.ts";

/** A browser keeps API keys and window state by origin, so the port stays the same when it can. */
const USUAL_PORT = 8741;

async function choosePort(): Promise<number> {
  const probe = createServer().listen(USUAL_PORT, "127.0.0.1");
  try {
    await once(probe, "listening");
  } catch {
    return 0;
  }
  await once(probe.close(), "close");
  return USUAL_PORT;
}

async function openOnDesktop(folder: string): Promise<boolean> {
  const launcher = await findDesktopLauncher();
  const args = ["--new-window", `--extensionDevelopmentPath=${process.cwd()}`, folder];
  return launcher !== undefined && runLauncher(launcher, args) !== undefined;
}

async function serveToBrowser(folder: string): Promise<void> {
  const server = await startCodeServer(provideCodeServer(), {
    profile: path.join(CACHE, "profile"),
    settings: { "security.workspace.trust.startupPrompt": "always" },
    vsixFiles: [await packageExtension()],
    port: await choosePort(),
    // Whoever ran this script has trusted this project already. Any other folder gets VS Code's question.
    flags: folder === process.cwd() ? ["--disable-workspace-trust"] : [],
    env: {},
  });
  for (const signal of ["SIGINT", "SIGTERM", "SIGHUP"]) process.on(signal, () => process.exit());
  console.log(`\nVS Code is running with Code Mode. Open this link, and keep it to yourself:\n`);
  console.log(`  ${server.link({ folder })}\n\nCode Mode is in the activity bar. Ctrl+C stops the server.`);
  await server.exited;
  throw new Error("code-server stopped.");
}

try {
  const named = process.argv[2];
  const folder = named ? path.resolve(process.env.INIT_CWD ?? ".", named) : process.cwd();
  if (!statSync(folder, { throwIfNoEntry: false })?.isDirectory()) throw new Error(`${folder} is not a folder.`);
  console.log("Building Code Mode.");
  execFileSync(process.execPath, ["esbuild.mjs"], { stdio: "inherit" });
  if (await openOnDesktop(folder)) console.log("VS Code is opening. Code Mode is in the activity bar.");
  else await serveToBrowser(folder);
} catch (error) {
  console.error(messageOf(error));
  process.exit(1);
}
