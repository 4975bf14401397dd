// The manual's recipe, with the real `@playwright/mcp` from the registry and the system's Chromium.
import { writeFileSync } from "node:fs";
import path from "node:path";
import { expect, onTestFinished, test, vi } from "vitest";
import { examplesIn } from "../docs/pages.ts";
import { scratchFolders } from "../support/owner.ts";
import { freePort } from "../support/servers.ts";
import { startWith } from "./support.ts";

const PAGE = `<!doctype html><link rel="icon" href="data:,"><h1>A small shop</h1>
<button onclick="document.body.style.background = 'gold'; console.error('Saving failed: the basket is empty')">Save</button>`;

const devServer = (port: number) => `import { createServer } from "node:http";
createServer((_, response) => response.setHeader("content-type", "text/html").end(${JSON.stringify(PAGE)})).listen(${port}, "localhost");`;

test("one cell starts a dev server, drives its page, and returns console errors and a screenshot", async () => {
  const [folders, port] = [scratchFolders(), await freePort()];
  vi.stubEnv("HOME", folders.root);
  onTestFinished(() => void vi.unstubAllEnvs());
  const { write, confirm, client, cwd, thread } = await startWith(undefined, { folders });
  write("package.json", JSON.stringify({ scripts: { dev: "node dev.mjs" } }));
  write("dev.mjs", devServer(port));
  write(".mcp.json", examplesIn("docs/mcp.md", "json")[0]);
  await confirm("browser");
  const status = await client.request("mcp/wait", { cwd, name: "browser" });
  expect(status).toMatchObject({ detail: null, state: "ready", sandbox: "inside" });

  const running = thread.run(examplesIn("docs/mcp.md", "js browser")[0].replace("5173", String(port)));
  for (const tool of ["navigate", "click", "console_messages", "take_screenshot"]) {
    const question = await thread.nextApproval();
    expect(question.action).toMatchObject({ kind: "tool", tool: `browser_${tool}` });
    await question.answer("accept");
  }
  const { text, output, error } = await running;
  expect(error).toBeNull();
  expect(text).toContain("Saving failed: the basket is empty");
  const [image] = output.flatMap((piece) =>
    piece.type === "image" ? Buffer.from(piece.url.split(",")[1], "base64") : [],
  );
  expect([image.toString("latin1", 1, 4), image.readUInt32BE(16)]).toEqual(["PNG", 1280]);
  if (process.env.SCREENSHOTS) writeFileSync(path.join(process.env.SCREENSHOTS, "mcp-browser.png"), image);
}, 240_000);
