// Decides what to hide of a variable or a file. Hiding `session` or `3000` wherever it appears would garble the work,
// so a value that could be ordinary text is hidden only where it follows its name.
import { attempt } from "../../base/errors.ts";
import { type Assignment, assignmentsIn } from "./assignments.ts";
import { kindOfName, type NameKind } from "./names.ts";
import { looksRandom } from "./randomness.ts";
import { tokensIn } from "./tokens.ts";
import { credentialsInUrls, partsOfUrls } from "./urls.ts";

export interface Secret {
  name: string;
  secret: string;
  /** It is hidden only after this text. */
  prefix?: string;
}

type Reach = "everywhere" | "afterName" | "nowhere";

const MIN_LENGTH = 4;
/** Defaults and stand-ins, which templates and manuals repeat. */
const COMMON =
  /^(true|false|null|none|undefined|(en|dis)abled|required|optional|default|string|basic|bearer|token|pass(word)?|secret|postgres|mysql|redis|root|admin|guest|user|test|example|localhost|development|todo|x+|\*+|<.*>|(your|change|replace|insert)[a-z _-]*|[a-z _-]*[ _-]here)$/i;
/** Code that fetches a secret: `$NAME`, `${name}`, `$(command)`, `{{ name }}`, `<%= name %>`, `env("NAME")`, `var.name`. */
const REFERENCE =
  /^(\$[A-Z_][A-Z\d_]*$|\$[{(]|\{\{|<%|%\w+%$|[a-zA-Z_.]+[([](["')].*)?$|(var|local|process\.env)\.\w+$)/;
const PATH = /^(~|\.{1,2}|\$\w+)?\/|^[a-z]:[\\/]|^\\\\|^[\w./-]+\.(pem|key|crt|json|txt|ya?ml|p12|pfx|jks|keystore)$/i;
const URL_START = /^(jdbc:)?[a-z][\w+.-]*:\/\/|@(tcp|unix)\(/i;
const SCHEME = /^(Bearer|Basic|Token) +/i;
const NUMBER = /^\d+(\.\d+)?[a-z]{0,2}$/;
const WORDS = /^[A-Za-z][a-z]*([ _.:-][A-Za-z][a-z]*)*$|^[A-Z_]+$/;
/** As in `my-app-v2`. */
const NUMBERED_WORDS = /^([A-Za-z]*\d{0,4}([ _.:/-]|$)){1,12}$/;
/** As in `access_token`, which code is full of. */
const JARGON = /^((access|refresh|api|auth|jwt|client|session|secret|token|key|password)[_.-]?)+$/i;
const ONE_WORD = /^[\w+/=.~:$-]+$/;
/** No format ends a value inside one of these. */
const UNBROKEN = /^[\w+/.~:$-]+=*$/;
/** What `env`, a shell's `export`, JSON, Node and Python print between a name and its value. */
const OPERATORS = ["=", '="', "='", '":"', '": "', ": '", "': '"];
const PRIVATE_KEY = /-----BEGIN [A-Z\d ]*PRIVATE KEY[A-Z ]*-----((?:(?!-----)[^])*)/g;

/** Base64 can start with a slash too. */
const isPath = (value: string): boolean =>
  PATH.test(value) && !(/^(?!\/[A-Za-z][a-z]{2,}\/)[A-Za-z\d+/]{22,}=*$/.test(value) && looksRandom(value));

function reachOf(kind: NameKind, value: string): Reach {
  const { length } = value;
  if (length < MIN_LENGTH || kind === "public" || COMMON.test(value) || REFERENCE.test(value)) return "nowhere";
  if (isPath(value) || URL_START.test(value) || /^(-----|[[{]["'{\s])/.test(value)) return "nowhere";
  if (ONE_WORD.test(value) && looksRandom(value)) return "everywhere";
  const isOrdinary = (below: number): boolean =>
    JARGON.test(value) || (length < below && (WORDS.test(value) || NUMBER.test(value)));
  switch (kind) {
    case "secret":
      return length < 6 || isOrdinary(12) ? "afterName" : "everywhere";
    case "likely":
      if (length < 8 && NUMBER.test(value)) return "nowhere";
      return length < 10 || isOrdinary(16) ? "afterName" : "everywhere";
    case "possible":
      if (NUMBERED_WORDS.test(value) || NUMBER.test(value)) return length < 12 ? "nowhere" : "afterName";
      return length < 8 ? "nowhere" : /\s/.test(value) ? "afterName" : "everywhere";
    case "neutral":
      return "nowhere";
  }
}

/** The value as it is spelled, and as a program has it once escapes are undone. */
function spellingsOf(value: string): Iterable<string> {
  if (!/[\\%'\s]/.test(value)) return [value];
  const unescaped = value.includes("\\") ? attempt(() => String(JSON.parse(`"${value}"`))) : undefined;
  const decoded = value.includes("%") ? attempt(() => decodeURIComponent(value)) : undefined;
  const all = [value, unescaped ?? value.replace(/\\(.)/g, "$1"), decoded ?? value, value.replaceAll("''", "'")];
  // A value of several lines is printed with other line ends, or one line at a time.
  return new Set(all.flatMap((each) => each.split(/\r?\n/)).map((line) => line.trim()));
}

/** `label` is the name for the placeholder. */
function judge(label: string, { name, value, prefix }: Assignment): Secret[] {
  if (value.length < MIN_LENGTH) return [];
  const scheme = SCHEME.exec(value)?.[0] ?? "";
  const kind = scheme ? "likely" : kindOfName(name);
  return [...spellingsOf(value.slice(scheme.length))].flatMap((secret) => {
    const reach = reachOf(kind, secret);
    if (reach === "nowhere") return [];
    const bare = reach === "everywhere" ? [{ name: label, secret }] : [];
    if (reach === "everywhere" && UNBROKEN.test(secret) && looksRandom(secret)) return bare;
    // The match that starts first wins. Were only `PASSWORD=correct` known with its name, it would leave ` horse` bare.
    const prefixes = [prefix, ...OPERATORS.map((operator) => name + operator)];
    return [...bare, ...prefixes.filter(Boolean).map((each) => ({ name: label, secret, prefix: each + scheme }))];
  });
}

function judgeWithUrls(label: string, assignment: Assignment): Secret[] {
  if (!/:\/\/|@/.test(assignment.value)) return judge(label, assignment);
  return [assignment, ...partsOfUrls(assignment.name, assignment.value)].flatMap((part) => judge(label, part));
}

/** Line by line, since a key is printed with other line ends, or in part. */
function privateKeysIn(name: string, text: string): Secret[] {
  return [...text.matchAll(PRIVATE_KEY)].flatMap(([, body = ""]) =>
    (body.replace(/\\+[nr]/g, "\n").match(/[\w+/=]{16,}/g) ?? []).map((secret) => ({ name, secret })),
  );
}

export function secretsInVariable(name: string, value: string): Secret[] {
  const inner = assignmentsIn(value).filter((each) => kindOfName(each.name) !== "neutral");
  return [
    ...[{ name, value, prefix: "" }, ...inner].flatMap((assignment) => judgeWithUrls(name, assignment)),
    ...privateKeysIn(name, value),
    ...tokensIn(value).map(({ secret }) => ({ name, secret })),
  ];
}

/** For a file that is there to hold secrets. `title` stands in for the name of a value that has none. */
export function secretsInFile(title: string, text: string): Secret[] {
  const assignments = assignmentsIn(text);
  // JSON inside a JSON string has its quotes escaped.
  const nested = assignments.flatMap(({ value }) =>
    value.includes('\\"') ? assignmentsIn(value.replaceAll('\\"', '"')) : [],
  );
  const unnamed = text.split(/\r\n?|\n/).flatMap((line) => {
    const value = line.trim();
    return /^[\w+/.-]+=*$/.test(value) || value.includes("://") ? [{ name: "", value, prefix: "" }] : [];
  });
  return [
    ...privateKeysIn("PRIVATE_KEY", text),
    ...[...assignments, ...nested].flatMap((assignment) => judgeWithUrls(assignment.name, assignment)),
    ...unnamed.flatMap((assignment) => judgeWithUrls(title, assignment)),
    ...tokensIn(text),
  ];
}

/** For a file with one secret, or one at the end of each line, as `.pgpass` has. */
export function secretsInList(title: string, text: string): Secret[] {
  const lines = text.split(/\r\n?|\n/).map((line) => line.trim());
  return lines.flatMap((line) => {
    const [, prefix = "", value = ""] = /^((?:[^:]*:){4}|[^:]*:(?!\/\/))?(.*)$/.exec(line) ?? [];
    return value === "" || line.startsWith("#") ? [] : judgeWithUrls(title, { name: "password", value, prefix });
  });
}

/**
 * For a project's ordinary settings. They are source, and full of passwords for development and of identifiers, so only
 * what both is named as a secret and looks random counts.
 */
export function secretsInSettings(text: string): Secret[] {
  const named = assignmentsIn(text).flatMap(({ name, value }) => {
    const parts = partsOfUrls(name, value).filter((part) => part.name !== "segment");
    const isNamed = !["neutral", "public"].includes(kindOfName(name));
    const all = isNamed ? [{ name, value, prefix: "" }, ...parts] : parts;
    return all.flatMap((part) => judge(name, part));
  });
  const passwords = credentialsInUrls(text).flatMap((part) => judge("URL_PASSWORD", part));
  return [...named, ...passwords].filter(({ secret }) => looksRandom(secret)).concat(secretsInKeyFile(text));
}

/** A `.pem` or `.key` file may as well hold a certificate or a public key. */
export function secretsInKeyFile(text: string): Secret[] {
  return privateKeysIn("PRIVATE_KEY", text);
}
