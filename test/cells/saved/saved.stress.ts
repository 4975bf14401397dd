import { expect, test } from "vitest";
import { startOwner } from "../../support/owner.ts";
import { fanOutOn, savedCellsOn } from "./any-host.ts";
import { moduleWith, saveFile } from "./support.ts";

savedCellsOn("WebSocket", "ws");
fanOutOn("stdio");
fanOutOn("gRPC", "grpc");

test("a file that takes all memory, or for ever to parse, harms no other", async () => {
  const owner = await startOwner();
  saveFile(owner.cwd, "greedy.js", `const all = [];\nfor (;;) all.push(new Array(1e7).fill(1));\n${moduleWith("")}`);
  saveFile(owner.cwd, "nested.ts", moduleWith(`${"<T>(a = ".repeat(60)}1${")".repeat(60)};`));
  saveFile(owner.cwd, "good.js", moduleWith("return 1;"));

  const { cells, skipped } = await owner.client.request("savedCell/list", { cwd: owner.cwd });

  expect(cells.map(({ name }) => name)).toEqual(["good"]);
  expect(skipped.map(({ why }) => why)).toEqual([
    expect.stringMatching(/greedy\.js:2: /),
    expect.stringMatching(/nested\.ts: It takes too long to parse/),
  ]);
});
