import { X509Certificate } from "node:crypto";
import { once } from "node:events";
import { isIP } from "node:net";
import type { Socket } from "node:net";
import tls from "node:tls";
import { CodeModeError, messageOf } from "../../base/errors.ts";
import { bareHost } from "../../protocol/host/network.ts";
import type { Heartbeat } from "../../protocol/host/network.ts";
import type { HostAddress } from "../hosts/remote-url.ts";

/** All that a wire needs to reach a host. */
export interface Destination extends HostAddress {
  token: string | undefined;
  ca: string | undefined;
  heartbeat: Heartbeat;
}

const unusable = (message: string): CodeModeError => new CodeModeError("host_unavailable", message);

export function unreachable(cause: string): CodeModeError {
  return new CodeModeError(
    "host_lost",
    `${cause.replace(/\.$/, "")}. Check that it is running and not full, and that the URL is the one that it printed.`,
  );
}

export function notAHost(evidence: string): CodeModeError {
  return unusable(`It does not answer as a host (${evidence}). Use the URL that the host printed, with its scheme.`);
}

export function tokenRefused({ token }: Destination): CodeModeError {
  const how = 'in the editor run "Code Mode: Set Host Token"; in a terminal set CODE_MODE_HOST_TOKEN';
  return unusable(
    `${token ? "It refused the token" : "It needs a token"}. Give the one that it was started with: ${how}.`,
  );
}

type Trust = Pick<tls.ConnectionOptions, "ca" | "secureContext">;

/** Reading the system's certificates blocks for tens of milliseconds, too long to do on every retry. */
let latest: { customCa: string | undefined; trust: Trust } | undefined;

function trusting(ca: string | undefined): Trust {
  if (latest && latest.customCa === ca) return latest.trust;
  try {
    if (ca) new X509Certificate(ca);
  } catch {
    throw unusable("The custom CA is not a PEM certificate. Give one that starts with -----BEGIN CERTIFICATE-----.");
  }
  const all = [
    ...new Set([...tls.getCACertificates("default"), ...tls.getCACertificates("system")]),
    ...(ca ? [ca] : []),
  ];
  // `ca` is passed as well as the context, because VS Code patches `tls.connect` to change any call that lacks `ca`.
  latest = { customCa: ca, trust: { ca: all, secureContext: tls.createSecureContext({ ca: all }) } };
  return latest.trust;
}

/** Starts TLS on a connected socket if the URL asks for it. `protocol` is what will be spoken inside. */
export async function secure(socket: Socket, to: Destination, protocol: string, signal: AbortSignal): Promise<Socket> {
  if (!to.encrypted) return socket;
  const host = bareHost(to.hostname);
  const secured = tls.connect({
    socket,
    host,
    servername: isIP(host) ? undefined : host,
    ...trusting(to.ca),
    ALPNProtocols: [protocol],
    // Explicit, so that NODE_TLS_REJECT_UNAUTHORIZED cannot turn the check off.
    rejectUnauthorized: true,
  });
  try {
    secured.on("error", () => secured.destroy());
    await once(secured, "secureConnect", { signal });
    return secured;
  } catch (error) {
    secured.destroy();
    if (secured.authorizationError) {
      throw unusable(
        `Its certificate cannot be trusted (${messageOf(error)}). Give the CA that signed it, and use a name that ` +
          "it is valid for.",
      );
    }
    const { code = "" } = error as NodeJS.ErrnoException;
    throw code.startsWith("ERR_SSL") ? notAHost(`TLS failed with ${code}`) : unreachable(messageOf(error));
  }
}
