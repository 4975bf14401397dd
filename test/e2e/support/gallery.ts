// With SCREENSHOTS set to a folder, the tests save a picture of each main state there, for a person to look at.
import path from "node:path";
import type { Workbench } from "./workbench.ts";

const gallery = process.env.SCREENSHOTS;
const LOOKS = [
  ["light", 250],
  ["dark", 520],
] as const;

/** The sidebar, narrow and light, then wide and dark. */
export async function capture(ui: Workbench, state: string) {
  if (!gallery) return;
  for (const [theme, width] of LOOKS) {
    await ui.useTheme(theme);
    await ui.widenSidebar(width);
    const clip = (await ui.page.locator(".part.sidebar").boundingBox())!;
    await ui.page.screenshot({ path: path.join(gallery, `${state}-${theme}.png`), clip });
  }
}

/** The whole window as it is, for a native prompt. */
export async function captureWindow(ui: Workbench, state: string) {
  if (gallery) await ui.page.screenshot({ path: path.join(gallery, `${state}-window.png`) });
}
