import { execFileSync } from "node:child_process";
import { randomBytes, randomInt } from "node:crypto";
import { cpSync, globSync, mkdirSync, mkdtempSync, realpathSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import path from "node:path";
import { createVSIX } from "@vscode/vsce";
import { startCodeServer } from "../../../scripts/editor/code-server.ts";
import { provideCodeServer } from "../../../scripts/editor/install-code-server.ts";
import { packageExtension } from "../../../scripts/vsix.ts";
import { PROVIDERS } from "../../../src/models/provider-list.ts";
import { startMockModel } from "../../support/mock-model.ts";
import { launchBrowser } from "./browser.ts";

/** The first run installs an editor, and may have to compile parts of it. */
export const SETUP_TIMEOUT = 900_000;
/** How long to wait for something to show. It is generous because it only ever runs out in a failing test. */
export const WAIT_TIMEOUT = 60_000;

export const FAKE_MODEL = path.resolve("test/e2e/fake-model");

const runningEditors = new Set<(name: string) => Promise<void>>();

/** Leaves each window's picture and errors, and the extension hosts' logs, in .cache/failures. */
export async function saveAllEvidence(name: string) {
  for (const save of runningEditors) await save(name);
}

export function makeScratch() {
  const root = realpathSync(mkdtempSync(path.join(tmpdir(), "code-mode-")));
  const [home, profile, folder] = ["home", "profile", "project"].map((name) => path.join(root, name));
  mkdirSync(folder);
  const remove = () => rmSync(root, { recursive: true, force: true, maxRetries: 5 });
  const [settingsFile, memoryFile] = ["settings.json", "memory.txt"].map((name) => path.join(root, name));
  return { root, settingsFile, memoryFile, home, profile, folder, remove };
}

/** The environment of an editor under test: its own data, and no real key. */
export function editorEnv(scratch: ReturnType<typeof makeScratch>, modelUrl: string) {
  return {
    ...Object.fromEntries(PROVIDERS.map(({ keyVariable }) => [keyVariable, ""])),
    CODE_MODE_HOME: scratch.home,
    MOCK_MODEL_URL: modelUrl,
    TEST_SETTINGS_FILE: scratch.settingsFile,
    TEST_MEMORY_FILE: scratch.memoryFile,
  };
}

/** A home folder for the editor, so that no command reads or fills the real one, or follows its registry or proxy. */
function makeUserHome(root: string) {
  const userHome = path.join(root, "person");
  mkdirSync(userHome);
  writeFileSync(path.join(userHome, ".gitconfig"), "[user]\nname = Test\nemail = test@example.invalid\n");
  writeFileSync(path.join(userHome, ".npmrc"), "update-notifier=false\n");
  const inherited = Object.keys(process.env).filter((name) => /^(npm|XDG)_|_proxy$/i.test(name));
  return { ...Object.fromEntries(inherited.map((name) => [name, undefined])), HOME: userHome };
}

const SETTINGS = {
  "security.workspace.trust.startupPrompt": "never",
  "git.enabled": false,
  "typescript.disableAutomaticTypeAcquisition": true,
  "workbench.activityBar.iconClickBehavior": "focus",
  "workbench.welcomePage.walkthroughs.openOnInstall": false,
  "remote.autoForwardPorts": false,
};

/** Packages an extension that only tests use, and gives the VSIX's path. */
export async function packageHelper(cwd: string, outFolder: string) {
  const packagePath = path.join(outFolder, `${path.basename(cwd)}.vsix`);
  const lenient = { allowMissingRepository: true, skipLicense: true, allowStarActivation: true };
  await createVSIX({ cwd, packagePath, dependencies: false, ...lenient });
  return packagePath;
}

/** Packages Code Mode and installs the VSIX, which takes seconds. Gives an extensions folder for each editor to copy. */
async function installExtension() {
  const profile = path.resolve("dist/build/test-profile");
  rmSync(profile, { recursive: true, force: true });
  const vsixFiles = [await packageExtension()];
  const env = { EXTENSIONS_GALLERY: "{}" };
  const server = await startCodeServer(provideCodeServer(), {
    profile,
    settings: {},
    vsixFiles,
    port: 0,
    flags: [],
    env,
  });
  await server.stop();
  return path.join(profile, "extensions");
}
let installed: Promise<string> | undefined;

/** Real VS Code in a browser, with the packaged extension and the fake model installed in a fresh profile. */
export async function startEditor({ env = {}, forSuite = false, trusted = true, helpers = [] as string[] } = {}) {
  const scratch = makeScratch();
  const userEnv = makeUserHome(scratch.root);
  const build = provideCodeServer();
  cpSync(await (installed ??= installExtension()), path.join(scratch.profile, "extensions"), { recursive: true });
  const vsixFiles: string[] = [];
  for (const folder of [FAKE_MODEL, ...helpers]) vsixFiles.push(await packageHelper(folder, scratch.root));

  // With a plain password, code-server runs Argon2 for every request, which costs seconds for each window.
  // With a hashed one it only compares the cookie with the hash, so the browser is given that cookie directly.
  const session = randomBytes(32).toString("hex");
  const model = await startMockModel();
  const [browser, server] = await Promise.all([
    launchBrowser(),
    startCodeServer(build, {
      profile: scratch.profile,
      settings: SETTINGS,
      vsixFiles,
      port: 0,
      flags: [...(trusted ? ["--disable-workspace-trust"] : []), ...(forSuite ? build.suiteFlags : [])],
      env: { ...userEnv, ...editorEnv(scratch, model.url), EXTENSIONS_GALLERY: "{}", HASHED_PASSWORD: session, ...env },
    }),
  ]);
  const context = await browser.newContext({
    viewport: { width: 1280, height: 800 },
    reducedMotion: "reduce",
  });
  await context.addCookies([{ name: "code-server-session", value: session, url: server.origin }]);
  context.setDefaultTimeout(WAIT_TIMEOUT);
  const pageErrors: string[] = [];
  context.on("weberror", (failure) => pageErrors.push(failure.error().stack ?? failure.error().message));
  const saveEvidence = async (name: string) => {
    const folder = path.join(".cache/failures", name.replace(/\W+/g, "-").slice(0, 120));
    rmSync(folder, { recursive: true, force: true });
    mkdirSync(folder, { recursive: true });
    writeFileSync(path.join(folder, "page-errors.log"), pageErrors.join("\n\n"));
    const logs = path.join(scratch.profile, "user/logs");
    for (const log of globSync("*/exthost*/**/{remoteexthost,Code Mode}.log", { cwd: logs }))
      cpSync(path.join(logs, log), path.join(folder, log.split(path.sep).slice(1).join("-")));
    await Promise.allSettled(
      context.pages().map((page, at) => page.screenshot({ path: path.join(folder, `window-${at + 1}.png`) })),
    );
  };
  runningEditors.add(saveEvidence);
  return {
    ...scratch,
    saveEvidence,
    userHome: userEnv.HOME,
    model,
    server: {
      origin: server.origin,
      link: (query: Record<string, string>) => `${server.origin}/?${new URLSearchParams(query).toString()}`,
    },
    context,
    async close() {
      runningEditors.delete(saveEvidence);
      await browser.close();
      await server.stop();
      await model[Symbol.asyncDispose]();
      scratch.remove();
    },
  };
}

export type Editor = Awaited<ReturnType<typeof startEditor>>;

export function listProcesses() {
  const rows = execFileSync("ps", ["-A", "-ww", "-o", "pid=,ppid=,stat=,args="], { encoding: "utf8" })
    .trim()
    .split("\n");
  return rows
    .map((row) => row.trim().split(/\s+/))
    .filter(([, , state]) => !state.startsWith("Z"))
    .map(([pid, parent, , ...args]) => ({ pid: Number(pid), parent: Number(parent), command: args.join(" ") }));
}

/** A long `sleep` that can be told from every other, since a process in the sandbox does not know its real id. */
export function makeSleeper() {
  const command = `sleep 600.${randomInt(1e9)}`;
  return { command, pids: () => listProcesses().flatMap((each) => (each.command === command ? [each.pid] : [])) };
}

/** The supervisor of this editor's own host. */
function findSupervisor({ profile }: Editor) {
  const hosts = listProcesses().filter(
    ({ command }) => command.startsWith(profile) && command.includes("code-mode-host"),
  );
  const supervisor = hosts.find(({ parent }) => !hosts.some(({ pid }) => pid === parent));
  if (!supervisor) throw new Error("No host is running.");
  return supervisor;
}

export const findHost = (editor: Editor) => findSupervisor(editor).pid;
export const findExtensionHost = (editor: Editor) => findSupervisor(editor).parent;
