import { execFileSync } from "node:child_process";
import { existsSync, mkdirSync, rmSync, writeFileSync } from "node:fs";
import path from "node:path";
import { CACHE, findProgram, installCommand } from "./programs.ts";

export interface CodeServer {
  /** The Node that this build needs. On another one the workbench looks healthy, but no extension starts. */
  node: string;
  entry: string;
  /** The flags without which this build ignores a test suite. They also hide notifications. */
  suiteFlags: string[];
}

interface Source extends CodeServer {
  folder: string;
  install(): void;
}

function run(command: string, args: string[], cwd: string, env: NodeJS.ProcessEnv = {}): void {
  // Under `npm run`, these variables would apply this project's npm settings to another project.
  const inherited = Object.entries(process.env).filter(
    ([name]) => !/^npm_config_(local_prefix|allow_scripts)$/.test(name),
  );
  execFileSync(command, args, {
    cwd,
    env: { ...Object.fromEntries(inherited), ...env },
    stdio: ["ignore", "ignore", "inherit"],
  });
}

/** Prebuilt, so it is quicker to install and needs no compiler. */
function fromCondaForge(): Source {
  const version = "4.114.0";
  const folder = path.join(CACHE, `code-server-${version}`);
  return {
    folder,
    node: path.join(folder, "bin/node"),
    entry: path.join(folder, "share/code-server/out/node/entry.js"),
    suiteFlags: [],
    install() {
      const channel = ["--override-channels", "--channel", "conda-forge"];
      run(
        "micromamba",
        ["create", "--yes", "--quiet", "--prefix", folder, ...channel, `code-server=${version}`],
        CACHE,
      );
    },
  };
}

function fromNpm(): Source {
  const version = "4.139.1";
  const folder = path.join(CACHE, `code-server-${version}`);
  const platform = `${process.platform}-${process.arch}`;
  const nodePackage = platform === "darwin-arm64" ? `node-bin-${platform}` : `node-${platform}`;
  const nodeFolder = path.join(folder, "node_modules", nodePackage);
  const vscode = path.join(folder, "node_modules/code-server/lib/vscode");
  return {
    folder,
    node: path.join(nodeFolder, "bin/node"),
    entry: path.join(folder, "node_modules/code-server/out/node/entry.js"),
    suiteFlags: ["--vscode-option", "enable-smoke-test-driver"],
    install() {
      const missing = ["python3", "make", "g++"].filter((name) => !findProgram(name));
      if (missing.length > 0) {
        throw new Error(`Building code-server needs ${missing.join(", ")}. Run: ${installCommand(missing)}`);
      }
      mkdirSync(folder);
      writeFileSync(path.join(folder, "package.json"), '{ "private": true }\n');
      // Its own install script builds every native module, and some of those need system libraries.
      const install = ["install", "--omit=dev", "--ignore-scripts", "--no-audit", "--no-fund", "--loglevel=error"];
      run("npm", [...install, `${nodePackage}@24`, `code-server@${version}`], folder);
      run("npm", install, vscode);
      run("npm", install, path.join(vscode, "extensions"));
      run("npm", ["rebuild", "--loglevel=error", "@vscode/spdlog", "@vscode/native-watchdog", "node-pty"], vscode, {
        PATH: path.join(nodeFolder, "bin") + path.delimiter + process.env.PATH,
        npm_config_nodedir: nodeFolder,
        JOBS: "max",
      });
    },
  };
}

const stampOf = (source: Source): string => path.join(source.folder, ".installed");

function installFrom(source: Source): CodeServer {
  console.log(`Installing code-server into ${path.relative(".", source.folder)}. This happens once.`);
  rmSync(source.folder, { recursive: true, force: true });
  mkdirSync(CACHE, { recursive: true });
  source.install();
  writeFileSync(stampOf(source), "");
  return source;
}

/** VS Code for a browser, installed on first use. */
export function provideCodeServer(): CodeServer {
  if (process.platform === "win32") throw new Error("code-server does not run on Windows. Use WSL or desktop VS Code.");
  const [conda, npm] = [fromCondaForge(), fromNpm()];
  const installed = [conda, npm].find((source) => existsSync(stampOf(source)));
  if (installed) return installed;
  if (findProgram("micromamba")) {
    try {
      return installFrom(conda);
    } catch {
      console.log("micromamba could not install it, so it comes from npm.");
    }
  }
  return installFrom(npm);
}
