// Writes docs/reference.md from package.json, the flag declarations and the schemas. With --print it writes to stdout.
import { readFileSync, writeFileSync } from "node:fs";
import { registerHooks } from "node:module";
import { format } from "oxfmt";
import * as z from "zod";
import manifest from "../package.json" with { type: "json" };
import { ALL_COMMANDS, COMMANDS, FLAGS } from "../src/frontends/terminal/flags.ts";
import { describeFlag } from "../src/frontends/terminal/help.ts";
import { APP_METHODS } from "../src/protocol/app/methods.ts";
import { HOST_LIMITS, mebibytes } from "../src/protocol/host/limits.ts";
import { askModel } from "../src/tools/ask-model.ts";
import { builtinTools } from "../src/tools/builtin.ts";
import type { Tool, ToolDeclaration } from "../src/tools/tool.ts";

const PAGE = "docs/reference.md";

/** The limits that the manual shows, by what they bound. The others guard against a faulty client. */
const LIMIT_LABELS: Record<string, Partial<Record<keyof typeof HOST_LIMITS, string>>> = {
  "A cell": {
    sourceBytes: "of source",
    cellMemoryBytes: "of memory",
    cellOutputBytes: "of output",
    cellOutputItems: "output items",
    cellNotifications: "notifications",
    cellTimers: "timers",
    cellWaitingCalls: "waiting calls",
  },
  "A `Map` or `Set`": { collectionEntries: "entries", stringCollectionEntries: "with string keys" },
  "A call": { callInputBytes: "of input", callResultBytes: "of result", grpcMessageBytes: "in a gRPC message" },
  "A store": {
    sessionStoreBytes: "in all",
    storeValueBytes: "in a value",
    storeKeys: "keys",
    storeKeyChars: "characters in a key",
  },
  "A session": {
    sessionCells: "running cells",
    openCalls: "open calls",
    assuredCellCalls: "for each cell past that (more wait)",
  },
  "A host": { hostStoreBytes: "of stores", hostCells: "running cells", hostConnections: "connections" },
};

const code = (text: string): string => `\`${text}\``;

const list = (items: string[]): string => items.map((item) => `- ${item}`).join("\n");

function settings(): string {
  const declared: Record<string, { default: unknown; markdownDescription: string; enum?: string[] }> =
    manifest.contributes.configuration.properties;
  // The providers' base URLs differ only in name, so one item stands for all.
  const distinct = Object.entries(declared).filter(([name]) => !name.startsWith("codeMode.baseUrl."));
  const items = distinct.map(([name, setting]) => {
    // These two kinds of link work only in the settings editor.
    const about = setting.markdownDescription.replace(/\[(.*?)\]\(command:.*?\)/g, "$1").replace(/`#(.*?)#`/g, "`$1`");
    const isEmpty = setting.default === "" || typeof setting.default === "object";
    const values = new Set([String(setting.default), ...(setting.enum ?? [])]);
    return `${code(name)}${isEmpty ? "" : ` (${[...values].map(code).join(", ")})`}: ${about}`;
  });
  return list([
    ...items,
    "`codeMode.baseUrl.PROVIDER`: Where that provider's requests and key go. Empty means its usual address.",
  ]);
}

function keys(): string {
  const { commands, keybindings } = manifest.contributes;
  const items = keybindings.map(({ command, key }) => {
    const title = commands.find((declared) => declared.command === command)?.title;
    return `${key.replace(/\b\w/g, (letter) => letter.toUpperCase())}: ${title}`;
  });
  return list(items);
}

function terminalCommands(): string {
  const items = Object.entries(COMMANDS).map(
    ([name, [operands, about]]) => `${code(`${name} ${operands.replace(/^\[options] ?/, "")}`.trim())}: ${about}`,
  );
  return list(items);
}

/** One list for each set of commands that share options. */
function terminalOptions(): string {
  const particular = [...FLAGS].filter(([, { commands }]) => commands.length < ALL_COMMANDS.length);
  const groups = Map.groupBy(particular, ([, { commands }]) => commands.map(code).join(", "));
  const lists = [...groups].map(([commands, flags]) => {
    const items = flags.map(describeFlag).map(([usage, about]) => `${code(usage)}: ${about}`);
    return `For ${commands}:\n\n${list(items)}`;
  });
  return lists.join("\n\n");
}

/** A schema's field names, with the values of an enum and the fields of what is nested. */
function outline(schema: z.core.JSONSchema._JSONSchema | undefined, depth: number): string {
  if (typeof schema !== "object" || depth === 0) return "";
  if (schema.enum) return schema.enum.map((value) => JSON.stringify(value)).join("|");
  if (schema.items && !Array.isArray(schema.items)) {
    const item = outline(schema.items, depth);
    return item && `[${item}]`;
  }
  if (!schema.properties) return "";
  const fields = Object.entries(schema.properties).map(([name, field]) => {
    const inner = outline(field, depth - 1);
    return `${name}${schema.required?.includes(name) ? "" : "?"}${inner && `: ${inner}`}`;
  });
  return `{${fields.join(", ")}}`;
}

function toolList(tools: readonly ToolDeclaration[]): string {
  const items = tools.map(({ name, bareField, input, output, outputWith }) => {
    const result = z.toJSONSchema(output);
    const parameter = bareField ?? outline(z.toJSONSchema(input, { io: "input" }), 3);
    const plain = result.type === "array" ? "string[]" : String(result.type ?? "any");
    const other = outputWith ? `, or another type with ${code(outputWith.flag)}` : "";
    return `${code(`${name}(${parameter})`)} gives ${code(outline(result, 2) || plain)}${other}`;
  });
  return list(items);
}

/** The editor's tools import `vscode`, which exists only in the editor. Their schemas need no more than a stub of it. */
async function editorTools(): Promise<readonly Tool[]> {
  const types = readFileSync("node_modules/@types/vscode/index.d.ts", "utf8");
  const names = new Set(types.match(/(?<=^\texport (?:namespace|class|enum) )\w+/gm));
  const stub = [
    "const stub = new Proxy(function () {}, { get: () => stub, apply: () => stub, construct: () => stub });",
    ...[...names].map((name) => `export const ${name} = stub;`),
  ].join("");
  const url = `data:text/javascript,${encodeURIComponent(stub)}`;
  registerHooks({ resolve: (name, context, next) => next(name === "vscode" ? url : name, context) });
  const { EditorTools } = await import("../src/frontends/vscode/tools/editor-tools.ts");
  return new EditorTools("").all;
}

function appMethods(): string {
  const items = Object.entries(APP_METHODS).map(([name, { params }]) =>
    code(`${name}(${outline(z.toJSONSchema(params, { io: "input" }), 1)})`),
  );
  return list(items);
}

function hostLimits(): string {
  const items = Object.entries(LIMIT_LABELS).map(([subject, labels]) => {
    const limits = Object.entries(labels).map(([name, label]) => {
      const value = HOST_LIMITS[name as keyof typeof HOST_LIMITS];
      return `${name.endsWith("Bytes") ? mebibytes(value) : value.toLocaleString("en-US")} ${label}`;
    });
    return `${subject}: ${limits.join(", ")}`;
  });
  return list(items);
}

const page = `<!-- Generated by scripts/reference.ts. Do not edit. -->

# Reference

## Settings

Only your user settings count, in remote windows too. The default is the first value in parentheses, or else empty. A bad
value is reported and replaced by the default, or by a stricter value where the default could allow more than you meant.

${settings()}

## Editor commands and keys

The palette lists every command under **Code Mode**, and **Keyboard Shortcuts** gives their ids. Keys other than
Ctrl+Alt+K work only in the view, a review or the scratch cell. On macOS, press ⌘ for Ctrl, and add it to Alt+Y and
Alt+N. On Windows, Ctrl+Alt+K is Shift+Alt+K.

${keys()}

## Terminal commands

Each follows \`code-mode\`, and takes \`--help\` and \`--version\`. \`code-mode-host --help\` lists the host's options.

${terminalCommands()}

${terminalOptions()}

## Environment variables

Others are named with their options, and under [Models](models.md#providers).

- \`CODE_MODE_HOME\`: the folder for threads and your own files; by default \`~/.code-mode\`
- \`CODE_MODE_SANDBOX_PROGRAM\`: the absolute path of a bubblewrap outside the system's folders
- \`CODE_MODE_SANDBOX\`: set to \`1\` inside the sandbox
- \`CODE_MODE_DEBUG\`: \`1\` sends the log of \`code-mode\` to stderr
- \`CODEX_HOME\`: where Codex's files are; by default \`~/.codex\`

## Tools

\`?\` marks an optional field.

${toolList([...builtinTools(""), askModel])}

Only in the editor:

${toolList(await editorTools())}

## Host limits

Sizes are UTF-8 bytes of JSON text. An error names the limit that was passed.

${hostLimits()}

## App protocol requests

${appMethods()}
`;

const formatted = await format(PAGE, page, { printWidth: 120 });
if (process.argv.includes("--print")) process.stdout.write(formatted.code);
else writeFileSync(PAGE, formatted.code);
