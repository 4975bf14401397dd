// What saved cells do on every host, whatever the wire.
import { expect, onTestFinished, test } from "vitest";
import { startOwner } from "../../support/owner.ts";
import { startRemoteHost } from "../../support/remote-host.ts";
import { COUNT_LINES, moduleWith, saveFile } from "./support.ts";

/** Empty for the bundled host. */
type Remote = Parameters<typeof startRemoteHost> | [];

async function ownerOn(remote: Remote) {
  const host = remote.length === 0 ? undefined : await startRemoteHost(...remote);
  onTestFinished(() => host?.kill());
  return startOwner({ "host.url": host?.url ?? "" });
}

export function savedCellsOn(wire: string, ...remote: Remote) {
  test(`on ${wire}, a saved cell runs, and each broken one names its line and harms no other`, async () => {
    const owner = await ownerOn(remote);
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

    saveFile(
      owner.cwd,
      "nest.js",
      moduleWith("text(`in ${input}`);\nif (input < 3) await tools.nest(input + 1);\ntext(`out ${input}`);"),
    );
    const nested = await thread.run('text("start"); await tools.nest(1); text("end");');
    expect(nested.text.split("\n")).toEqual(["start", "in 1", "in 2", "in 3", "out 3", "out 2", "out 1", "end"]);
  });
}

export function fanOutOn(wire: string, ...remote: Remote) {
  test(`on ${wire}, more calls to saved cells than a session has open calls or cells all end, nested too`, async () => {
    const owner = await ownerOn(remote);
    owner.write("a.txt", "a");
    saveFile(owner.cwd, "leaf.js", moduleWith('return (await tools.read_file({ path: "a.txt" })).length;'));
    saveFile(owner.cwd, "branch.js", moduleWith("return tools.leaf();"));
    const thread = await owner.newThread();

    const { text, error } = await thread.run(
      "const all = await Promise.all(Array.from({ length: 1500 }, () => tools.branch()));\ntext(all.reduce((a, b) => a + b));",
    );

    expect([error, text]).toEqual([null, "1500"]);
  }, 180_000);
}
