import { X509Certificate } from "node:crypto";
import { once } from "node:events";
import { isIP, type Socket } from "node:net";
import tls from "node:tls";
import { attempt, CodeModeError, messageOf } from "../../base/errors.ts";
import { bareHost, type Heartbeat } from "../../protocol/host/network.ts";
import type { HostAddress } from "../hosts/remote-url.ts";

/** All that a wire needs to reach a host. */
export interface Destination extends HostAddress {
  token: string | undefined;
  ca: string | undefined;
  heartbeat: Heartbeat;
}

export const unavailable = (message: string): CodeModeError => new CodeModeError("host_unavailable", message);

export function unreachable(cause: string): CodeModeError {
  return new CodeModeError(
    "host_lost",
    `${cause.replace(/\.$/, "")}. Check that it is running and not full, and that the URL is the one that it printed.`,
  );
}

export function notAHost(evidence: string): CodeModeError {
  return unavailable(`It does not answer as a host (${evidence}). Use the URL that the host printed, with its scheme.`);
}

export function tokenRefused({ token }: Destination): CodeModeError {
  const how = 'in the editor run "Code Mode: Set Host Token"; in a terminal set CODE_MODE_HOST_TOKEN';
  return unavailable(
    `${token ? "It refused the token" : "It needs a token"}. Give the one that it was started with: ${how}.`,
  );
}

/** A list, not a context, because VS Code patches `tls.connect` to change any call that lacks `ca`. */
function trustedCertificates(ca: string | undefined): string[] {
  if (ca && !attempt(() => new X509Certificate(ca)))
    throw unavailable("The custom CA is not a PEM certificate. Give one that starts with -----BEGIN CERTIFICATE-----.");
  return [...new Set([...tls.getCACertificates("default"), ...tls.getCACertificates("system")]), ...(ca ? [ca] : [])];
}

/** Starts TLS on a connected socket if the URL asks for it. `protocol` is what will be spoken inside. */
export async function secure(socket: Socket, to: Destination, protocol: string, signal: AbortSignal): Promise<Socket> {
  if (!to.encrypted) return socket;
  const host = bareHost(to.hostname);
  const secured = tls.connect({
    socket,
    host,
    servername: isIP(host) ? undefined : host,
    ca: trustedCertificates(to.ca),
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
      throw unavailable(
        `Its certificate cannot be trusted (${messageOf(error)}). Give the CA that signed it, and use a name that ` +
          "it is valid for.",
      );
    }
    const { code = "" } = error as NodeJS.ErrnoException;
    throw code.startsWith("ERR_SSL") ? notAHost(`TLS failed with ${code}`) : unreachable(messageOf(error));
  }
}
