import { expect, onTestFinished, test, vi } from "vitest";
import { startOwner } from "../support/owner.ts";
import { listen, webSocketClient } from "./support.ts";

test(
  "with 100 busy threads, a client that never reads is dropped, and another one gets everything",
  { timeout: 120_000 },
  async () => {
    const owner = await startOwner({ toolMode: "direct" });
    const { url, warnings } = await listen(owner.server);
    const [stuck, reader] = [await webSocketClient(url), await webSocketClient(url)];
    await stuck.initialize({ cells: true, allThreads: true });
    stuck.socket.pause();
    await reader.initialize();
    const starts = Array.from({ length: 100 }, async () => {
      const { thread } = await reader.call("thread/start", { cwd: owner.cwd });
      await reader.call("turn/start", { threadId: thread.id, input: [{ type: "text", text: "Go" }] });
      return (await owner.model.next()).stream();
    });
    const replies = await Promise.all(starts);

    // The system's own buffers take some of it, so the replies go on until the limit is passed.
    let rounds = 0;
    vi.useFakeTimers({ toFake: ["Date"] });
    onTestFinished(() => void vi.useRealTimers());
    const deltas = () => reader.all("item/agentMessage/delta").reduce((sum, { delta }) => sum + delta.length, 0);
    while (warnings.length === 0) {
      expect(++rounds).toBeLessThan(20);
      vi.setSystemTime(Date.now() + 1000);
      for (const reply of replies) reply.text("x".repeat(50_000));
      await reader.until(() => deltas() === rounds * 100 * 50_000);
    }
    expect(warnings).toEqual([expect.stringMatching(/did not read/)]);
    // Each end repeats its whole reply, so this burst is as large as what the other client was dropped for.
    for (const reply of replies) reply.end();
    await reader.until(() => reader.all("turn/completed").length === replies.length);
    expect(reader.all("turn/completed").filter(({ turn }) => turn.status !== "completed")).toEqual([]);
  },
);
