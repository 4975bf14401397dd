import { execFile } from "node:child_process";
import { existsSync } from "node:fs";
import net from "node:net";
import path from "node:path";
import { promisify } from "node:util";
import { expect, test } from "vitest";
import { ADDON_FILE } from "../../host/runner/addon-file.ts";
import { PERMISSION_FLAGS } from "../../host/runner/permissions.ts";
import { listen, scratchFolder } from "../cells/wires/support.ts";
import { BIN_DIR } from "./harness.ts";

const PERMISSIONS = new URL("../../host/runner/permissions.ts", import.meta.url).href;

// No cell can reach Node in a real runner, so this is the Node inside the executable, with its flags and its drop.
const SCRIPT = `
  import { spawnSync } from "node:child_process";
  import { once } from "node:events";
  import fs from "node:fs";
  import net from "node:net";
  import { Worker } from "node:worker_threads";
  import { dropPermissions } from "${PERMISSIONS}";
  const [port, file, addon] = process.argv.slice(1);
  const attempts = {
    read: () => fs.readFileSync(addon),
    write: () => fs.writeFileSync(file, ""),
    connect: async () => { const socket = net.connect(+port, "127.0.0.1"); await once(socket, "connect"); socket.destroy() },
    spawn: () => spawnSync(process.execPath, ["--version"]),
    worker: () => new Worker("", { eval: true }),
    addon: () => process.dlopen({ exports: {} }, addon),
  };
  async function allowed() {
    const names = [];
    for (const [name, attempt] of Object.entries(attempts)) {
      try { await attempt(); names.push(name) }
      catch (error) { if (!/ERR_ACCESS_DENIED|ERR_DLOPEN_DISABLED/.test(error.code)) throw error }
    }
    return names;
  }
  const before = await allowed();
  dropPermissions();
  console.log(JSON.stringify({ before, after: await allowed() }));`;

test("a runner gives up every permission that the supervisor has", async () => {
  using server = await listen(net.createServer());
  using folder = scratchFolder();
  const targets = [String(server.port), folder.file("written"), path.join(BIN_DIR, ADDON_FILE)];
  const flags = [...PERMISSION_FLAGS, "--no-node-snapshot", "--input-type=module"];
  const { stdout } = await promisify(execFile)(process.execPath, [...flags, "--eval", SCRIPT, ...targets]);
  expect(JSON.parse(stdout)).toEqual({ before: ["read", "connect", "spawn", "addon"], after: [] });
  expect(existsSync(folder.file("written"))).toBe(false);
});
