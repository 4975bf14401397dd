import { expect, test } from "vitest";
import { SETUP_TIMEOUT } from "./support/editor.ts";
import { shareWindow } from "./support/fixture.ts";
import { captureWindow } from "./support/gallery.ts";
import { shows, type Workbench } from "./support/workbench.ts";

let ui: Workbench;
shareWindow((opened) => (ui = opened));

test(
  "1,000 agents are listed with only the rows in view, and can be scrolled",
  { timeout: SETUP_TIMEOUT },
  async () => {
    await ui.runCell(`await Promise.allSettled(Array.from({ length: 1000 }, (_, n) =>
  tools.agent({ label: "task " + n, prompt: "Do task " + n + "." })));`);
    const agents = ui.cell(1).getByRole("group", { name: "Agents" });
    await shows(agents, "1,000 agents");
    await ui.page.mouse.move(0, 0);
    const longestTaskMs = await ui.view.locator("body").evaluateHandle(() => {
      const longest = { ms: 0 };
      new PerformanceObserver((tasks) => {
        for (const { duration } of tasks.getEntries()) longest.ms = Math.max(longest.ms, duration);
      }).observe({ type: "longtask" as any });
      return longest;
    });
    for (let answered = 0; answered < 1000; answered++) {
      const request = await ui.editor.model.next();
      if (JSON.stringify(request.body).includes("Do task 700.")) request.fail(403, "Not this one");
      else request.say("Done.");
      if (answered === 800) await captureWindow(ui, "agents-1000");
    }
    await shows(agents, /1 failed\s+999 done/);
    console.log("The page's longest task, in ms:", await longestTaskMs.evaluate(({ ms }) => ms));
    const rows = agents.getByRole("listitem");
    expect(await rows.first().innerText()).toContain("task 700");
    expect(await rows.count()).toBeLessThan(30);
    await agents.locator(".call-list").evaluate((list) => (list.scrollTop = list.scrollHeight));
    await shows(rows, "task 999");
  },
);
