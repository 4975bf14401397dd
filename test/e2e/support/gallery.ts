// With SCREENSHOTS set to a folder, the tests save pictures of each main state there, for a person to look at.
import path from "node:path";
import axe from "axe-core";
import { expect } from "vitest";
import { THEMES, type Workbench } from "./workbench.ts";

const gallery = process.env.SCREENSHOTS;
const [NARROW, WIDE] = [250, 520];
type Theme = keyof typeof THEMES;
const FULL_MATRIX = { themes: Object.keys(THEMES) as Theme[], widths: [NARROW, WIDE] };
let matrix = gallery ? FULL_MATRIX : { themes: ["dark" as Theme], widths: [NARROW] };

/** Audits in every theme and width, and not only the narrow dark one, until the returned function is called. */
export function auditFullMatrix() {
  const before = matrix;
  matrix = FULL_MATRIX;
  return () => void (matrix = before);
}

/** What VS Code gives a page for one theme. */
interface Look {
  name: string;
  variables: string;
  classes: string;
}
const looks = new WeakMap<Workbench, Look[]>();

/** Choosing a theme takes seconds and moves the focus, so each theme's styles are read once and then applied directly. */
export async function learnThemes(ui: Workbench) {
  if (looks.has(ui)) return looks.get(ui)!;
  const learnt: Look[] = [];
  await ui.widenSidebar(WIDE);
  for (const name of matrix.themes) {
    await ui.useTheme(name);
    const look = await ui.view.locator("body").evaluate((body: any) => ({
      variables: body.parentElement.style.cssText,
      classes: body.className,
    }));
    learnt.push({ name, ...look });
  }
  looks.set(ui, learnt);
  return learnt;
}

async function inEachLook(ui: Workbench, visit: (look: string) => Promise<unknown>) {
  const body = ui.view.locator("body");
  const resize = (width: string) => ui.frame.evaluate((frame: any, to) => (frame.style.width = to), width);
  for (const look of await learnThemes(ui)) {
    await body.evaluate((element: any, { variables, classes }) => {
      // The page is transparent, and the colour behind it is the window's.
      element.parentElement.style.cssText = `${variables} background: var(--vscode-sideBar-background);`;
      element.className = classes;
    }, look);
    for (const width of matrix.widths) {
      await resize(`${width}px`);
      await expect.poll(() => body.evaluate((element: any) => element.clientWidth)).toBe(width);
      await visit(`${look.name}-${width}`);
    }
  }
  await resize("100%");
  await body.evaluate((element: any) => element.parentElement.style.removeProperty("background"));
}

/** An audit that an ordinary run has no time for. It is made for the gallery and for the full matrix. */
export async function capture(ui: Workbench, state: string) {
  if (matrix === FULL_MATRIX) await audit(ui, state);
}

/** Checks that axe-core finds nothing serious in the sidebar, and that nothing overflows sideways. */
export async function audit(ui: Workbench, state: string) {
  const body = ui.view.locator("body");
  await body.evaluate((element: any, source) => {
    const page = element.ownerDocument.defaultView;
    if (!page.axe) page.eval(source);
  }, axe.source);
  // Otherwise the result would depend on which row an earlier click left the pointer over.
  await ui.page.mouse.move(0, 0);
  const faults: string[] = [];
  await inEachLook(ui, async (look) => {
    if (gallery) await ui.frame.screenshot({ path: path.join(gallery, `${state}-${look}.png`) });
    const { violations, overflow } = await body.evaluate(async (element: any) => {
      const page = element.ownerDocument;
      const results = await page.defaultView.axe.run(page, { iframes: false, resultTypes: ["violations"] });
      return { violations: results.violations as axe.Result[], overflow: element.scrollWidth - element.clientWidth };
    });
    if (overflow > 0) faults.push(`${look}: ${overflow} px too wide`);
    for (const { id, nodes } of violations.filter(({ impact }) => impact === "serious" || impact === "critical"))
      faults.push(...nodes.map(({ html, any }) => `${look}: ${id}: ${html.slice(0, 120)} ${any[0]?.message ?? ""}`));
  });
  expect.soft(faults, state).toEqual([]);
}

/** The whole window as it is, for a native prompt. */
export async function captureWindow(ui: Workbench, state: string) {
  if (gallery) await ui.page.screenshot({ path: path.join(gallery, `${state}-window.png`) });
}
