import { spawnSync } from "node:child_process";
import { writeFileSync } from "node:fs";
import path from "node:path";
import { expect, test } from "vitest";
import * as z from "zod";
import { Catalog } from "../../src/cells/catalog.ts";
import { declareCodeTools } from "../../src/cells/code-declarations.ts";
import { builtinTools } from "../../src/tools/builtin.ts";
import { scratchFolders } from "../support/owner.ts";

test("the declarations that the model gets compile, and describe the tools' real shapes", () => {
  const awkward = {
    name: "awkward",
    description: "Ends a comment */ early\nand goes on.",
    input: z.object({
      "odd key": z.enum(["a", "b"]).describe("*/"),
      list: z.array(z.union([z.int(), z.null()])).optional(),
    }),
    output: z.record(z.string(), z.boolean()),
  };
  const [exec] = declareCodeTools(new Catalog([...builtinTools("bin"), awkward]));
  const { cwd } = scratchFolders();
  writeFileSync(
    path.join(cwd, "cell.ts"),
    `${/```ts\n([^]*)```/.exec(exec.description)[1]}
    const paths: string[] = await tools.list_files();
    const content: string = await tools.read_file({ path: paths[0] });
    await tools.write_file({ path: "a", content });
    const line: number = (await tools.search({ pattern: "a", glob: "*.ts" }))[0].line;
    const output: string = (await tools.exec_command({ cmd: "ls" })).output;
    const flag: boolean = (await tools.awkward({ "odd key": "a", list: [1, null] })).any;
    // @ts-expect-error
    await tools.read_file({});
    // @ts-expect-error
    await tools.awkward({ "odd key": "c" });
    export {};`,
  );
  const tsc = path.resolve("node_modules/.bin/tsc");
  const { status, stdout } = spawnSync(tsc, ["--noEmit", "--strict", "--lib", "es2024", "cell.ts"], {
    cwd,
    encoding: "utf8",
  });
  expect({ status, stdout }).toEqual({ status: 0, stdout: "" });
});
