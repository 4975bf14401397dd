// Redraws the pictures in the README and the docs: npm run build && npx node test/e2e/screenshots.ts
import { cpSync } from "node:fs";
import path from "node:path";
import { startEditor } from "./support/editor.ts";
import { press, shows, Workbench } from "./support/workbench.ts";

const editor = await startEditor({ env: { OPENAI_API_KEY: "key-for-the-mock" } });
try {
  const { model, folder } = editor;
  for (const name of ["src", "webview", "package.json"]) cpSync(name, path.join(folder, name), { recursive: true });
  const ui = await Workbench.open(editor);

  await ui.configure({
    "codeMode.model": "openai/demo",
    "editor.minimap.enabled": false,
    "editor.occurrencesHighlight": "off",
    "diffEditor.useInlineViewWhenSpaceIsLimited": false,
    "typescript.validate.enable": false,
  });
  await ui.useTheme("dark");
  await ui.view.getByRole("button", { name: "Model: demo" }).waitFor();
  await ui.widenSidebar(520);
  for (const question of ["Why does the journal number its events?", "List the settings that have no test"]) {
    (await ui.ask(question)).say("Done.");
    await shows(ui.answer, "Done.");
    await ui.newThread();
  }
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
  await ui.view.getByRole("button", { name: "Send", exact: true }).waitFor();
  // Only now, since TypeScript's start would count in the cell's time.
  await ui.quickOpen("reducer.ts");
  await shows(ui.statusBar, "TypeScript");
  await ui.page.locator(".editor-instance .bracket-highlighting-0").first().waitFor();
  await ui.message.click();
  await ui.statusBar.getByText("applied").waitFor({ state: "hidden" });
  await ui.page.screenshot({ path: "docs/images/sidebar.png" });

  const sidebar = (await ui.page.locator(".part.sidebar").boundingBox())!;
  await ui.message.pressSequentially("Split @reducer\n");
  await ui.view.getByRole("button", { name: "Remove reducer.ts" }).waitFor();
  await ui.message.pressSequentially("in the way of @thread-");
  await shows(ui.view.getByRole("option"), "thread-list.ts");
  const foot = { ...sidebar, y: sidebar.y + sidebar.height - 400, height: 400 };
  await ui.page.screenshot({ path: "docs/images/composer.png", clip: foot });

  await press(ui.view, "Threads");
  await ui.view.getByRole("button", { name: "List the settings" }).click({ button: "right" });
  await ui.page.getByRole("menuitem", { name: "Fork Thread" }).hover();
  await ui.page.screenshot({ path: "docs/images/threads.png", clip: { ...sidebar, height: 320 } });

  await ui.page.keyboard.press("Escape");
  await ui.newThread();
  await ui.widenSidebar(380);
  (await ui.ask("Call a mutex's job a task, and move the limiter to os/"))
    .exec(`await tools.exec_command({ cmd: "sed -i 's/job/task/g' src/base/mutex.ts" });
await tools.exec_command({ cmd: "mv src/base/limiter.ts src/os/" });
text("Renamed and moved.");`);
  (await model.next()).say("Both are done.");
  await shows(ui.answer, "Both are done.");
  await ui.pendingChanges.getByRole("button", { name: "3 files" }).click();
  await ui.pendingChanges.getByRole("button", { name: "Modified mutex.ts" }).click();
  await shows(ui.page.locator(".codelens-decoration"), "Keep");
  await ui.page.mouse.move(0, 0);
  await ui.page.screenshot({ path: "docs/images/review.png" });
} finally {
  await editor.close();
}
