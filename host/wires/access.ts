import { hash, timingSafeEqual } from "node:crypto";

export interface Refusal {
  status: 401 | 403;
  message: string;
}

/** Browsers send `Origin` and our clients never do, so this keeps every web page out, even on loopback. */
export const FROM_BROWSER: Refusal = { status: 403, message: "Requests with an Origin header are refused." };

const WRONG_TOKEN: Refusal = { status: 401, message: "The bearer token is missing or wrong." };

/** Digests are all one length, so comparing them does not show the token's. */
const digest = (text: string): Buffer => hash("sha256", text, "buffer");

export type AccessCheck = (hasOrigin: boolean, authorization: string | undefined) => Refusal | undefined;

export function accessCheck(token: string | undefined): AccessCheck {
  const expected = token === undefined ? undefined : digest(token);
  return (hasOrigin, authorization) => {
    if (hasOrigin) return FROM_BROWSER;
    if (!expected) return undefined;
    const given = /^bearer +(\S+)$/i.exec(authorization ?? "")?.[1] ?? "";
    return timingSafeEqual(digest(given), expected) ? undefined : WRONG_TOKEN;
  };
}
