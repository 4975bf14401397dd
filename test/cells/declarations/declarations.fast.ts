import { spawnSync } from "node:child_process";
import { writeFileSync } from "node:fs";
import path from "node:path";
import { Ajv2020 } from "ajv/dist/2020.js";
import * as fc from "fast-check";
import { countTokens } from "gpt-tokenizer";
import { expect, test } from "vitest";
import { BASE, CELLS } from "../../../src/agent/instructions/wording.ts";
import { shapeOf } from "../../../src/cells/catalog/declarations/shape.ts";
import { asModelTools, BRIEF, FULL, ToolWriter } from "../../../src/cells/catalog/declarations/tools.ts";
import { TypeWriter } from "../../../src/cells/catalog/declarations/typescript.ts";
import { scratchFolders } from "../../support/owner.ts";
import { catalogWith, outsideTool } from "../outside/support.ts";

const typeOf = (schema: unknown, detail = BRIEF) => new TypeWriter().write(shapeOf(schema, detail));
const object = (properties: object, more: object = {}) => ({ type: "object", properties, ...more });
const [STRING, NUMBER] = [{ type: "string" }, { type: "number" }];
const SEED = { seed: 6, numRuns: 300 };

/** What the compiler says of a module. */
function complaints(source: string) {
  const { cwd } = scratchFolders();
  writeFileSync(path.join(cwd, "cell.ts"), `${source}\nexport {};`);
  const flags = ["--noEmit", "--strict", "--noImplicitAny", "false", "--lib", "es2024", "cell.ts"];
  const { status, stdout } = spawnSync(path.resolve("node_modules/.bin/tsc"), flags, { cwd, encoding: "utf8" });
  return status === 0 ? "" : stdout || `exit ${status}`;
}

test.each<[string, unknown, string]>([
  ["a list of types", { type: ["string", "null"] }, "string | null"],
  ["nullable", { type: "array", items: { ...STRING, nullable: true } }, "(string | null)[]"],
  ["a tuple", { prefixItems: [STRING, NUMBER], minItems: 1, items: false }, "[string, number?]"],
  ["a draft 7 tuple", { items: [STRING], minItems: 1, additionalItems: NUMBER }, "[string, ...number[]]"],
  ["a map", { type: "object", additionalProperties: NUMBER }, "Record<string, number>"],
  [
    "allOf",
    { allOf: [object({ a: STRING }), object({ b: NUMBER }), { required: ["a"] }] },
    "{ a: string; b?: number }",
  ],
  [
    "a choice of required fields",
    object({ a: STRING, b: STRING }, { oneOf: [{ required: ["a"] }, { required: ["b"] }] }),
    "{ a?: string; b?: string } & ({ a: unknown } | { b: unknown })",
  ],
  [
    "an escaped reference, with its description",
    object({ a: { $ref: "#/$defs/x~1y%20z" } }, { $defs: { "x/y z": { enum: ["u", 1], description: "Why" } } }),
    '{ /** Why */ a?: "u" | 1 }',
  ],
  [
    "recursion",
    { $ref: "#/$defs/Node", $defs: { Node: object({ next: { $ref: "#/$defs/Node" } }) } },
    "{ next?: unknown /** recursive: Node */ }",
  ],
  ["a reference to elsewhere", { anyOf: [{ $ref: "https://example.com/a" }, { $ref: "#/constructor" }] }, "unknown"],
  [
    "constraints",
    object({ n: { type: "integer", default: 20, maximum: 100, minimum: -Number.MAX_SAFE_INTEGER } }),
    "{ /** @default 20 @maximum 100 */ n?: number }",
  ],
  ["hostile text", object({ "a-b": { description: "*/ x\n```\u202e" } }), '{ /** *\\/ x ` */ "a-b"?: unknown }'],
])("%s", (_, schema, expected) => expect(typeOf(schema)).toBe(expected));

test("huge, deep and explosive schemas give small types that keep the outer fields", () => {
  const values = Array.from({ length: 900 }, (_, n) => `zone${n}`);
  expect(typeOf({ enum: values })).toMatch(/"zone29" \| string \/\*\* 870 values left out \*\/$/);
  expect(typeOf({ enum: values }, FULL)).toMatch(/"zone899"$/);

  const doubling = (wrap: (inner: object) => object) => ({
    ...object({ first: { $ref: "#/$defs/0" }, last: STRING }),
    $defs: Array.from({ length: 200 }, (_, n) => wrap({ $ref: `#/$defs/${n + 1}` })),
  });
  let deep: object = STRING;
  for (let n = 0; n < 50_000; n++) deep = object({ first: deep, last: STRING });
  const wordy = { ...STRING, description: "word ".repeat(10_000) };
  for (const schema of [
    deep,
    doubling((inner) => object({ a: inner, b: inner })),
    doubling((inner) => ({ anyOf: [inner, inner] })),
    doubling((inner) => ({ allOf: [inner, inner] })),
    object({ ...Object.fromEntries(values.slice(0, 100).map((name) => [name, wordy])), last: STRING }),
  ]) {
    expect(typeOf(schema)).toMatch(/last\?: string }$/);
    expect(typeOf(schema).length).toBeLessThan(3 * BRIEF.chars);
  }
  const wide = object(Object.fromEntries(Array.from({ length: 50_000 }, (_, n) => [`f${n}`, STRING])));
  expect(typeOf(wide)).toMatch(/^.{1,9000}\[more: string\]: unknown \/\*\* left out \*\/ }$/);
});

const TEXT = fc.oneof(
  fc.constantFrom("*/", "```", "new", "a b", "\u2028", "\\", '"', "/*", "constructor", "\ud800", "1", "id"),
  fc.string({ unit: "binary", maxLength: 6 }),
);

/** A schema, with a value that it allows. */
const { pair: FITTING } = fc.letrec<{ pair: [any, unknown] }>((tie) => ({
  pair: fc.oneof(
    { maxDepth: 3 },
    TEXT.map((text) => [{ ...STRING, description: text }, text]),
    fc.integer().map((n) => [{ type: ["integer", "null"] }, n]),
    fc
      .array(fc.oneof(TEXT, fc.integer(), fc.constant(null)), { minLength: 1 })
      .map((all) => [{ enum: [...new Set(all)] }, all[0]]),
    tie("pair").map(([items, value]) => [{ type: "array", items }, [value]]),
    tie("pair").map(([schema, value]) => [{ type: "object", additionalProperties: schema }, { key: value }]),
    fc.tuple(tie("pair"), tie("pair")).map(([[a], [b, value]]) => [{ anyOf: [a, b] }, value]),
    fc.tuple(tie("pair"), tie("pair")).map(([[a, x], [b, y]]) => [{ prefixItems: [a, b], minItems: 1 }, [x, y]]),
    fc
      .tuple(tie("pair"), tie("pair"))
      .map(([[a, x], [b, y]]) => [{ allOf: [object({ a }), object({ b })] }, { a: x, b: y }]),
    fc
      .tuple(TEXT, tie("pair"))
      .map(([key, [schema, value]]) => [object({ [key]: schema }, { required: [key] }), { [key]: value }]),
  ) as any,
}));

const KEYWORDS =
  "type properties required items prefixItems anyOf oneOf allOf enum const $ref description nullable additionalProperties default minItems";
/** JSON made of a schema's words, in any order and of any type. */
const { junk: JUNK } = fc.letrec((tie) => ({
  junk: fc.oneof(
    { maxDepth: 4 },
    fc.oneof(TEXT, fc.constantFrom("object", "array", "string", "#", "#/properties", "#/%", null, true, false, 1.5)),
    fc.array(tie("junk"), { maxLength: 3 }),
    fc.dictionary(fc.constantFrom(...KEYWORDS.split(" ")), tie("junk"), { maxKeys: 4 }),
    fc.dictionary(TEXT, tie("junk"), { maxKeys: 3 }).map((properties) => object(properties)),
  ),
}));

test("any schema gives a declaration that compiles, and accepts what the schema accepts", async () => {
  const pairs = await fc.sample(FITTING, SEED);
  const schemas = [...pairs.map(([schema]) => schema), ...(await fc.sample(JUNK, SEED))];
  const descriptions = await fc.sample(TEXT, { ...SEED, numRuns: schemas.length });
  const writer = new ToolWriter(BRIEF);
  const methods = schemas.map((schema, n) =>
    writer.method(
      outsideTool("s", `t${n}`, { inputSchema: schema, outputSchema: schema, description: descriptions[n] }),
    ),
  );
  const block = writer.block(methods);
  const calls = pairs.map(([, value], n) => `tools.mcp__s__t${n}(${JSON.stringify(value)});`);
  expect(block).not.toContain("```");
  expect(complaints(`${block}\ndeclare const tools: Tools;\n${calls.join("\n")}`)).toBe("");
});

/** The rules that OpenAI, Anthropic and Google have between them. */
function expectPortable(schema: any) {
  expect(["type", "description", "properties", "required", "items", "enum", "anyOf"]).toEqual(
    expect.arrayContaining(Object.keys(schema)),
  );
  if (schema.anyOf) return schema.anyOf.forEach(expectPortable);
  expect(schema.type).toBeTypeOf("string");
  for (const value of schema.enum ?? []) expect(value).toBeTypeOf("string");
  if (schema.type === "array") expectPortable(schema.items);
  for (const [name, field] of Object.entries(schema.properties ?? {})) {
    expect(name).toMatch(/^[a-zA-Z0-9_.-]{1,64}$/);
    expectPortable(field);
  }
}

test("a schema that is sent to a provider is a plain, valid one that allows the same call", async () => {
  const ajv = new Ajv2020({ strict: false });
  const declare = (inputSchema: unknown) => asModelTools([outsideTool("s", "t", { inputSchema })]);
  const pairs = (await fc.sample(FITTING, { ...SEED, numRuns: 100 })).flatMap(([field, value]) =>
    declare(object({ field }, { required: ["field"] })).map((tool) => ({ tool, value })),
  );
  expect(pairs.length).toBeGreaterThan(15);
  for (const { tool, value } of pairs) expect(ajv.validate(tool.inputSchema, { field: value })).toBe(true);

  const ours = (await catalogWith([])).thread.offer("codeMode", 10_000).tools;
  for (const { inputSchema } of [
    ...ours,
    ...pairs.map(({ tool }) => tool),
    ...(await fc.sample(JUNK, SEED)).flatMap(declare),
  ]) {
    expect([inputSchema.type, ajv.validateSchema(inputSchema)]).toEqual(["object", true]);
    expectPortable(inputSchema);
  }
});

const CELL = `const paths: string[] = await tools.list_files({});
  const source: string = await tools.read_file({ path: paths[0] });
  const line: number = (await tools.search({ pattern: "a", glob: "*.ts" }))[0].line;
  const found: string[] = await tools.search({ pattern: "a", files_only: true });
  const output: string = (await tools.exec_command({ cmd: "ls" })).output;
  store("a", await tools.mcp__a__one({ id: load("id") }));
  image(await tools.view_image({ path: "a.png" }));
  // @ts-expect-error
  await tools.mcp__a__one({ id: "1" });`;

test("what the model and the editor are given compiles, and describes the tools' real shapes", async () => {
  const { registry, thread } = await catalogWith([outsideTool("a", "one")]);
  const blocksOf = (mode: "codeMode" | "codeModeOnly") =>
    Array.from(thread.offer(mode, 10_000).tools[0].description.matchAll(/```ts\n([^]*?)```/g), ([, code]) => code).join(
      "",
    );
  const strict = `${CELL}\n// @ts-expect-error\nawait tools.read_file({});`;
  const forEditor = `for await (const each of as_settled([tools.search_tools({ query: "a" })]))
    if (each.status === "fulfilled") text(each.value.total + each.index + store.keys().length + ALL_TOOLS.length);`;
  expect(complaints(`${blocksOf("codeMode")}\n${CELL}`)).toBe("");
  expect(complaints(`${blocksOf("codeModeOnly")}\n${strict}`)).toBe("");
  expect(complaints(`${await registry.declarations("/")}\n${strict}\n${forEditor}`)).toBe("");
});

test("a shared type is named after where it comes from, and two are never named alike", async () => {
  const person = (more: string) => object({ login: STRING, display_name: STRING, [more]: STRING });
  const [owner, either] = [person("avatar_url"), { anyOf: [person("first_field"), person("second_field")] }];
  const tools = ["get_issue", "list"].map((name) =>
    outsideTool("hub", name, { outputSchema: object({ owner, either, [name]: NUMBER }) }),
  );
  const { description } = (await catalogWith(tools)).thread.offer("codeMode", 10_000).tools[0];
  const names = Array.from(description.matchAll(/^type (\w+)/gm), ([, name]) => name);
  expect(names).toEqual(expect.arrayContaining(["CommandResult", "McpHubGetIssueResultOwner"]));
  expect([names.length, new Set(names).size]).toEqual([4, 4]);
});

test("the model is told the output limit, and shown a cell that compiles", async () => {
  const { thread } = await catalogWith([]);
  thread.offer("codeModeOnly", 10_000);
  const { description } = thread.offer("codeModeOnly", 4321).tools[0];
  const [, example, declarations] = /such as:\n(.*\n.*)[^]*```ts\n([^]*)```/.exec(description)!;
  expect(description).toContain("4321 tokens");
  expect(complaints(`${declarations}\n${example}\nif (store.keys().length === ALL_TOOLS.length) exit();`)).toBe("");
});

test("what every request pays for stays small", async () => {
  const { tools } = (await catalogWith([])).thread.offer("codeMode", 10_000);
  // Most providers take no grammar.
  const common = tools.map((tool) => ({ ...tool, grammar: undefined }));
  expect(countTokens(BASE + CELLS + JSON.stringify(common))).toBeLessThan(2600);
});
