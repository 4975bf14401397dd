import { expect, test } from "vitest";
import manifest from "../../package.json" with { type: "json" };
import { FLAGS } from "../../src/frontends/terminal/flags.ts";
import { PAGES, tokensOf } from "./pages.ts";

const { commands, keybindings, configuration } = manifest.contributes;
const settings: Record<string, any> = configuration.properties;

/** The rows of the reference's tables that have this second column. */
const rowsUnder = (heading: string): string[][] =>
  tokensOf("docs/reference.md", "table")
    .filter(({ header }) => header[1].text === heading)
    .flatMap(({ rows }) => rows.map((row) => row.map(({ text }) => text)));
const bare = (code: string) => code.slice(1, -1);
const sorted = (rows: unknown[][]) => rows.map((row) => JSON.stringify(row)).sort();

test("the reference has each setting once, with its default and its other values", () => {
  const rows = rowsUnder("Default");
  expect(sorted(rows.map(([name, usual]) => [`codeMode.${bare(name)}`, JSON.parse(bare(usual))]))).toEqual(
    sorted(Object.entries(settings).map(([name, setting]) => [name, setting.default])),
  );
  for (const [name, , meaning] of rows) {
    const { enum: values = [], default: usual } = settings[`codeMode.${bare(name)}`];
    for (const value of values.filter((each) => each !== usual)) expect(meaning).toContain(`\`${value}\``);
  }
});

test("the reference has each command once, with its title and its key", () => {
  const keyOf = (command: string) => keybindings.find((binding) => binding.command === command)?.key ?? "";
  const rows = rowsUnder("`codeMode.`");
  expect(
    sorted(rows.map(([title, name, key]) => [`codeMode.${bare(name)}`, title, key.split(",")[0].toLowerCase()])),
  ).toEqual(sorted(commands.map(({ command, title }) => [command, title, keyOf(command)])));
});

test("the terminal's page has each option of the agent's commands once, under the commands that take it", () => {
  const documented = tokensOf("docs/terminal.md", "table")
    .filter(({ header }) => header[0].text.startsWith("Of "))
    .flatMap(({ header, rows }) => rows.map(([{ text }]) => [bare(text), ...header[0].text.match(/`.*?`/g).map(bare)]));
  const declared = [...FLAGS]
    .filter(([, { commands }]) => !commands.includes("policy check"))
    .map(([name, { value, commands }]) => [value ? `--${name} ${value}` : `--${name}`, ...commands]);
  expect(sorted(documented)).toEqual(sorted(declared));
});

test.for(PAGES)("the settings and commands that %s names exist", (page) => {
  const mentions = (type: string, prefix: string): string[] =>
    tokensOf(page, type).flatMap(({ text }) => (text.startsWith(prefix) ? text.replace(/\s+/g, " ") : []));
  const known = [
    "codeMode.",
    "codeMode.baseUrl.PROVIDER",
    ...Object.keys(settings),
    ...commands.map(({ title }) => `Code Mode: ${title}`),
  ];
  const named = [...mentions("codespan", "codeMode."), ...mentions("strong", "Code Mode: ")];
  expect(named.filter((name) => !known.includes(name))).toEqual([]);
});
