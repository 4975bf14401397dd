import { expect, test } from "vitest";
import { CodeModeError } from "../../src/base/errors.ts";
import { distinctLabels } from "../../webview/state/attachment-labels.ts";
import { changedBy } from "../../webview/state/changes.ts";
import { EDITS_ASK, startMemoryOwner } from "../support/memory-owner.ts";
import { IDLE, scratchFolders } from "../support/owner.ts";
import { openScreen } from "./screen.ts";

const write = (path: string) => `await tools.write_file({ path: "${path}", content: "a" });`;

test("a following window shows what waits for approval, claims no host, and forgets a refusal once it writes", async () => {
  const folders = scratchFolders();
  const [first, second] = [await startMemoryOwner(EDITS_ASK, folders), await startMemoryOwner(EDITS_ASK, folders)];
  const thread = await first.newThread();
  await thread.start(write("a") + write("b"));
  const asked = await thread.nextApproval();
  const screen = await openScreen(second, thread.id);
  await screen.shows(/Following Generation 1.*Needs approval.*write_file a waiting.*Write this file\?/);
  expect(screen.text()).not.toMatch(/Host|unning|Allow/);
  await asked.answer("accept");
  await screen.shows(/Needs approval.*write_file b waiting/);

  const [{ cell }] = (await second.client.request("cell/list", {})).data;
  screen.sidebar.attempt(second.client.request("cell/terminate", { threadId: thread.id, cellId: cell.cellId }));
  await screen.shows("Another window or terminal is working");
  await first.server.close();
  await screen.loses(/Another window|Needs approval/);
});

test("a call that waits behind another's question is not shown as running", async () => {
  const owner = await startMemoryOwner(EDITS_ASK);
  const thread = await owner.newThread();
  await thread.start(write("a"));
  await thread.nextApproval();
  const { sidebar, shows, text } = await openScreen(owner, thread.id);
  await thread.start(IDLE);
  await shows("Cell 2 Running");
  const command = { ...thread.items("fileChange")[0], id: "held", cellId: "2", subject: "behind" };
  sidebar.thread.value!.timeline.value.callsOf("2" as never).put(command as never);
  expect(text()).toMatch(/Cell 2 Needs approval.*behind waiting/);
});

test("why the host is unavailable is on show for as long as it is, and no longer", async () => {
  const owner = await startMemoryOwner();
  owner.host.isInstalled = false;
  const thread = await owner.newThread();
  const screen = await openScreen(owner, thread.id);
  await screen.shows("Restart host");
  const cause = owner.server.app.link.status.detail!;
  const turn = await thread.send("Hello");
  (await owner.model.next()).say("Hi.");
  await turn.outcome;
  owner.configure({ "host.whenUnavailable": "fail" });
  await (
    await thread.send("Again")
  ).outcome;
  await screen.sidebar.send({ text: "1", asCell: true });
  await screen.shows(/^ Hello Host unavailable.*used direct tools.*The turn stopped.*Try again/);
  expect([screen.sidebar.refusal.value?.code, screen.text().split(cause).length - 1]).toEqual(["host_unavailable", 1]);

  owner.host.isInstalled = true;
  await owner.client.request("host/start", {});
  await screen.loses(cause);
  expect(screen.text()).not.toContain("Restart host");
});

test("a retry shows only while it is waited for, and a reply that was cut shows once", async () => {
  const owner = await startMemoryOwner();
  const thread = await owner.newThread();
  const screen = await openScreen(owner, thread.id);
  const turn = await thread.send("Hello");
  const request = await owner.model.next();
  for (const cause of ["Cut.", "Cut again."]) {
    request.stream("Half a");
    await screen.shows("Half a");
    request.retry(cause, 9000);
    await screen.shows(`${cause} Trying again in`);
    expect(screen.text()).not.toContain("Half a");
  }
  request.stream("Half a");
  request.fail(new CodeModeError("model_auth", "The key was refused."));
  await turn.outcome;
  await screen.shows("Set API key");
  for (const { text } of [screen, await openScreen(owner, thread.id)])
    expect(text().match(/Half a|Cut|Trying again/g)).toEqual(["Half a"]);

  await thread.send("Hello again");
  await screen.loses("Set API key");
});

test("a new generation says why, and speaks of stale cells only if one was lost", async () => {
  const owner = await startMemoryOwner();
  const thread = await owner.newThread();
  await thread.run("text(1)");
  await owner.server.app.link.replace(owner.host);
  await thread.until(() => thread.notices().length === 1);
  await thread.run("text(2)");
  await owner.server.close();

  const reloaded = await startMemoryOwner({}, owner.folders);
  const again = await reloaded.open(thread.id);
  expect(again.notices()).toEqual(["The host was restarted.", "The thread was reopened."]);
  const cellId = await again.start(IDLE);
  await reloaded.server.app.link.replace(reloaded.host);
  expect((await again.ended(cellId)).error).toMatch(/^The host was restarted\.[^]*ids are stale/);
});

test("an archived thread opens to be read, can be forked, and takes work again once it is brought back", async () => {
  const owner = await startMemoryOwner();
  const thread = await owner.newThread();
  await thread.run("text('kept')");
  await owner.client.request("thread/archive", { threadId: thread.id });
  const screen = await openScreen(owner, thread.id);
  await screen.shows(/This thread is archived.*Unarchive.*kept/);
  const fork = async (threadId) => (await owner.client.request("thread/fork", { threadId })).thread;
  const first = await fork(thread.id);
  const forks = [first, await fork(thread.id), await fork(first.id)];
  expect(forks.map(({ name }) => name)).toEqual(["Fork", "Fork 2", "Fork 3"].map((label) => `${label}: text('kept')`));

  await screen.sidebar.send({ text: "1", asCell: true });
  await screen.shows("Unarchive it to go on");
  await owner.client.request("thread/unarchive", { threadId: thread.id });
  await screen.loses(/archive/i);
});

test("a cell's own count of changed files is used only where it must equal the review's", () => {
  const change = (path: string, type: string) => ({ path, kind: { type }, added: 2, removed: 1 });
  const edit = (...changes): any => ({ type: "fileChange", status: "completed", changes });
  const command = (total: number, ...files): any => ({ type: "commandExecution", changed: { total, files } });
  const removal = { ...change("a", ""), kind: "delete" };
  expect(changedBy([edit(change("b", "add")), command(1, removal)])).toEqual({ files: 2, added: 4, removed: 2 });
  expect(changedBy([edit(change("a", "add")), command(1, removal)])).toBeUndefined();
  expect(changedBy([command(60, removal)])).toBeUndefined();
});

test("attachments of one name are told apart by their folders, or else by a number", () => {
  const file = (path: string) => ({ kind: "file" as const, label: path.split("/").at(-1)!, path });
  const image = { kind: "image" as const, label: "image.png", id: "" };
  const files = ["/p/a/src/x.ts", "/p/b/src/x.ts", "/p/x.ts", "/p/a/y.ts"].map(file);
  expect(distinctLabels([...files, image, image])).toEqual([
    "a/src/x.ts",
    "b/src/x.ts",
    "p/x.ts",
    "y.ts",
    "image.png",
    "image.png (2)",
  ]);
});
