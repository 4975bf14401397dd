// Which files hold secrets, and how each kind is read.
import { posix } from "node:path";
import { anyOf } from "../../base/word-lists.ts";
import { type Secret, secretsInFile, secretsInKeyFile, secretsInList, secretsInSettings } from "./values.ts";

export type SecretReader = (text: string) => Secret[];

interface FileKind {
  /** Matches the end of a path. */
  names: string;
  /** It counts in a folder of tests or of other people's code too, since people keep real ones there. */
  anywhere?: boolean;
  read(title: string, text: string): Secret[];
}

const DATA = anyOf("jsonc? json5 ya?ml toml ini cfg conf cnf properties xml xcconfig txt");
/** What file managers and browsers add to the name of a copy, at its end or before its extension. */
const COPY = String.raw`(?:\x20(?:(?:-\x20)?copy|\(?\d+\)?)){1,2}`;
const BACKUP = String.raw`(?:~|${COPY}|\.${anyOf("bak backup old orig save local")})?`;

/** The first that matches decides. */
const KINDS: FileKind[] = [
  {
    names: anyOf(String.raw`\.env(?:[._-][^/]+)? [^/]+\.env \.envrc(?:\.[^/]+)? \.dev\.vars(?:\.[^/]+)? \.flaskenv
      env\.(?:local|dev|development|staging|prod|production|list) \.Renviron \.secrets? \.npmrc \.yarnrc(?:\.yml)?
      \.pypirc [._]netrc \.git-credentials \.git/config \.my\.cnf \.s3cfg \.boto \.dockercfg \.terraformrc \.sentryclirc
      [^/]+\.tfvars(?:\.json)? [^/]+\.tfstate \.aws/credentials \.docker/config\.json \.kube/config \.bundle/config
      \.cargo/credentials(?:\.toml)? \.gem/credentials cypress\.env\.json http-client\.private\.env\.json`),
    anywhere: true,
    read: secretsInFile,
  },
  {
    names: anyOf(
      String.raw`\.pgpass pgpass\.conf \.?htpasswd \.vault[_-](?:token|pass(?:word)?)(?:\.txt)? master\.key`,
    ),
    anywhere: true,
    read: secretsInList,
  },
  {
    names: anyOf(String.raw`[^/]+\.(?:pem|key|p8|ppk|asc) id_(?:rsa|dsa|ecdsa|ed25519)[\w-]* [^/.]+_(?:rsa|ed25519)
      (?:deploy|private|ssh)[_-]?key \.ssh/[^/.]+`),
    read: (title, text) => (text.includes("-----BEGIN ") ? secretsInKeyFile(text) : secretsInFile(title, text)),
  },
  {
    names: anyOf(String.raw`(?:[^/]*[._-])?(?:secrets?|credentials?|creds|passwords?)(?:[._-][^/]+|${COPY})?\.${DATA}
      \.?secrets/[^/]+\.${DATA} \.?secrets/[^/.]+ \.?credentials \.?(?:token|api[_-]?key)(?:\.txt)? [^/]+\.(?:secret|token)
      [^/]*(?:service[_-]?account|adminsdk)[^/]*\.json [^/]+-[\da-f]{12}\.json (?:[^/]+\.)?kubeconfig(?:\.ya?ml)?
      (?:key|keystore|local|signing|sentry)\.properties local\.settings\.json [^/]+\.postman_environment\.json
      wp-config\.php local_settings\.py pip\.(?:conf|ini) rclone\.conf nuget\.config`),
    read: (title, text) => [
      ...secretsInFile(title, text),
      ...(/^\s*[^\s=:]+\s*$/.test(text) ? secretsInList(title, text) : []),
    ],
  },
  {
    names:
      anyOf(String.raw`(?:app|application|appsettings|auth|config|database|(?:docker-)?compose|env|gradle|launch|\.?mcp|settings|token|values)(?:[._-][^/]+|${COPY})?\.${DATA}
      [^/]+\.local\.${DATA} (?:app|web)\.config bunfig\.toml`),
    read: (_, text) => secretsInSettings(text),
  },
];

const atEnd = (names: string): RegExp => new RegExp(`(?:^|/)${names}${BACKUP}$`, "i");
const PATTERNS = KINDS.map((kind) => ({ kind, pattern: atEnd(kind.names) }));

/** Matches the path, with forward slashes, of every file that `readerOf` may know. */
export const MAY_HOLD_SECRETS = atEnd(`(?:${KINDS.map(({ names }) => names).join("|")})`);

/** These are committed, so what they hold is no secret. */
const TEMPLATE = /[._-](example|sample|template|tmpl|tpl|dist|defaults|schema)(\.[^./]+)?$/i;
/** What these folders hold is published: fixtures, translations, manuals and other people's code. */
const PUBLISHED = new RegExp(
  `(?:^|/)${anyOf(String.raw`tests? __tests__ spec test[_-]?data (?:__)?fixtures?(?:__)? certdata examples? samples? docs?
    locales? i18n lang translations node_modules site-packages dist-packages vendor third[_-]party`)}/`,
  "i",
);

/** How to find the secrets of the file at `path`, which has forward slashes and starts below the workspace's root. */
export function readerOf(path: string): SecretReader | undefined {
  const kind = MAY_HOLD_SECRETS.test(path) ? PATTERNS.find(({ pattern }) => pattern.test(path))?.kind : undefined;
  if (!kind || TEMPLATE.test(path) || (!kind.anywhere && PUBLISHED.test(path))) return undefined;
  return (text) => kind.read(posix.basename(path).replace(/^\./, ""), text);
}
