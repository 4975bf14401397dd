import { anyOf } from "../../base/word-lists.ts";
// What a variable's or setting's name says about its value.

/**
 * - `secret`: the name ends in a word for one, as `DB_PASSWORD` does.
 * - `likely`: it has such a word elsewhere, as `GITHUB_TOKEN_WORK` does.
 * - `possible`: it has a word with other meanings too, as `CACHE_KEY` does.
 * - `neutral`: it says nothing, or it only describes a secret, as `SESSION_KEY_PREFIX` does.
 * - `public`: its value looks random and is no secret, as with `GIT_COMMIT`.
 */
export type NameKind = "secret" | "likely" | "possible" | "neutral" | "public";

const KEY_KINDS = anyOf(`api access app auth account admin client deploy encryption licen[cs]e master preshared
  private secret service signing ssh`);
/** These may end a longer word, as in `PGPASSWORD`. */
const SECRET_WORD = anyOf(`[a-z]*${anyOf("password passwd passphrase secret credential")}s? [a-z]*token
  (?!bypass|compass|(?:git|ssh|sudo)?askpass)[a-z]*pass (?!oldpwd)[a-z]*pwd pw pat psk creds salt pepper mnemonic
  [a-z]*${KEY_KINDS}_?keys?`);
const SECRET_ANYWHERE = new RegExp(`_${SECRET_WORD}_`);
const SECRET_AT_END = new RegExp(`_${SECRET_WORD}_$`);
const POSSIBLE = new RegExp(
  `_${anyOf("[a-z]*keys? o?auth authorization bearer cookie dsn jwt pin private seed sig signature tokens webhook")}_`,
);
/** A variable whose name ends in `KEY` usually holds a service's key, unless it is one of these. */
const LOOKUP_KEY = new RegExp(
  `_${anyOf("cache cookie foreign hash idempotency lookup object partition primary range redis routing session sort storage")}_key_$`,
);
/** A name that ends so is about a secret, and does not hold it. */
const DESCRIBES = new RegExp(
  `_${anyOf(`alg algo algorithm alias arn audience backend bucket claim class cmd command count days dir directory
    domain driver email enabled encoding endpoint env expiration expires expiry field file filename folder format header
    hasher helper host hostname ids? in issuer label length lifetime limit location max method min minutes mode model ms names?
    namespace network param path pattern policy port prefix project provider regex region registry ring rounds scheme scopes? seconds
    separator server size sock socket source storage store strategy suffix table template timeout ttl type uri url user
    username version`)}_$`,
);
const PUBLIC = new RegExp(
  `_${anyOf(`arn branch checksum commit digest etag fingerprint guid hash head hostname ids? image integrity lineage md
    names? ref release rev revision sha tag uuid version`)}_$`,
);

/** The name's words in lower case, each between underscores, whether it is in snake, kebab or camel case. */
function wordsOf(name: string): string {
  const words = name.match(/[A-Z]+(?![a-z])|[A-Z]?[a-z]+/g) ?? [];
  return `_${words.join("_").toLowerCase()}_`;
}

/** A large file, such as Terraform's state, has the same few names thousands of times. */
const known = new Map<string, NameKind>();
const MAX_KNOWN = 10_000;

export function kindOfName(name: string): NameKind {
  if (known.size >= MAX_KNOWN) known.clear();
  const kind = known.get(name) ?? judgeName(name);
  known.set(name, kind);
  return kind;
}

function judgeName(name: string): NameKind {
  const words = wordsOf(name);
  if (SECRET_AT_END.test(words)) return "secret";
  if (/(^|_)KEY$/.test(name) && !LOOKUP_KEY.test(words)) return "likely";
  const kind = SECRET_ANYWHERE.test(words) ? "likely" : POSSIBLE.test(words) ? "possible" : undefined;
  if (kind) return DESCRIBES.test(words) ? "neutral" : kind;
  return PUBLIC.test(words) ? "public" : "neutral";
}
