// What saved cells do on every host, whatever the wire.
import { expect, test } from "vitest";
import { startOwner } from "../../support/owner.ts";
import { startRemoteHost } from "../../support/remote-host.ts";
import { COUNT_LINES, moduleWith, saveFile } from "./support.ts";

export function savedCellsOn(wire: string, ...remote: Parameters<typeof startRemoteHost> | []) {
  test(`on ${wire}, a saved cell runs, and each broken one names its line and harms no other`, async () => {
    await using host = remote.length === 0 ? undefined : await startRemoteHost(...remote);
    const owner = await startOwner({ "host.url": host?.url ?? "" });
    owner.write("a.txt", "one\ntwo\n");
    saveFile(owner.cwd, "count-lines.ts", COUNT_LINES);
    saveFile(
      owner.cwd,
      "twice.js",
      moduleWith('text("from inside");\nstore("kept", 7);\nreturn (await tools.count_lines(input)).lines * 2;'),
    );
    saveFile(owner.cwd, "fails.ts", moduleWith("const none: any = undefined;\nreturn none.length;"));
    saveFile(owner.cwd, "misses.js", moduleWith('\nawait tools.read_file({ path: "none.txt" });'));
    saveFile(owner.cwd, "throws.js", `\n\nnull.x;\n${moduleWith("")}`);
    saveFile(owner.cwd, "loops.js", `const a = 1;\nwhile (a) {}\n${moduleWith("")}`);
    saveFile(owner.cwd, "eager.js", `\nawait tools.write_file({ path: "x", content: "" });\n${moduleWith("")}`);
    const thread = await owner.newThread();

    const { text, error } = await thread.run(`text(await tools.twice({ path: "a.txt" }));
      for (const name of ["fails", "misses", "throws", "loops", "eager"]) await tools[name]({}).catch((error) => text(error.message));`);

    expect(error).toBeNull();
    expect(text.split("\n")).toEqual([
      "from inside",
      "4",
      expect.stringMatching(/^\.code-mode.tools.fails\.ts:4: TypeError: Cannot read properties of undefined/),
      expect.stringMatching(/^\.code-mode.tools.misses\.js:4: Error: Cannot read none\.txt/),
      expect.stringMatching(/^\.code-mode.tools.throws\.js:3: TypeError/),
      expect.stringMatching(/^\.code-mode.tools.loops\.js:2: This statement had not ended after 2 s/),
      expect.stringMatching(/^\.code-mode.tools.eager\.js:2: Error: Call tools inside the default function/),
    ]);
    expect((await thread.run('text(load("kept"))')).text).toBe("7");
  });
}
