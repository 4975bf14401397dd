import * as fc from "fast-check";
import { expect, test } from "vitest";
import { Mask } from "../../src/base/mask.ts";
import { readerOf } from "../../src/gate/secrets/files.ts";
import { TOKEN_SHAPES } from "../../src/gate/secrets/tokens.ts";
import { type Secret, secretsInVariable } from "../../src/gate/secrets/values.ts";
import { plantedSecrets } from "./planted-secrets.ts";

function maskOf(secrets: Secret[] = []) {
  const mask = new Mask(TOKEN_SHAPES);
  for (const { name, secret, prefix } of secrets) mask.add(name, secret, prefix);
  return mask;
}
const masked = (path: string, text: string, printed = text) => maskOf(readerOf(path)?.(text)).apply(printed);

test("every planted secret is found, whatever its random characters are", () => {
  for (let seed = 0; seed < 20; seed++) {
    const { environment, workspace } = plantedSecrets(seed);
    for (const { where, content, secret } of environment) {
      const mask = maskOf(secretsInVariable(where, String(content)));
      expect(mask.apply(`${where}=${String(content)}`)).not.toContain(secret);
    }
    for (const { where, content, secret } of workspace.filter((file) => typeof file.content === "string"))
      expect(masked(where, String(content))).not.toContain(secret);
  }
});

test.each([
  "SESSION_KEY_PREFIX=session",
  "CACHE_KEY=user-cache",
  "PARTITION_KEY=customer_id",
  "AUTH_PROVIDER=credentials",
  "NEXTAUTH_URL=http://localhost:3000/api/auth",
  "WEBHOOK_URL=http://localhost:3000/api/webhooks/stripe",
  "TOKEN_HEADER=Authorization",
  "JWT_ALGORITHM=HS256",
  "ACCESS_TOKEN_EXPIRE_MINUTES=10080",
  "MAX_TOKENS=100000",
  "TOKENIZERS_PARALLELISM=false",
  "MODEL=claude-3-5-sonnet-20241022",
  "TARGET=x86_64-unknown-linux-gnu",
  "GIT_AUTHOR_NAME=Ada Lovelace",
  "GIT_COMMIT=9fceb02d0ae598e95dc970b74767f19372d61af8",
  "TENANT_ID=72f988bf-86f1-41af-91ab-2d7cd011db47",
  "PWD=/home/ada/projects/x9Kq2-b7Zt4Lm8",
  "PWD=/home/ada/c++/x9Kq2b7Zt4Lm8",
  "PASSWORD_HASHER=argon2id",
  "SSH_AUTH_SOCK=/tmp/ssh-Xk3b9QzL2m/agent.4121",
  "GIT_ASKPASS=/usr/share/code/askpass.sh",
  "PRIVATE_KEY=certs/server.pem",
  "DATABASE_URL=postgres://postgres:postgres@localhost:5432/app",
  "REGISTRY=http://localhost:4873/@corp/tools",
  "SOURCE=git+ssh://git@git.test:corp/tools@main",
  "DB_PASSWORD=${POSTGRES_PASSWORD}",
  "API_TOKEN=$(op read op://work/api/token)",
  "API_KEY=your-api-key-here",
  "CLIENT_SECRET=<client secret>",
  "PASSWORD=",
])("%s is no secret, in the environment or in a file", (line) => {
  const [, name = "", value = ""] = /^(\w+)=(.*)$/.exec(line) ?? [];
  expect(secretsInVariable(name, value)).toEqual([]);
  expect(readerOf(".env")?.(`${line}\n`)).toEqual([]);
});

test("a password that is an ordinary word is hidden after its name, and nowhere else", () => {
  const printed = `DB_PASSWORD=window\n{"DB_PASSWORD":"window"}\npostgres://app:window@db\nwindow.close()`;
  expect(masked(".env", "DB_PASSWORD=window\nURL=postgres://app:window@db", printed)).toBe(
    `DB_PASSWORD=[secret:DB_PASSWORD]\n{"DB_PASSWORD":"[secret:DB_PASSWORD]"}\npostgres://app:[secret:URL]@db\nwindow.close()`,
  );
});

test.each([
  ["PASSWORD=two words 77 # note", "two words 77"],
  ["PASSWORD=cut-here-77#rest", "cut-here-77#rest"],
  ['PASSWORD="quo\\"ted-77"', 'quo"ted-77'],
  ["password: 'it''s-mine-77'", "it's-mine-77"],
  ["URL=mysql://app:p%40ss-77x@db/app", "p@ss-77x"],
  ["URL=mysql://app:p@ss/77x@db/app", "p@ss/77x"],
  ["SMTP=smtp://ada@mail.test:pass-77x@mail.test:587", "pass-77x"],
  ['TOKEN="first-line-77\nsecond-line-77"', "second-line-77"],
  ["token = <<-EOT\n  heredoc-77\nEOT", "heredoc-77"],
  ['tokens = ["one-77-x9z", "two-77-x9z"]', "two-77-x9z"],
  ['$env:API_TOKEN = "power-77"', "power-77"],
  ["HEADER=Authorization: Bearer k9-x77-zq1", "k9-x77-zq1"],
  ["ARGS=--user app --password flag-77x --verbose", "flag-77x"],
  ['CONFIG="{\\"password\\":\\"inner-77\\"}"', "inner-77"],
  ["<password>in-xml-77</password>", "in-xml-77"],
  ["PASSWORD=пароль-77", "пароль-77"],
  ["PASSWORD=correct horse battery 77", "correct horse battery 77"],
  ["PASSWORD=Xk3b&9QzL77", "Xk3b&9QzL77"],
  ["PASSWORD=Xk3b=9QzL2mVt5w77", "Xk3b=9QzL2mVt5w77"],
  ["#PASSWORD=winter\nPASSWORD=winter-77", "winter-77"],
  ["URL=jdbc:oracle:thin:app/pass-77x@db:1521/app", "pass-77x"],
])("of %j, both the line and the value that a program gets are hidden", (text, value) => {
  expect(masked(".env", text)).not.toContain("77");
  expect(masked(".env", text, `got ${value}.`)).toMatch(/^got \[secret:\w+\]\.$/);
});

test.each([".env copy", ".env - Copy", ".env (1)", ".npmrc copy 2", "credentials (1).json", "secrets copy.yaml"])(
  "%s, as a file manager names a copy, holds secrets too",
  (path) => expect(masked(path, "password=copied-77x")).not.toContain("77"),
);

test("templates, fixtures, translations and a project's passwords for development are left alone", () => {
  const { workspace, random } = plantedSecrets();
  const key = String(workspace.find(({ where }) => where === "certs/server.key")?.content);
  for (const [path, text] of [
    [".env.example", "API_TOKEN=tok-4f9a1c77e2"],
    ["terraform.tfvars.sample", 'password = "tok-4f9a1c77e2"'],
    ["testdata/server.key", key],
    ["tls_test.go", key],
    ["ca.pem", key.replaceAll("PRIVATE KEY", "CERTIFICATE")],
    ["locales/de/passwords.json", '{ "password": "Passwort eingeben" }'],
    ["docker-compose.yml", "POSTGRES_PASSWORD: app_dev_123"],
    ["run.sh", `curl https://a:$(reboot)${random(40)}@host.test`],
    ["README.md", `export GITHUB_TOKEN=${"ghp"}_${"x".repeat(36)}`],
  ] as const)
    expect(masked(path, text)).toBe(text);
});

test("a token of a known shape is hidden in any text, also in colour or in pieces, and cannot be written back", () => {
  const token = `${"ghp"}_${plantedSecrets().random(36)}`;
  expect(maskOf().apply(`origin https://${token}@git.test/a`)).toBe("origin https://[secret:GITHUB_TOKEN]@git.test/a");
  expect(maskOf().apply(`\u001b[31mghp_\u001b[0m${token.slice(4)}`)).not.toContain(token.slice(4));
  const mask = maskOf();
  const first = mask.split(`got ${token.slice(0, 20)}`);
  expect(first.ready + mask.split(`${first.held}${token.slice(20)}\n`).ready).toBe("got [secret:GITHUB_TOKEN]\n");
  expect(mask.placeholderIn("a [secret:OTHER] [secret:GITHUB_TOKEN]")).toBe("[secret:GITHUB_TOKEN]");
});

test("whatever surrounds it on other lines, a password is found, and only text of the file is hidden", async () => {
  const piece = fc.constantFrom(..."\"'`=:[]{}<>#\\ \n,;@".split(""), "key", "value", "name", "://", "<<EOF", "%4");
  const noise = fc.string({ unit: piece, maxLength: 30 });
  const property = fc.property(noise, noise, (before, after) => {
    const text = `${before}\nDB_PASSWORD=Winter-77x\n${after}`;
    expect(masked(".env", text)).not.toContain("Winter-77x");
    expect(masked(".env", text, "Nothing of the file.")).toBe("Nothing of the file.");
  });
  await fc.assert(property, { seed: 1, numRuns: 500 });
});
