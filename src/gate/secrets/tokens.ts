// Tokens that are known by their shape, through the rules of secretlint.
import { rules } from "@secretlint/secretlint-rule-preset-recommend";
import type { SecretShapes } from "../../base/mask.ts";
import { looksRandom } from "./randomness.ts";
import { credentialsInUrls } from "./urls.ts";

export interface Token {
  name: string;
  secret: string;
}

type Scanner = ReturnType<(typeof rules)[number]["create"]>;
type Source = Parameters<NonNullable<Scanner["file"]>>[0];

/** Private keys are found by `privateKeysIn`, and passwords in URLs by `credentialsInUrls`. Both know more forms. */
const UNUSED_RULE = /-(privatekey|basicauth|database-connection-string|gcp)$/;

/** What the scanners have reported since it was last emptied. */
const reported: Token[] = [];

// The rules are called directly. secretlint's own runner is asynchronous, and keeps a record of every run for ever.
const scanners = rules
  .filter(({ meta }) => meta.type === "scanner" && !UNUSED_RULE.test(meta.id))
  .map((rule) => {
    const name = `${rule.meta.id.replace(/.*-rule-/, "")}_token`.toUpperCase();
    return rule.create(
      {
        sharedOptions: {},
        createTranslator: () => (id, data) => ({ message: "", messageId: String(id), data }),
        // The message quotes the token. The range of some rules starts too early.
        report: ({ message }) => {
          for (const secret of Object.values<unknown>(message.data ?? {}))
            if (typeof secret === "string" && /^\S{16,}$/.test(secret)) reported.push({ name, secret });
        },
        ignore() {},
      },
      {},
    );
  });

/** The tokens of services such as GitHub, Slack and Stripe. */
export function tokensIn(text: string): Token[] {
  for (const scanner of scanners) void scanner.file?.({ content: text, filePath: "text" } as Source);
  return reported.splice(0);
}

/** Every token has a long word. Looking for one first spares most text the rules. */
const LONG_WORD = 20;
const IN_WORD = Uint8Array.from({ length: 128 }, (_, code) => Number(/[\w+-]/.test(String.fromCharCode(code))));
const REST_OF_WORD = /[^\s"'`<>]*/y;
/** How far before its long word a token, or the name that gives it away, may start. */
const LEAD = 100;
/** What documentation and tests put in a token's place. */
const STAND_IN = /example|your|dummy|fake|sample|_test_|(.)\1{5}|abcdef|123456/i;
/** With no shell syntax, or a command could hide a part of itself from the person who approves it. */
const PLAIN = /^[\w+/=.:%-]+$/;
const UNFINISHED = /(?<![\w-])[a-z]{2,6}[_-][\w-]*$/;
const MAX_UNFINISHED = 256;

/** Each word is tried from its last character backwards, which skips most of the text. A regular expression reads all. */
function* longWordsIn(text: string): Generator<{ word: string; index: number }> {
  for (let index = 0; index + LONG_WORD <= text.length;) {
    let at = index + LONG_WORD - 1;
    while (at >= index && IN_WORD[text.charCodeAt(at)] === 1) at--;
    if (at < index) {
      REST_OF_WORD.lastIndex = index;
      const word = REST_OF_WORD.exec(text)?.[0] ?? "";
      yield { word, index };
      at = index + word.length;
    }
    index = at + 1;
  }
}

/** For any text, so it leaves alone what real source holds: stand-ins, and the private keys of tests. */
export const TOKEN_SHAPES: SecretShapes = {
  findIn(text) {
    const passages: string[] = [];
    let done = 0;
    for (const { word, index } of longWordsIn(text)) {
      if (!/[\dA-Z]/.test(word)) continue;
      const start = Math.max(done, index - LEAD);
      passages.push(start > done ? "\n" : "", text.slice(start, (done = index + word.length)));
    }
    if (passages.length === 0) return [];
    const candidates = passages.join("");
    const passwords = credentialsInUrls(candidates).map(({ value }) => ({ name: "URL_PASSWORD", secret: value }));
    const found = [...tokensIn(candidates), ...passwords.filter(({ secret }) => looksRandom(secret))];
    return found.filter(({ secret }) => PLAIN.test(secret) && !STAND_IN.test(secret) && /\d|[a-z][A-Z]/.test(secret));
  },
  startOfUnfinished: (text) => text.length - (UNFINISHED.exec(text.slice(-MAX_UNFINISHED))?.[0].length ?? 0),
};
