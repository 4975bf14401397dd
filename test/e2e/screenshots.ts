// Redraws the picture in the README: npm run build && npx node test/e2e/screenshots.ts
// With a folder as its argument, it also saves every main state there, in three themes and two widths.
import { cpSync } from "node:fs";
import path from "node:path";
import { findHost, startEditor } from "./support/editor.ts";
import { press, shows, Workbench } from "./support/workbench.ts";

const THEMES = { dark: "Dark Modern", light: "Light Modern", "high-contrast": "Default High Contrast" };
const gallery = process.argv[2];

const editor = await startEditor({ env: { OPENAI_API_KEY: "key-for-the-mock" } });
try {
  const { model, folder } = editor;
  for (const name of ["src", "webview", "package.json"]) cpSync(name, path.join(folder, name), { recursive: true });
  const ui = await Workbench.open(editor);

  async function useTheme(name: keyof typeof THEMES) {
    await ui.changeSettings({ "workbench.colorTheme": THEMES[name] });
    await ui.view.locator(`body.vscode-${name}`).waitFor();
  }

  async function capture(state: string) {
    if (!gallery) return;
    for (const [theme, width] of [
      ["light", 250],
      ["high-contrast", 330],
      ["dark", 520],
    ] as const) {
      await useTheme(theme);
      await ui.widenSidebar(width);
      await ui.page.screenshot({
        path: path.join(gallery, `${state}-${theme}.png`),
        clip: { x: 48, y: 0, width, height: 800 },
      });
    }
    await ui.page.screenshot({ path: path.join(gallery, `${state}-window.png`) });
  }

  await capture("welcome");
  await ui.send("Which files are the longest?");
  await shows(ui.view.getByRole("alert"), "No model");
  await capture("no-model");

  await ui.configure({
    "codeMode.model": "openai/demo",
    "editor.minimap.enabled": false,
    "typescript.validate.enable": false,
  });
  await useTheme("dark");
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
  await capture("answer");

  (await ui.ask("Count the tests too.")).exec(`await tools.read_file({ path: "test/index.ts" }).catch(() => {});
const { output } = await tools.exec_command({ cmd: "ls -R src | wc -l" });
text(output);
await new Promise((resolve) => setTimeout(resolve, 600_000));`);
  await shows(ui.toasts, "wc -l");
  if (gallery) await ui.page.screenshot({ path: path.join(gallery, "notification.png") });
  await capture("approval");
  await ui.statusBar.getByText("1 approval waiting").click();
  await ui.dialog.waitFor();
  if (gallery) await ui.page.screenshot({ path: path.join(gallery, "dialog.png") });
  await press(ui.dialog, "Allow Once");
  await shows(ui.cell(2).getByRole("button", { name: /wc -l/ }), /\d m?s/);
  await capture("running");

  process.kill(findHost(editor), "SIGKILL");
  (await model.next()).fail(401, "Incorrect API key provided.");
  await ui.view.getByRole("button", { name: "Try again" }).waitFor();
  await ui.strip.getByRole("button").click();
  await ui.strip.getByRole("button", { name: /sizes/ }).click();
  await capture("lost");
  await press(ui.view, "Threads");
  await capture("threads");
} finally {
  await editor.close();
}
