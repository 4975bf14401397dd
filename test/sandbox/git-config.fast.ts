import * as fc from "fast-check";
import { expect, test } from "vitest";
import { gitSettingsIn, readConfiguration } from "../../src/sandbox/git-config.ts";
import { machine } from "./support.ts";

const HEADERS = ["[core]", "[Include]", '[includeIf "gitdir:~/a]\\"b"]', "[a.b]"];
const PIECES = ["a", "b c", "é/..", '"d #;e "', '""', "\\\\", '\\"', "\\t", "x\\\ny", "=", "[f]"];

test("a configuration is read as git reads it", async () => {
  const place = machine();
  const pick = (...choices: string[]) => fc.constantFrom(...choices);
  const joined = (...parts: fc.Arbitrary<string>[]) => fc.tuple(...parts).map((each) => each.join(""));
  const value = fc.array(pick(...PIECES), { maxLength: 4 }).map((pieces) => pieces.join(""));
  const variable = joined(pick("path", "\tHooks-Path"), pick("=", " = "), value, pick("", " ", " # path = no", ";[x]"));
  const section = joined(pick(...HEADERS), pick("\n", " ", " ; path = no\n"), variable, pick("\n", "\n\n"));
  const property = fc.property(fc.array(section, { minLength: 1 }), fc.boolean(), (sections, windows) => {
    const text = sections.join("");
    place.write("config", windows ? `\ufeff${text.replaceAll("\n", "\r\n")}` : text);
    const listed = place.sh("git config -z --list -f ../config").split("\0").slice(0, -1);
    const ours = gitSettingsIn(place.at("config")).map(({ key, value }) => `${key}\n${value}`);
    expect(ours).toEqual(listed.map((entry) => entry.replace(/^(\w+)\..*\./, "$1.")));
  });
  await fc.assert(property, { seed: 1, numRuns: 40 });
});

test("files that include each other are read once", () => {
  const place = machine({ a: "[include]\npath = b\npath =", b: "[include]\npath = ./a\npath = ~/c" });
  expect(readConfiguration([place.at("a")]).files).toEqual(["a", "b", "user/c"].map(place.at));
});
