import { globSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import path from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { bundlePausing } from "../../../scripts/pausing.ts";
import { Bundles } from "../../../src/frontends/vscode/bundles.ts";

function makeFolder() {
  const folder = mkdtempSync(path.join(tmpdir(), "code-mode-"));
  onTestFinished(() => rmSync(folder, { recursive: true }));
  return {
    folder,
    open: (storage = folder) => new Bundles(folder, storage),
    build: (name: string, contents: string) =>
      bundlePausing({
        stdin: { contents },
        outfile: path.join(folder, name),
        bundle: true,
        platform: "node",
        external: ["*.cjs"],
        supported: { "dynamic-import": false },
      }),
  };
}

test("the event loop turns while a bundle loads", async () => {
  const { build, open } = makeFolder();
  await build(
    "long.cjs",
    `let turned = false;
    setImmediate(() => (turned = true));
    for (const began = performance.now(); performance.now() - began < 20; );
    export const filler = "${"x".repeat(10_000)}";
    export const sawTurn = turned;`,
  );
  expect(await open().load("long.cjs")).toMatchObject({ sawTurn: true });
});

test("a bundle has Node's modules and its own place, and imports another bundle once", async () => {
  const { build, open, folder } = makeFolder();
  await build("other.cjs", "export const token = {};");
  await build(
    "main.cjs",
    `import { relative } from "node:path";
    export const place = [__dirname, relative(__dirname, __filename)];
    export const other = () => import("./other.cjs");
    export const missing = () => import("./missing.cjs");`,
  );
  const main: any = await open().load("main.cjs");
  expect(main.place).toEqual([folder, "main.cjs"]);
  const [first, second] = await Promise.all([main.other(), main.other()]);
  expect(first.token).toEqual({});
  expect(second.token).toBe(first.token);
  await expect(main.missing()).rejects.toThrow("ENOENT");
});

test("compiled code is not used for another script of the same length, or once it is damaged", async () => {
  const { build, open, folder } = makeFolder();
  async function loadAndClose() {
    const bundles = open();
    const { word } = (await bundles.load("main.cjs")) as any;
    await bundles.saveCompiled();
    return word;
  }
  await build("main.cjs", 'export const word = "early";');
  expect([await loadAndClose(), await loadAndClose()]).toEqual(["early", "early"]);
  await build("main.cjs", 'export const word = "later";');
  expect(await loadAndClose()).toBe("later");

  const [cache] = globSync(path.join(folder, "compiled/*"));
  expect(readFileSync(cache, "latin1")).toContain("later");
  writeFileSync(cache, readFileSync(cache, "latin1").replace("later", "wrong"), "latin1");
  expect(await loadAndClose()).toBe("later");
});

test("storage that cannot be written only costs time", async () => {
  const { build, open, folder } = makeFolder();
  await build("main.cjs", "export const answer = 42;");
  const bundles = open(path.join(folder, "main.cjs"));
  expect(await bundles.load("main.cjs")).toMatchObject({ answer: 42 });
  await expect(bundles.saveCompiled()).resolves.toBeUndefined();
});
