import { startRemoteHost } from "../../support/remote-host.ts";
import type { StartHost } from "./contract.ts";
import { connectTo } from "./support.ts";

/** A host on a port, with one connection to it. */
export function onPort(...host: Parameters<typeof startRemoteHost>): StartHost {
  return async () => {
    const started = await startRemoteHost(...host);
    return { ...started, connection: await connectTo(started.url) };
  };
}
