import { execFileSync } from "node:child_process";
import { existsSync } from "node:fs";
import { type Browser, chromium } from "playwright-core";
import {
  findProgram,
  installCommand,
  installSystemPackages,
  mayInstallSystemPackages,
} from "../../../scripts/editor/programs.ts";

function findChromium() {
  const elsewhere = [chromium.executablePath(), "/Applications/Google Chrome.app/Contents/MacOS/Google Chrome"];
  return findProgram("chromium", "chromium-browser", "google-chrome") ?? elsewhere.find((file) => existsSync(file));
}

/** Root may add the system's package. Anyone else gets Playwright's own build, in their home folder. */
function installChromium() {
  try {
    if (mayInstallSystemPackages()) installSystemPackages(["chromium"]);
    else execFileSync(process.execPath, ["node_modules/playwright-core/cli.js", "install", "chromium", "--no-shell"]);
  } catch (cause) {
    throw new Error(`The editor tests need Chromium. Run: ${installCommand(["chromium"])}`, { cause });
  }
  return findChromium();
}

export function launchBrowser(): Promise<Browser> {
  return chromium.launch({
    executablePath: findChromium() ?? installChromium(),
    args: ["--disable-background-networking", "--disable-component-update", "--disable-sync", "--disable-quic"],
  });
}
