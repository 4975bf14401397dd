import { execFileSync } from "node:child_process";
import { once } from "node:events";
import { cpSync, existsSync, mkdirSync, mkdtempSync, renameSync, rmdirSync, writeFileSync } from "node:fs";
import { type AddressInfo, createServer } from "node:net";
import path from "node:path";
import { CACHE } from "../../scripts/editor/programs.ts";
import { installPrograms, requireSuccess, runToEnd } from "./emulator.ts";

const POWERSHELL = "7.5.4";

/** Gives a folder in .cache/, which the command that `install` words fills once. */
function cached(name: string, install: (folder: string) => string[]): string {
  const folder = path.join(CACHE, name);
  if (existsSync(folder)) return folder;
  process.stderr.write(`Installing ${name} into .cache/. This happens once.\n`);
  mkdirSync(CACHE, { recursive: true });
  const unfinished = path.join(mkdtempSync(`${folder}.`), "files");
  const [program, ...args] = install(unfinished);
  execFileSync(program, args, { stdio: "pipe" });
  renameSync(unfinished, folder);
  rmdirSync(path.dirname(unfinished));
  return folder;
}

/** The files of Debian 13's Wine 10. In Debian 12's Wine 8, Node 26 dies at its start for lack of memory placeholders. */
const provideWine = () =>
  cached("wine-10", (folder) => ["mmdebstrap", "--variant=extract", "--include=wine64,libc-bin", "trixie", folder]);

/** The real PowerShell for Windows. Wine's own powershell.exe runs nothing, and reports success. */
const providePowerShell = () =>
  cached(`powershell-${POWERSHELL}-win-64`, (folder) => [
    ..."micromamba create --yes --quiet --platform win-64 --override-channels --channel conda-forge".split(" "),
    `--prefix=${folder}`,
    `powershell=${POWERSHELL}`,
  ]);

/** Windows on x64, with PowerShell 7. */
export async function startWine(root: string) {
  const [debian, powerShell] = [provideWine(), providePowerShell()];
  const [prefix, temporary] = [path.join(root, "prefix"), path.join(root, "tmp")];
  const disk = path.join(prefix, "drive_c");
  const onC = (file: string) => path.win32.join("C:", path.relative(disk, file));

  const inDebian = [
    ...["usr", "etc"].map((name) => ["--ro-bind", path.join(debian, name), `/${name}`]),
    ...["bin", "lib", "lib64"].map((name) => ["--symlink", `usr/${name}`, `/${name}`]),
    ["--dev", "/dev", "--proc", "/proc", "--ro-bind", "/sys", "/sys", "--die-with-parent"],
    // Wine's processes find their server in /tmp.
    ["--bind", temporary, "/tmp", "--bind", root, root],
  ].flat();
  const env = {
    PATH: "/usr/lib/wine:/usr/bin",
    HOME: root,
    LANG: "C.UTF-8",
    FONTCONFIG_FILE: path.join(root, "fonts.conf"),
    WINEPREFIX: prefix,
    WINEDEBUG: "-all",
    // No installer, debugger or display driver may start, since each would wait for a person.
    WINEDLLOVERRIDES: "mshtml,winedbg.exe,winewayland.drv,winex11.drv=",
    POWERSHELL_TELEMETRY_OPTOUT: "1",
    POWERSHELL_UPDATECHECK: "Off",
    OPENAI_API_KEY: "test-key",
  };
  const run = (command: string[], cwd = root, more = {}) =>
    runToEnd(["bwrap", ...inDebian, ...command], cwd, { ...env, ...more }, root);

  mkdirSync(temporary);
  writeFileSync(env.FONTCONFIG_FILE, "<fontconfig/>");
  // Debian's package would put this in place when it is configured, and ours is only unpacked.
  cpSync(path.join(debian, "usr/x86_64-w64-mingw32/lib/zlib1.dll"), path.join(disk, "windows/system32/zlib1.dll"));
  // The server outlives each program, which saves a boot for each, and ends by itself if the tests are killed.
  requireSuccess(await run(["wineserver64", "--persistent=120"]), "Wine's server did not start.");
  // Without mscoree, Wine does not offer to download Mono. PowerShell needs it afterwards.
  const boot = await run(["wine64", "wineboot", "--init"], root, {
    WINEDLLOVERRIDES: `mscoree,${env.WINEDLLOVERRIDES}`,
  });
  requireSuccess(boot, "Wine did not boot.");
  cpSync(path.join(powerShell, "powershell"), path.join(disk, "Program Files/PowerShell/7"), { recursive: true });

  /** Installs the programs of a VSIX, and gives the function that runs `code-mode` among them. */
  async function install(target: string) {
    const binDir = await installPrograms(target, path.join(disk, "Program Files", target), "win32-x64");
    return (args: string[], cwd: string) => run(["wine64", onC(path.join(binDir, "code-mode.exe")), ...args], cwd);
  }

  const codeMode = await install("win32-x64");

  /** Has PowerShell open `file`. `shared` is what it lets others do: a watcher lets them write, but not rename. */
  async function hold(file: string, shared: "ReadWrite" | "Read" = "ReadWrite") {
    const server = createServer().listen(0, "127.0.0.1");
    await once(server, "listening");
    const cmd = `$ErrorActionPreference = 'Stop'; $file = [IO.File]::Open('${onC(file)}', 'Open', 'Read', '${shared}')
      [Net.Sockets.TcpClient]::new('127.0.0.1', ${(server.address() as AddressInfo).port}).GetStream().ReadByte()`;
    // A cell starts it, in another folder, because it runs nothing when Wine starts it directly.
    const folder = mkdtempSync(path.join(disk, "holder-"));
    writeFileSync(path.join(folder, "cell.js"), `text(await tools.exec_command(${JSON.stringify({ cmd })}))`);
    const ended = codeMode(["run", "--sandbox", "danger-full-access", "cell.js"], folder);
    const failed = ended.then(({ stdout, stderr }) => Promise.reject(new Error(`It was not held: ${stdout}${stderr}`)));
    const [socket] = await Promise.race([once(server, "connection"), failed]);
    server.close();
    return {
      async [Symbol.asyncDispose]() {
        socket.end();
        await ended;
      },
    };
  }

  return {
    disk,
    codeMode,
    install,
    hold,
    async [Symbol.asyncDispose]() {
      await run(["wineserver64", "--kill"]);
      await run(["wineserver64", "--wait"]);
    },
  };
}
