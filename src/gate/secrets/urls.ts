// The parts of a URL that can be secret. `new URL` would not do: it encodes them, and refuses many connection strings.
import type { Assignment } from "./assignments.ts";

/** People leave `@` and `/` in a password unencoded. A number and a slash after the colon are a port and a path. */
const WITH_PASSWORD = /:\/\/([^\s:/@"']{0,256}:)(?!\d+[/?])([^\s"',]{1,512})@(?=[\w[/$-])/g;
/** The user may be an email address. In `git@host:team/app@v1`, the slash shows a path. */
const WITH_EMAIL = /:\/\/([^\s:/@"']{1,256}@[\w.-]{1,256}:)([^\s"',/]{1,512})@(?=[\w[$-])/g;
const WITH_USER_ONLY = /:\/\/([^\s:/@"']{1,512})(?::|:x-oauth-basic)?@/g;
/** As Go's MySQL driver takes it. */
const WITHOUT_SCHEME = /^([\w.-]+:)(\S+)@(?:tcp|unix)\(/;
/** As Oracle's JDBC driver takes it. */
const WITH_SLASH = /\bjdbc:oracle:\w+:([\w$#]{1,128}\/)([^\s"'@]{1,512})@/g;
const WITH_PATH = /\bhttps?:\/\/[^\s/"']+(\/[^\s?#"',]*)|\bwss?:\/\/[^\s/"']+(\/[^\s?#"',]*)/g;

/** The passwords in the URLs of `text`. */
export function credentialsInUrls(text: string): Assignment[] {
  const bare = WITHOUT_SCHEME.exec(text);
  return [
    ...text.matchAll(WITH_PASSWORD),
    ...text.matchAll(WITH_EMAIL),
    ...text.matchAll(WITH_SLASH),
    ...(bare ? [bare] : []),
  ]
    .map(([, prefix = "", value = ""]) => ({ name: "password", value, prefix }))
    .filter(({ prefix, value }) => prefix.slice(0, -1) !== value);
}

/**
 * Each part of the URLs in `text`, under a name that says how likely it is to be secret. A user with no password may be
 * a key, as in Sentry's, and so may a part of the path. A webhook has no other protection than its path.
 */
export function partsOfUrls(name: string, text: string): Assignment[] {
  const users = Array.from(text.matchAll(WITH_USER_ONLY), ([, value = ""]) => ({ name: "key", value, prefix: "://" }));
  const segments = [...text.matchAll(WITH_PATH)].flatMap(([url, http, ws]) => {
    const values = (http ?? ws ?? "").split("/");
    const kind = /hook/i.test(name + url) ? "webhook" : "segment";
    return values.map((value, n) => ({ name: kind, value, prefix: `${values[n - 1] ?? ""}/` }));
  });
  return [...credentialsInUrls(text), ...users, ...segments];
}
