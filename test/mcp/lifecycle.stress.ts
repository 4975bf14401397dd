import { expect, test, vi } from "vitest";
import { never, said, startStateless } from "./mock-server.ts";
import { startWith } from "./support.ts";

// This waits out the real pause before the stream is opened again.
test("a server of the 2026 protocol is listened to again after its stream of changes has ended", async () => {
  const mock = await startStateless({ listChanged: true });
  let streams = 0;
  mock.methods["subscriptions/listen"] = ({ notifications }, { send }) => {
    const _meta = { "io.modelcontextprotocol/subscriptionId": `listen:${streams}` };
    send({ method: "notifications/subscriptions/acknowledged", params: { _meta, notifications } });
    return ++streams === 1 ? { resultType: "complete", _meta } : never();
  };
  const { reaches, list } = await startWith({ mock: mock.stdio });
  await reaches("mock", "ready");
  mock.tools.added = () => said("added");
  await vi.waitFor(async () => expect(await list()).toMatchObject([{ toolCount: 2 }]), 25_000);
});
