// Redraws the picture in the README: npm run build && npx node test/e2e/screenshots.ts
import { cpSync } from "node:fs";
import path from "node:path";
import { startEditor } from "./support/editor.ts";
import { shows, Workbench } from "./support/workbench.ts";

const editor = await startEditor({ env: { OPENAI_API_KEY: "key-for-the-mock" } });
try {
  const { model, folder } = editor;
  for (const name of ["src", "webview", "package.json"]) cpSync(name, path.join(folder, name), { recursive: true });
  const ui = await Workbench.open(editor);

  await ui.configure({
    "codeMode.model": "openai/demo",
    "editor.minimap.enabled": false,
    "typescript.validate.enable": false,
  });
  await ui.useTheme("dark");
  await ui.view.getByRole("button", { name: "Model: demo" }).waitFor();
  await ui.widenSidebar(520);
  await ui.quickOpen("reducer.ts");
  (await ui.ask("Which source files are the longest?"))
    .exec(`const paths = await tools.list_files({ glob: "src/**/*.ts" });
const sizes = await Promise.all(paths.map(async (path) => {
  const source = await tools.read_file({ path });
  return { path, lines: source.split("\\n").length };
}));
sizes.sort((a, b) => b.lines - a.lines);
store("sizes", sizes);
for (const { path, lines } of sizes.slice(0, 3)) text(\`\${lines} \${path}\`);`);
  const measured = await model.next();
  const rows = [...measured.lastOutput.matchAll(/^(\d+) (\S+)$/gm)].map(
    ([, lines, file]) => `| \`${file}\` | ${lines} |`,
  );
  measured.say(
    `These are the longest:\n\n| File | Lines |\n|---|--:|\n${rows.join("\n")}\n\nEvery size is in the store as \`sizes\`.`,
  );
  await shows(ui.answer, "Every size");
  await ui.view.getByRole("button", { name: "Send" }).waitFor();
  await ui.message.click();
  await ui.statusBar.getByText("applied").waitFor({ state: "hidden" });
  await ui.page.screenshot({ path: "docs/images/sidebar.png" });
} finally {
  await editor.close();
}
