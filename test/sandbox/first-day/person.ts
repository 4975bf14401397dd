// An ordinary user, with toolchains in the home folder as their usual installers leave them, and no cache yet.
import { execFile, spawn } from "node:child_process";
import { once } from "node:events";
import { chmodSync, mkdirSync, mkdtempSync, realpathSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { createInterface } from "node:readline";
import { promisify } from "node:util";
import { onTestFinished } from "vitest";
import { AppClient } from "../../../src/protocol/app/client.ts";
import { answering } from "../../gate/answering.ts";
import { BIN, viewThread } from "../../support/owner.ts";

const NOBODY = 65_534;
const isRoot = process.getuid?.() === 0;
const AS_PERSON = isRoot ? { uid: NOBODY, gid: NOBODY } : {};
const NODE = ".nvm/versions/node/current";
const ON_PATH = [".local/bin", `${NODE}/bin`, ".cargo/bin", "sdk/go/bin", ".sdkman/candidates/maven/current/bin"];
/** The rest of the environment is kept, since it may name this machine's registries and certificates. */
const OF_TESTER = /^(npm_|NODE$|NODE_PATH|INIT_CWD|XDG_|PYENV|CARGO_HOME|RUSTUP_HOME|GO(ROOT|PATH)|CI$|VITEST|TMPDIR)/i;

/** Links cost no time or space. Only the folders become the person's, since a link shares its owner with the original. */
const COPY_TOOLCHAINS = `
  copy() { mkdir -p "$(dirname "$2")"; cp -al "$1" "$2" 2>/dev/null || cp -aT "$1" "$2"; }
  copy "$BIN" ../bin
  copy "$NODE_PROGRAM" ${NODE}/bin/node
  copy "$(go env GOROOT)" sdk/go
  copy "$(rustc --print sysroot)" ".rustup/toolchains/stable-$(rustc -vV | sed -n 's/^host: //p')"
  copy "$(realpath "$(command -v rustup)")" .cargo/bin/rustup
  for name in cargo rustc rustdoc; do ln -s rustup .cargo/bin/$name; done
  printf 'version = "12"\\ndefault_toolchain = "stable"\\n' > .rustup/settings.toml
  mkdir -p .sdkman/candidates/maven .local/bin
  cp -rL "$(dirname "$(realpath "$(command -v mvn)")")/.." .sdkman/candidates/maven/3
  ln -s 3 .sdkman/candidates/maven/current
  ${isRoot ? `find .. -type d -exec chown ${NOBODY}:${NOBODY} {} +` : ""}`;

const INSTALL_MANAGERS = `
  git config --global user.name Ada
  git config --global user.email ada@example.invalid
  git config --global init.defaultBranch main
  npm install --global --prefix ${NODE} --cache ../spent npm@11 pnpm@12 yarn@1 &
  npm install --prefix .local/share/corepack --cache ../spent corepack
  ln -s ~/.local/share/corepack/node_modules/.bin/corepack .local/bin
  python3 -m venv .local/share/pipx/venvs/uv
  .local/share/pipx/venvs/uv/bin/pip install --no-cache-dir 'uv==0.14.*'
  ln -s ~/.local/share/pipx/venvs/uv/bin/uv .local/bin
  wait $!`;

const bash = (script: string, options: object) => promisify(execFile)("/bin/bash", ["-ec", script], options);

export async function newPerson() {
  // Not in /tmp, which the sandbox replaces.
  const root = realpathSync(mkdtempSync("/var/tmp/code-mode-test-"));
  chmodSync(root, 0o755);
  const home = join(root, "ada");
  mkdirSync(home);
  const env = {
    ...Object.fromEntries(Object.entries(process.env).filter(([name]) => !OF_TESTER.test(name))),
    HOME: home,
    PATH: [...ON_PATH.map((folder) => join(home, folder)), "/usr/local/bin", "/usr/bin", "/bin"].join(":"),
    // Java takes the home folder from the system's list of users.
    MAVEN_OPTS: `-Duser.home=${home}`,
  };
  const run = async (script: string, cwd = home) => (await bash(script, { cwd, env, ...AS_PERSON })).stdout;
  await bash(COPY_TOOLCHAINS, { cwd: home, env: { ...process.env, BIN, NODE_PROGRAM: process.execPath } });
  await run(INSTALL_MANAGERS);

  /** A new repository with these files, and a thread of the built `code-mode` in it. */
  async function openProject(name: string, files: Record<string, string>) {
    const cwd = join(home, "projects", name);
    await run(`git init -q '${cwd}'`);
    for (const [path, text] of Object.entries(files)) {
      await run(`mkdir -p '${dirname(path)}'; touch '${path}'`, cwd);
      writeFileSync(join(cwd, path), text);
    }
    const child = spawn(join(root, "bin/code-mode"), ["app-server"], { cwd, env, ...AS_PERSON });
    const closed = once(child, "close");
    onTestFinished(async () => {
      child.kill();
      await closed;
    });
    const client = new AppClient((request) => void child.stdin.write(`${JSON.stringify(request)}\n`));
    createInterface({ input: child.stdout }).on("line", (line) => client.receive([JSON.parse(line)]));
    const capabilities = { cells: true, wholeOutput: true };
    await client.request("initialize", { clientInfo: { name: "test", version: "1" }, capabilities });
    const thread = await viewThread(client, (await client.request("thread/start", { cwd })).thread.id);
    return { thread, ...answering({ client }, thread, home), run: (script: string) => run(script, cwd) };
  }

  // Go leaves folders that cannot be written to.
  const remove = () => bash(`find '${root}' -type d -exec chmod u+rwx {} +; rm -rf '${root}'`, {});
  return { openProject, remove };
}
