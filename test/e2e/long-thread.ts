// For the test and the benchmark of long threads: a way to make one, and to watch what it costs the page.
import path from "node:path";
import { Settings } from "../../src/protocol/app/settings.ts";
import { AppServer } from "../../src/server/app-server.ts";
import type { Editor } from "./support/editor.ts";
import type { Workbench } from "./support/workbench.ts";

/** Saves a thread of these cells in the editor's home, by running them in an owner of its own. */
export async function saveThread({ home, folder }: Editor, name: string, sources: string[]) {
  const settings = Settings.parse({});
  const server = new AppServer({
    home,
    binDir: path.resolve("dist/bin"),
    settings: () => settings,
    resolveModel: () => Promise.reject(new Error("These cells need no model.")),
    remote: { confirm: () => Promise.resolve(false), token: () => Promise.resolve(undefined) },
    isTrusted: () => true,
    hidden: [],
    log: { info() {}, warn() {}, error() {} },
  });
  try {
    const client = server.connectInProcess();
    await client.request("initialize", { clientInfo: { name: "test", version: "1" } });
    const threadId = (await client.request("thread/start", { cwd: folder })).thread.id;
    let ended = Promise.withResolvers<void>();
    client.listen((events) => {
      for (const { method, params } of events)
        if (method === "item/completed" && params.item.type === "cell") ended.resolve();
    });
    for (const source of sources) {
      ended = Promise.withResolvers();
      await client.request("cell/run", { threadId, source });
      await ended.promise;
    }
    await client.request("thread/name/set", { threadId, name });
  } finally {
    await server.close();
  }
}

export const countNodes = (ui: Workbench) => ui.conversation.locator("*").count();

/** What the sidebar's process holds once its garbage is gone. */
export async function heapMegabytes({ page, conversation }: Workbench) {
  const frame = (await (await conversation.elementHandle())!.ownerFrame())!;
  // A frame has a session of its own only where it has a process of its own.
  let owner = frame;
  const attach = () =>
    page
      .context()
      .newCDPSession(owner)
      .catch(() => undefined);
  let session = await attach();
  for (; !session; session = await attach()) owner = owner.parentFrame()!;
  await session.send("HeapProfiler.collectGarbage");
  const { usedSize } = await session.send("Runtime.getHeapUsage");
  await session.detach();
  return usedSize / 2 ** 20;
}
