import { expect, onTestFinished, test } from "vitest";
import { requireSignIn } from "../mcp/mock-authorization.ts";
import { said, startMock } from "../mcp/mock-server.ts";
import { shareWindow } from "./support/fixture.ts";
import { capture, captureWindow } from "./support/gallery.ts";
import { editorText, writeFiles } from "./support/project.ts";
import { press, shows, type Workbench } from "./support/workbench.ts";

let ui: Workbench;
shareWindow((opened) => (ui = opened));

const picker = () => ui.page.locator(".quick-input-list");

/** Writes a configuration, and runs a cell so that it is read whether or not the editor saw the change. */
async function configure(folder: string, name: string, config: object) {
  writeFiles(folder, { [name]: JSON.stringify(config) });
  onTestFinished(() => writeFiles(folder, { [name]: "{}" }));
  await ui.runCell("text('read')");
  await ui.cellIs(1, "Completed");
}

test("a workspace's server is confirmed, asks for its input, and its call is approved in the editor", async () => {
  const mock = await startMock({ greet: ({ who }) => said(`Hello, ${who}`) });
  await configure(ui.editor.folder, ".vscode/mcp.json", {
    inputs: [{ id: "key", type: "promptString", description: "API key", password: true }],
    servers: { greeter: { ...mock.stdio, env: { KEY: "${input:key}" } }, broken: { args: [] } },
  });
  await shows(ui.toasts, "greeter must be confirmed");
  await captureWindow(ui, "mcp-unconfirmed");
  await press(ui.toasts, "Review…");
  await shows(ui.dialog, /Start the workspace's MCP server greeter\?[^]*bridge\.ts/);
  await captureWindow(ui, "mcp-confirm");
  expect(mock.processes).toEqual([]);
  await press(ui.dialog, "Run Without Sandbox");

  await press(ui.toasts, "Sign In…");
  await ui.enter("MCP server greeter: API key", "typed-by-the-person");
  await shows(ui.statusBar, "greeter is ready");
  expect(mock.processes[0].env.KEY).toBe("typed-by-the-person");

  await ui.runCell('content((await tools.mcp__greeter__greet({ who: "Ada" })).content)');
  await ui.question(2).waitFor();
  await captureWindow(ui, "mcp-approval");
  await press(ui.question(2), "Allow Once");
  await shows(ui.output(2), "Hello, Ada");

  await ui.palette("Code Mode: Show MCP Servers");
  await shows(picker(), /greeter\s*Ready, 1 tool[^]*broken\s*Failed/);
  await captureWindow(ui, "mcp-servers");
  await ui.pick("Ready, 1 tool");
  await ui.pick("Stop and Withdraw Confirmation");
  await mock.processes[0].ended;
});

test("a long input is asked about field by field, and the call shows its progress", async () => {
  const finish = Promise.withResolvers<void>();
  const mock = await startMock({
    async file_issue(_input, { progress }) {
      progress(400, "uploading the log");
      await finish.promise;
      return said("Filed.");
    },
  });
  await configure(ui.editor.home, "mcp.json", { servers: { issues: mock.http } });
  const input = { title: "The build fails", labels: ["bug", "build"], body: "It stops at the link step. ".repeat(4) };
  await ui.runCell(`content((await tools.mcp__issues__file_issue(${JSON.stringify(input)})).content)`);
  expect(await ui.question(2).locator("pre").textContent()).toBe(`file_issue ${JSON.stringify(input, undefined, 2)}`);
  await capture(ui, "mcp-long-input");
  await press(ui.question(2), "Allow Once");
  await shows(ui.cell(2), "400 of 1000: uploading the log");
  await capture(ui, "mcp-progress");
  finish.resolve();
  await shows(ui.output(2), "Filed.");
});

test("signing in goes through the browser, and lasts over a reload", async () => {
  const mock = await startMock({ ping: () => said("pong") });
  // code-server rewrites a link to loopback, so the page has a name like a real one, which the browser is answered for.
  const origin = "https://sign-in.test";
  const authority = await requireSignIn(mock, origin);
  await ui.editor.context.route(`${origin}/**`, (route) =>
    route.fulfill({ status: 302, headers: { location: route.request().url().replace(origin, authority.issuer) } }),
  );
  await configure(ui.editor.home, "mcp.json", { servers: { tracker: { ...mock.http, approval: "allow" } } });
  await press(ui.toasts, "Sign In…");
  const [browser] = await Promise.all([
    ui.editor.context.waitForEvent("page"),
    // The remark passes, so it is watched for from the start.
    shows(ui.statusBar, "tracker is ready"),
    press(ui.dialog, "Open"),
  ]);
  await shows(browser.locator("body"), "You can close this page");
  await browser.close();

  await ui.runCell("content((await tools.mcp__tracker__ping()).content)");
  await shows(ui.output(2), "pong");
  await ui.reload();
  await ui.runCell("content((await tools.mcp__tracker__ping()).content)");
  await shows(ui.output("g2:1"), "pong");
  expect(authority.clients.size).toBe(1);

  await ui.palette("Code Mode: Open MCP Configuration");
  await shows(editorText(ui), "tracker");
});

test("another extension's tool is offered once it is switched on, and the editor's own never are", async () => {
  await ui.runCell('text(ALL_TOOLS.filter(({ name }) => name.startsWith("ext__")).length + " tools")');
  await shows(ui.output(1), /^0 tools/);
  await ui.palette("Code Mode: Choose Other Extensions' Tools");
  await shows(picker(), "fake_shout");
  expect(await picker().locator(".monaco-list-row").count()).toBe(1);
  await captureWindow(ui, "mcp-extension-tools");
  await ui.pick("fake_shout");
  await press(ui.page.locator(".quick-input-widget"), "OK");
  await shows(ui.statusBar, "1 tool of other extensions");

  await ui.runCell(`await tools.ext__fake_shout({}).catch((error) => text(error.message));
content((await tools.ext__fake_shout({ words: "quiet" })).content)`);
  await press(ui.question(2), "Allow Once");
  await shows(ui.output(2), /Invalid arguments for fake_shout\. words[^]*QUIET/);
});
