import { execFileSync } from "node:child_process";
import { existsSync, globSync, readFileSync, statSync } from "node:fs";
import path from "node:path";
import { expect, test } from "vitest";
import { executableName, THIS_TARGET } from "../../scripts/platforms.ts";
import { packageExtension } from "../../scripts/vsix.ts";
import { bundledHost } from "../../src/cells/hosts/bundled.ts";
import { probeHost } from "../../src/cells/hosts/probe.ts";
import { hostEnvironment } from "../../src/protocol/host/environment.ts";
import { ripgrepIn } from "../../src/tools/files/ripgrep.ts";
import { QUIET } from "../cells/wires/support.ts";
import { scratchFolders } from "../support/owner.ts";

const TIMEOUT = 300_000;
const EXPECTED = [
  /^(package\.json|readme\.md|changelog\.md|LICENSE\.txt|THIRD-PARTY-NOTICES\.txt)$/,
  /^media\/[\w-]+\.(png|svg|md)$/,
  /^dist\/([\w-]+\.cjs|webview\/[\w-]+\.(js|css|ttf))$/,
  /^dist\/bin\/((code-mode-host|rg)(\.exe)?|code-mode-isolates\.node|(sandbox-helper|files-worker)\.cjs|[\w-]+\.wasm|node-pty\/.+)$/,
];

async function unpack(target: string) {
  const { cwd } = scratchFolders();
  execFileSync("unzip", ["-q", await packageExtension(target), "-d", cwd]);
  const root = path.join(cwd, "extension");
  const files = globSync("**", { cwd: root }).filter((name) => statSync(path.join(root, name)).isFile());
  return {
    files: files.map((name) => name.replaceAll("\\", "/")),
    binDir: path.join(root, "dist/bin"),
    read: (name: string) => readFileSync(path.join(root, name), "utf8"),
  };
}

const runCell = (binDir: string) => probeHost(bundledHost(binDir, QUIET), new AbortController().signal);

test(
  "the unpacked VSIX holds what it needs and no more, and its host runs a cell with no Node on PATH",
  async () => {
    const { files, binDir, read } = await unpack(THIS_TARGET);
    expect(files.filter((name) => !EXPECTED.some((pattern) => pattern.test(name)))).toEqual([]);
    const { main, icon, scripts } = JSON.parse(read("package.json"));
    expect(files).toEqual(expect.arrayContaining([path.posix.normalize(main), icon, "readme.md", "changelog.md"]));
    expect(scripts).toBeUndefined();

    const credited = read("THIRD-PARTY-NOTICES.txt").match(/(?<=^={80}\n\n)\S+/gm);
    const [programs, bundled] = [
      ["Node.js", "isolated-vm", "ripgrep", "tree-sitter-bash"],
      ["zod", "acorn", "preact", "@vscode/codicons", "@ai-sdk/openai"],
    ];
    expect(credited).toEqual(expect.arrayContaining([...programs, ...bundled]));
    expect(credited).not.toContain("vitest");

    expect(hostEnvironment(process.env)).not.toHaveProperty("PATH");
    expect(await runCell(binDir)).toMatchObject({ name: "bundled", reportsStore: true });
    expect(ripgrepIn(binDir)).toBe(path.join(binDir, executableName("rg")));
    expect(execFileSync(ripgrepIn(binDir), ["-V"], { encoding: "utf8" })).toMatch(/^ripgrep/);
    // In a process of its own, since Windows cannot remove a folder whose addon is loaded.
    const pty = ["-p", "typeof require('./node-pty/lib/index.js').spawn"];
    expect(execFileSync(process.execPath, pty, { cwd: binDir, encoding: "utf8" }).trim()).toBe("function");
  },
  TIMEOUT,
);

test(
  "the universal VSIX has no program, and says what to use in place of its host",
  async () => {
    const { files, binDir, read } = await unpack("universal");
    expect(files.filter((name) => /\.node$|\/rg|code-mode-host/.test(name))).toEqual([]);
    expect(existsSync(path.join(binDir, "tree-sitter-bash.wasm"))).toBe(true);
    expect(read("THIRD-PARTY-NOTICES.txt")).not.toMatch(/^isolated-vm/m);
    await expect(runCell(binDir)).rejects.toThrow(/has no host.*remote host.*direct tools/);
  },
  TIMEOUT,
);
