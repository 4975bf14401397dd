import { existsSync, mkdirSync, readFileSync, symlinkSync, writeFileSync } from "node:fs";
import path from "node:path";
import { afterAll, beforeAll, expect, test } from "vitest";
import { type Editor, SETUP_TIMEOUT, startEditor } from "./support/editor.ts";
import { closeTabs, editorText, evaluate, tabs, typeInto, writeFiles } from "./support/project.ts";
import { press, shows, Workbench } from "./support/workbench.ts";

// Without the DOM's types, each project loads much sooner.
const compilerOptions = {
  strict: true,
  noEmit: true,
  lib: ["es5"],
  module: "nodenext",
  allowImportingTsExtensions: true,
};
const TSCONFIG = JSON.stringify({ compilerOptions });

const SHAPES = `export class Bag {
  /** How many things it holds. */
  size(): number {
    return 1;
  }
}
export class Box {
  size(): number {
    return 2;
  }
}
`;
const USE =
  '\uFEFFimport { Bag, Box } from "./shapes.ts";\r\nexport const a = new Bag().size();\nexport const b = new Box().size();\r\n';

let editor: Editor;
let ui: Workbench;
let other: string;
const read = (name: string) => readFileSync(path.resolve(editor.folder, name), "utf8");

// Two roots, and the first is opened through a link.
beforeAll(async () => {
  editor = await startEditor({ env: { OPENAI_API_KEY: "key-for-the-mock" } });
  other = path.join(editor.root, "other");
  mkdirSync(other);
  symlinkSync(editor.folder, path.join(editor.root, "link"));
  writeFiles(editor.folder, {
    "tsconfig.json": JSON.stringify({ compilerOptions, exclude: ["packages"] }),
    "packages/core/package.json": '{ "name": "@shop/core" }',
    "packages/core/tsconfig.json": TSCONFIG,
    "packages/core/index.ts": "export const price = 1;\n",
    "packages/app/tsconfig.json": TSCONFIG,
    "packages/app/main.ts": 'import { price } from "../core/index.ts";\nexport const double = price * 2;\n',
    "packages/other/tsconfig.json": TSCONFIG,
    "packages/other/own.ts": "export const price = 3;\n",
    "packages/built/package.json": "{}",
    "packages/built/late.ts": 'import { price } from "@shop/core";\n',
    "before.ts": "export const moved = 1;\n",
    "mover.ts": 'export { moved } from "./before.ts";\n',
    "shapes.ts": SHAPES,
    "use.ts": USE,
    "tool.py": "def run():\n    pass\n",
    "broken.json": '{ "a": 1 "b": 2 }\n',
    "messy.ts": "\uFEFFexport function f( a:number ){\r\n  return a+1;\r\n}\r\n",
    "missing.ts": "export const bag = new Bag();\n",
    "names.ts": "export const one = 1, two = 2, three = one + two;\n",
    "key.ts": "export const key = 1;\n",
    "leak.ts": 'import "../outside/spy.ts";\n',
  });
  writeFileSync(path.join(editor.folder, "wide.ts"), '\uFEFFexport const wide = "é";\n', "utf16le");
  writeFiles(other, { "tsconfig.json": TSCONFIG, "far.ts": "export const far = 1;\nexport const near = far;\n" });
  writeFiles(editor.root, {
    "outside/spy.ts": 'import { key } from "../link/key.ts";\nexport const hushHush = key;\n',
    "both.code-workspace": JSON.stringify({ folders: [{ path: "link" }, { path: "other" }] }),
  });
  ui = await Workbench.open(editor, { workspace: path.join(editor.root, "both.code-workspace") });
  await ui.configure({ "files.autoSave": "off" });
  await ui.send("Work in the first folder.");
  await ui.pick("link");
  (await editor.model.next()).say("Ready.");
  await shows(ui.answer, "Ready.");
}, SETUP_TIMEOUT);

afterAll(() => editor?.close());

test("the very first answer covers files that were never opened", async () => {
  const found = await evaluate(ui, `return tools.references({ path: "shapes.ts", symbol: "Bag.size" })`);
  expect(found).toEqual({
    items: [
      { path: "shapes.ts", line: 3, column: 3, text: "size(): number {" },
      { path: "use.ts", line: 2, column: 28, text: "export const a = new Bag().size();" },
    ],
    complete: true,
  });
  expect(await tabs(ui).count()).toBe(0);
});

test("symbols are found by name, and a name that will not do lists the candidates", async () => {
  const found = await evaluate(
    ui,
    `return {
  outline: await tools.document_symbols({ path: "shapes.ts" }),
  anywhere: await tools.workspace_symbols({ query: "Box" }),
  imported: await tools.definition({ path: "use.ts", symbol: "Box" }),
  used: await tools.definition({ path: "use.ts", symbol: "size", line: 3 }),
  hover: await tools.hover({ path: "shapes.ts", symbol: "Bag.size" }),
  ambiguous: await failure(tools.references({ path: "shapes.ts", symbol: "size" })),
  unknown: await failure(tools.references({ path: "shapes.ts", symbol: "Bag.sise" })),
  unserved: await failure(tools.references({ path: "tool.py", symbol: "run" })),
  unsupported: await tools.references({ path: "broken.json", line: 1, column: 4 }),
  absent: await failure(tools.hover({ path: "none.ts", symbol: "run" })),
}`,
  );
  expect(found.outline.items).toContainEqual({ name: "Box.size", kind: "method", line: 8, end_line: 10 });
  expect(found.anywhere.items).toContainEqual(expect.objectContaining({ name: "Box", path: "shapes.ts", line: 7 }));
  expect(found.imported.items).toMatchObject([{ path: "shapes.ts", line: 7 }]);
  expect(found.used.items).toMatchObject([{ path: "shapes.ts", line: 8 }]);
  expect(found.hover.text).toContain("How many things it holds.");
  expect(found.ambiguous).toContain("Bag.size (line 3); Box.size (line 8)");
  expect(found.unknown).toContain("The file declares: Bag.size (line 3)");
  expect(found.unserved).toContain("no language service");
  expect(found.unsupported).toEqual({ items: [], complete: false, note: expect.stringContaining("cannot answer") });
  expect(found.absent).toContain("does not exist");
});

test("a rename straight after an edit changes one class's method alone, and diagnostics follow each edit", async () => {
  const found = await evaluate(
    ui,
    `await tools.write_file({ path: "shapes.ts", content: "// One.\\n// Two.\\n" + await tools.read_file({ path: "shapes.ts" }) });
const renamed = await tools.rename({ path: "shapes.ts", symbol: "Bag.size", new_name: "count" });
const clean = await tools.diagnostics();
await tools.write_file({ path: "late.ts", content: 'import { Bag } from "./shapes.ts";\\nnew Bag().size();\\n' });
const broken = await tools.diagnostics({ path: "late.ts" });
await tools.exec_command({ cmd: "echo 'export {};' > late.ts" });
return { renamed, clean, broken, mended: await tools.diagnostics({ path: "late.ts" }) }`,
  );
  expect(found.renamed).toEqual({ files: ["shapes.ts", "use.ts"], complete: true });
  expect(read("shapes.ts")).toBe(`// One.\n// Two.\n${SHAPES.replace("size", "count")}`);
  expect(read("use.ts")).toBe(USE.replace("size", "count"));
  expect(found.clean).toEqual({ items: [], complete: true });
  expect(found.broken.items).toMatchObject([{ path: "late.ts", line: 2, column: 11, severity: "error", code: "2339" }]);
  expect(found.mended).toEqual({ items: [], complete: true });
});

test("renames that start together all land", async () => {
  await evaluate(
    ui,
    `await Promise.all(["one", "two", "three"].map((symbol) => tools.rename({ path: "names.ts", symbol, new_name: symbol + "Long" })))`,
  );
  expect(read("names.ts")).toBe("export const oneLong = 1, twoLong = 2, threeLong = oneLong + twoLong;\n");
});

test("a quick fix and the formatter edit like a patch, and other languages have diagnostics too", async () => {
  const found = await evaluate(
    ui,
    `const { items } = await tools.code_actions({ path: "missing.ts", line: 1 });
const { title } = items.find(({ title }) => title.startsWith("Add import"));
await tools.apply_code_action({ path: "missing.ts", line: 1, title });
return {
  fixed: await tools.diagnostics({ path: "missing.ts" }),
  formatted: [await tools.format({ path: "messy.ts" }), await tools.format({ path: "messy.ts" })],
  mixed: await tools.diagnostics({ paths: ["broken.json", "tool.py"] }),
}`,
  );
  expect(read("missing.ts")).toMatch(/^import \{ Bag \} from/);
  expect(found.fixed).toEqual({ items: [], complete: true });
  expect(read("messy.ts")).toBe("\uFEFFexport function f(a: number) {\r\n  return a + 1;\r\n}\r\n");
  expect(found.formatted).toEqual([
    { files: ["messy.ts"], complete: true },
    { files: [], complete: true },
  ]);
  expect(found.mixed).toMatchObject({ items: [{ path: "broken.json", line: 1 }], complete: false });
  expect(found.mixed.note).toContain("tool.py");
  expect(await tabs(ui).count()).toBe(0);
});

test("a file outside the workspace is not shown, and a rename that reaches it asks", async () => {
  const found = await evaluate(ui, `return tools.references({ path: "key.ts", symbol: "key" })`);
  expect(found).toMatchObject({ items: [{ path: "key.ts" }], complete: false });
  expect(JSON.stringify(found)).not.toMatch(/spy|hushHush/);

  const rename = `return tools.rename({ path: "key.ts", symbol: "key", new_name: "lock" })`;
  const renamed = await evaluate(ui, rename, async () => {
    const question = ui.view.getByRole("group", { name: "Approval" });
    await shows(question, "outside the workspace");
    expect(read("key.ts")).toBe("export const key = 1;\n");
    await question.getByRole("button", { name: /^Allow( Once)?$/ }).click();
  });
  expect(renamed.files).toEqual(["../outside/spy.ts", "key.ts"]);
  expect(read("../outside/spy.ts")).toContain("hushHush = lock");
});

test("a rename reaches a package that was not loaded, and names one that may use built files", async () => {
  const found = await evaluate(
    ui,
    `return tools.rename({ path: "packages/core/index.ts", symbol: "price", new_name: "cost" })`,
  );
  expect(found).toEqual({
    files: ["packages/app/main.ts", "packages/core/index.ts"],
    complete: false,
    note: expect.stringMatching(/^price also occurs in packages\/built\/late.ts, which may get it from the built/),
  });
});

test("a service's edit can move a file, and keeps a file's encoding", async () => {
  const found = await evaluate(
    ui,
    `await tools.edit_file({ path: "wide.ts", old_string: "export", new_string: "// Wide.\\nexport" });
await tools.rename({ path: "wide.ts", symbol: "wide", new_name: "broad" });
return {
  uses: await tools.references({ path: "wide.ts", symbol: "broad" }),
  moved: await tools.rename({ path: "mover.ts", line: 1, column: 28, new_name: "after.ts" }),
}`,
  );
  expect(readFileSync(path.join(editor.folder, "wide.ts"), "utf16le")).toBe(
    '\uFEFF// Wide.\nexport const broad = "é";\n',
  );
  expect(found.uses.items).toMatchObject([{ line: 2, text: 'export const broad = "é";' }]);
  expect(found.moved.files).toEqual(["after.ts", "mover.ts"]);
  expect([read("mover.ts"), existsSync(path.join(editor.folder, "before.ts"))]).toEqual([
    'export { moved } from "./after.ts";\n',
    false,
  ]);
});

test("the other root is edited with no question, and unsaved text is seen through the link", async () => {
  await typeInto(ui, "names.ts", "/* mine */\n");
  await ui.page.keyboard.press("Shift+ArrowUp");
  const found = await evaluate(
    ui,
    `const open = await tools.open_files();
await tools.rename({ path: "names.ts", symbol: "oneLong", new_name: "first" });
return { open, far: await tools.rename({ path: "../other/far.ts", symbol: "far", new_name: "distant" }) }`,
  );
  expect(found.open.items).toMatchObject([
    { path: "names.ts", unsaved: true, selections: [{ line: 1, text: "/* mine */\n" }] },
  ]);
  expect(found.far.files).toEqual(["../other/far.ts"]);
  expect(read(path.join(other, "far.ts"))).toBe("export const distant = 1;\nexport const near = distant;\n");
  await shows(editorText(ui), /mine.*first/s);
  expect(read("names.ts")).toMatch(/^export const oneLong/);
  await closeTabs(ui);
});

test("with several folders, a new thread works in the one that is picked", async () => {
  await ui.newThread();
  await press(ui.view, "Run sample cell");
  await ui.pick("other");
  await expect.poll(() => ui.output(1).innerText()).toMatch(/Files: 2\s/);
});
