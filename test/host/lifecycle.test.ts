import { execFileSync, spawn, spawnSync } from "node:child_process";
import { once } from "node:events";
import { chmodSync, copyFileSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import path from "node:path";
import { describe, expect, onTestFinished, test } from "vitest";
import { ADDON_FILE } from "../../host/runner/addon-file.ts";
import { VERSION } from "../../src/base/version.ts";
import { bundledHost } from "../../src/cells/hosts/bundled.ts";
import { connectJsonRpc } from "../../src/cells/wires/jsonrpc.ts";
import { lineLink } from "../../src/protocol/host/link.ts";
import { BIN_DIR, gate, IDLE, openSession, startHost, textsOf } from "./harness.ts";
import { runnersOf, stillAlive } from "./processes.ts";

const HOST = path.join(BIN_DIR, "code-mode-host");
const SPIN = "yield_control(); for (;;) {}";

test.each(["jsonrpc+stdio://", "grpc+stdio://"])("on %s, a host whose stdin is an empty file exits", async (url) => {
  const host = spawn(HOST, ["--listen", url], { stdio: "ignore" });
  onTestFinished(() => void host.kill());
  expect(await once(host, "exit")).toEqual([0, null]);
});

describe("watching a cell", () => {
  test("output is live, even from a busy loop, and each outcome has only what is new", async () => {
    await using host = await startHost();
    const held = gate();
    const { start, wire } = await host.open({ held: held.tool });
    const cell = start('text("one"); await tools.held(); text("two"); for (;;) {}');
    expect(await cell.first).toEqual({ state: "yielded", byCell: false, output: [{ type: "text", text: "one" }] });
    held.open(null);
    expect(textsOf(await wire.wait(cell.cellId))).toEqual(["two"]);
  });

  test("a yield_control between two watchers is not lost", async () => {
    await using host = await startHost();
    const held = gate();
    const { start, wire } = await host.open({ held: held.tool });
    const cell = start(`yield_control(); text("between"); yield_control(); await tools.held()`);
    await Promise.all([cell.first, held.reached]);
    expect(await wire.wait(cell.cellId)).toMatchObject({
      state: "yielded",
      byCell: true,
      output: [{ text: "between" }],
    });
  });

  test("there is one watcher at a time, flush ends it, and the last outcome is read once", async () => {
    await using host = await startHost();
    const { start, wire } = await host.open();
    const cell = start(IDLE);
    await expect(wire.wait(cell.cellId)).rejects.toMatchObject({ code: "conflict" });
    wire.flush(cell.cellId);
    expect(await cell.first).toEqual({ state: "yielded", byCell: false, output: [] });
    await wire.terminate(cell.cellId);
    expect(await wire.wait(cell.cellId)).toEqual({ state: "terminated", output: [] });
    await expect(wire.wait(cell.cellId)).rejects.toMatchObject({ code: "not_found" });
  });
});

describe("no process is left behind", () => {
  test("when the owner's pipe closes under a busy cell", async () => {
    const child = spawn(HOST, ["--listen", "jsonrpc+stdio://"]);
    const connection = await connectJsonRpc(lineLink(child.stdout, child.stdin, 1e6), new AbortController().signal);
    await (await openSession(connection)).start(SPIN).first;
    const runners = runnersOf(child.pid ?? 0);
    expect(runners).not.toEqual([]);
    child.stdin.end();
    expect(await once(child, "exit")).toEqual([0, null]);
    await expect.poll(() => stillAlive(runners), { timeout: 10_000 }).toEqual([]);
  });

  test("when the supervisor is killed, which loses every session and says how", async () => {
    await using host = await startHost();
    const session = await host.open();
    const cell = session.start(SPIN);
    await cell.first;
    const waiting = session.wire.wait(cell.cellId);
    const runners = runnersOf(host.pid);
    process.kill(host.pid, "SIGKILL");

    const lost = { code: "host_lost", message: expect.stringContaining("killed by SIGKILL") };
    await expect(waiting).rejects.toMatchObject(lost);
    await expect(session.run("")).rejects.toMatchObject(lost);
    expect([await host.connection.ended, ...session.losses]).toMatchObject([lost, lost]);
    await expect.poll(() => stillAlive(runners), { timeout: 10_000 }).toEqual([]);
  });
});

describe("a host that cannot start is named, with the remedy", () => {
  const quiet = { info() {}, warn() {}, error() {} };
  const script =
    (text: string | Buffer, mode = 0o755) =>
    (file: string) => {
      writeFileSync(file, text);
      chmodSync(file, mode);
    };

  test.each([
    ["missing", () => {}, /is missing.*Reinstall/],
    ["not executable", script("", 0o644), /not executable.*chmod/],
    ["for another platform", script(Buffer.from([0xcf, 0xfa, 0xed, 0xfe, 0, 0, 0, 0])), /another platform.*Reinstall/],
    ["without its addon", (file: string) => copyFileSync(HOST, file), /exited with code 1.*Reinstall/],
    [
      "on a system without libatomic",
      script(
        "#!/bin/sh\necho 'h: error while loading shared libraries: libatomic.so.1: cannot open shared object file' >&2",
      ),
      /lacks libatomic.so.1. Install libatomic1/,
    ],
    ["silent", script("#!/bin/sh\nwhile read -r line; do :; done"), /did not answer within 0.2 s.*Reinstall/, 200],
  ])("%s", async (_, make, message, handshakeMs?: number) => {
    const folder = mkdtempSync(path.join(tmpdir(), "code-mode-bin-"));
    onTestFinished(() => rmSync(folder, { recursive: true }));
    make(path.join(folder, "code-mode-host"));
    const error = await bundledHost(folder, quiet, handshakeMs)
      .connect(new AbortController().signal)
      .catch((error) => error);
    expect(error).toMatchObject({ code: "host_unavailable", message: expect.stringMatching(message) });
    expect(error.message).toContain(folder);
  });
});

test("on a system too old for the addon, the host does not start, and says what the system lacks", async () => {
  const folder = mkdtempSync(path.join(tmpdir(), "code-mode-bin-"));
  onTestFinished(() => rmSync(folder, { recursive: true }));
  copyFileSync(HOST, path.join(folder, "code-mode-host"));
  const addon = readFileSync(path.join(path.dirname(HOST), ADDON_FILE), "latin1");
  writeFileSync(path.join(folder, ADDON_FILE), addon.replaceAll("GLIBC_2.34", "GLIBC_9.99"), "latin1");
  const host = bundledHost(folder, { info() {}, warn() {}, error() {} });
  await expect(host.connect(new AbortController().signal)).rejects.toMatchObject({
    code: "host_unavailable",
    message: expect.stringMatching(/lacks GLIBC_9.99.*remote host/),
  });
});

test("--version and --help answer", () => {
  expect(execFileSync(HOST, ["--version"], { encoding: "utf8" })).toContain(VERSION);
  expect(execFileSync(HOST, ["--help"], { encoding: "utf8" })).toContain("--listen");
  expect(spawnSync(HOST, ["--lisen"], { encoding: "utf8" })).toMatchObject({
    status: 2,
    stderr: expect.stringMatching(/--lisen[^]*--help/),
  });
});
