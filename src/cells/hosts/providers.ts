import { readFile } from "node:fs/promises";
import { attempt, messageOf } from "../../base/errors.ts";
import type { Log } from "../../base/log.ts";
import type { Settings } from "../../protocol/app/settings.ts";
import type { HostProvider } from "../host.ts";
import { unavailable } from "../wires/network.ts";
import { bundledHost } from "./bundled.ts";
import { type HostAddress, parseHostAddress } from "./remote-url.ts";
import { type HostAccess, remoteHost, type RemoteOptions } from "./remote.ts";

/** What only the editor or the terminal knows about a remote host. Each method takes its normalised URL. */
export interface RemoteHostAccess extends RemoteOptions {
  /** Whether the person agrees to send tool results and stores there. Asks only about a host that is new. */
  confirm(url: string): Promise<boolean>;
  /** Whether `confirm` would have to ask. */
  isNew?(url: string): boolean;
  token(url: string): Promise<string | undefined>;
}

function noHost(name: string, why: string): HostProvider {
  return { name, connect: () => Promise.reject(unavailable(why)) };
}

/** Everything in the settings that `chooseProvider` depends on, as text to compare. */
export function hostChoice(settings: Settings): string {
  if (settings.toolMode === "direct") return "disabled";
  const url = settings["host.url"].trim();
  return url && JSON.stringify([url, settings["host.caFile"], settings["host.allowClearText"]]);
}

/** The remote host that the settings pick, if the person has yet to confirm it. */
export function unconfirmedHost(settings: Settings, remote: RemoteHostAccess): string | undefined {
  const url = settings.toolMode === "direct" ? undefined : attempt(() => parseHostAddress(settings["host.url"]).url);
  return url && remote.isNew?.(url) ? url : undefined;
}

/** The provider that the settings pick. A remote host that cannot be used is never swapped for the bundled one. */
export function chooseProvider(settings: Settings, binDir: string, remote: RemoteHostAccess, log: Log): HostProvider {
  if (settings.toolMode === "direct") {
    return noHost(
      "disabled",
      "Cells are switched off, because codeMode.toolMode is direct. Set it to codeMode to run them.",
    );
  }
  if (settings["host.url"].trim() === "") return bundledHost(binDir, log);
  try {
    return guardedRemoteHost(parseHostAddress(settings["host.url"]), settings, remote, log);
  } catch (error) {
    return noHost("remote", messageOf(error));
  }
}

function guardedRemoteHost(address: HostAddress, settings: Settings, remote: RemoteHostAccess, log: Log): HostProvider {
  const { url, hostname } = address;
  const named = settings["host.allowClearText"].some((name) => name.trim().toLowerCase() === hostname);
  if (!address.encrypted && !address.loopback && !named) {
    return noHost(
      url,
      `${url} would carry your files and the token in clear text. Use wss:// or https://. On a network that you ` +
        `trust, add "${hostname}" to codeMode.host.allowClearText (in a terminal, pass --allow-clear-text).`,
    );
  }

  // Asked once for this provider, so that neither a retry nor the next turn repeats a question that got a no.
  let confirmed: Promise<boolean> | undefined;
  async function access(): Promise<HostAccess> {
    if (!(await (confirmed ??= remote.confirm(url)))) {
      throw unavailable(
        `The host at ${url} has not been confirmed. Run Code Mode: Test Connection to confirm it, or clear codeMode.host.url.`,
      );
    }
    return { token: await remote.token(url), ca: await readCertificates(settings["host.caFile"].trim()) };
  }
  return remoteHost(url, access, log, { heartbeat: remote.heartbeat, connectTimeoutMs: remote.connectTimeoutMs });
}

async function readCertificates(file: string): Promise<string | undefined> {
  if (file === "") return undefined;
  const pem = await readFile(file, "utf8").catch((error: unknown) => {
    throw unavailable(`The host's CA file cannot be read (${messageOf(error)}). Give its full path.`);
  });
  if (pem.includes("-----BEGIN CERTIFICATE-----")) return pem;
  throw unavailable(`The host's CA file ${file} holds no certificate in PEM form. Convert it with openssl x509.`);
}
