import { VERSION } from "../src/base/version.ts";
import type { Host } from "./core/host.ts";
import { log } from "./log.ts";

const LOAD_EVERY_MS = 60_000;

/** What a host on a port does for its operator: it reports its load, and drains on SIGTERM. A second SIGTERM ends it. */
export function runAsService(host: Host, url: string, drainMs: number): void {
  log("info", "Listening.", { url, version: VERSION });
  setInterval(() => log("info", "Load.", { ...host.load, rssBytes: process.memoryUsage.rss() }), LOAD_EVERY_MS).unref();

  function stop(level: "info" | "warn", message: string): void {
    log(level, message, host.load);
    // The last replies leave first.
    setTimeout(() => process.exit(0), 50);
  }
  process.once("SIGTERM", () => {
    // As process 1 of a container, it would otherwise ignore the signal.
    process.once("SIGTERM", () => stop("warn", "Stopped by a second SIGTERM."));
    log("info", "Draining.", host.load);
    setTimeout(() => stop("warn", "Stopped at the drain timeout."), drainMs);
    void host.drain().then(() => stop("info", "Drained."));
  });
}
