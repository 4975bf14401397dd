import { expect, test } from "vitest";
import * as z from "zod";
import manifest from "../../../package.json" with { type: "json" };
import { parseSettings } from "../../../src/frontends/vscode/setting-values.ts";
import { PROVIDERS } from "../../../src/models/provider-list.ts";
import { Settings } from "../../../src/protocol/app/settings.ts";

const declared = manifest.contributes.configuration.properties;

test("the manifest declares the owner's settings, with the same values and defaults, and a base URL for each provider", () => {
  const schemas: Record<string, any> = z.toJSONSchema(Settings).properties!;
  const names = [...Object.keys(schemas), ...PROVIDERS.map(({ id }) => `baseUrl.${id}`)];
  expect(Object.keys(declared).sort()).toEqual(names.map((name) => `codeMode.${name}`).sort());
  for (const [name, schema] of Object.entries(schemas)) {
    const { type, enum: values, default: usual } = declared[`codeMode.${name}`];
    expect([name, type, values, usual]).toEqual([name, schema.type, schema.enum, schema.default]);
  }
});

test("no setting has a scope that a workspace can set", () => {
  expect(new Set(Object.values(declared).map(({ scope }) => scope))).toEqual(new Set(["application"]));
});

test("unset settings give the defaults and no complaint", () => {
  expect(parseSettings(() => undefined)).toEqual({ settings: Settings.parse({}), problems: [] });
});

test("a bad value is named, costs no other setting, and falls to the strictest choice", () => {
  const values = {
    sandbox: "readonly",
    "approvals.policy": null,
    "host.whenUnavailable": "Fail",
    maxOutputTokens: "lots",
    model: "openai/a",
  };
  const { settings, problems } = parseSettings((name) => values[name]);
  expect(settings).toMatchObject({
    sandbox: "read-only",
    "approvals.policy": "untrusted",
    "host.whenUnavailable": "fail",
    maxOutputTokens: 10_000,
    model: "openai/a",
  });
  expect(problems).toHaveLength(4);
  expect(problems).toContainEqual(expect.stringMatching(/codeMode\.sandbox .* "read-only" is used.*workspace-write/));
});
