import type { Log } from "../../base/log.ts";
import type { Settings } from "../../protocol/app/settings.ts";
import type { HostStatus } from "../../protocol/app/thread.ts";
import type { HostProvider } from "../host.ts";
import { HostLink } from "./link.ts";
import { probeHost, type ProbeResult } from "./probe.ts";
import { chooseProvider, hostChoice, type RemoteHostAccess, unconfirmedHost } from "./providers.ts";

export interface HostControlOptions {
  /** The folder with the host and ripgrep. */
  binDir: string;
  remote: RemoteHostAccess;
  log: Log;
  /** Called for each decision, so it should be cheap. */
  settings: () => Settings;
}

/** Keeps the link connected to the host that the settings pick, and runs the person's restart and test commands. */
export class HostControl {
  readonly link: HostLink;
  readonly #options: HostControlOptions;
  readonly #closing = new AbortController();
  #choice: string;

  constructor(options: HostControlOptions) {
    this.#options = options;
    this.#choice = hostChoice(options.settings());
    this.link = new HostLink(this.#provider(), options.log);
  }

  /** Never rejects: the status says why, if it failed. */
  async start(): Promise<HostStatus> {
    await this.link.connect().catch(() => {});
    return this.link.status;
  }

  async restart(): Promise<HostStatus> {
    await this.#replace();
    return this.start();
  }

  async test(): Promise<ProbeResult> {
    const result = await probeHost(this.#provider(), this.#closing.signal).catch((error: unknown) => {
      // The probe has a connection of its own, so an idle link would go on showing no fault.
      const isConfirmed = !unconfirmedHost(this.#options.settings(), this.#options.remote);
      if (this.link.status.state === "idle" && isConfirmed) void this.start();
      throw error;
    });
    // The probe got through, so whatever made the host unavailable has been fixed. Reconnect the threads too.
    if (this.link.status.state === "unavailable") await this.restart();
    return result;
  }

  /** A new host is asked about when it is first needed, since its address may still be half typed. */
  settingsChanged(): void {
    const settings = this.#options.settings();
    if (hostChoice(settings) === this.#choice) return;
    if (this.link.status.state === "idle" || unconfirmedHost(settings, this.#options.remote)) void this.#replace();
    else void this.restart();
  }

  close(): Promise<void> {
    this.#closing.abort();
    return this.link.close();
  }

  #replace(): Promise<void> {
    this.#choice = hostChoice(this.#options.settings());
    return this.link.replace(this.#provider());
  }

  #provider(): HostProvider {
    const { settings, binDir, remote, log } = this.#options;
    return chooseProvider(settings(), binDir, remote, log);
  }
}
